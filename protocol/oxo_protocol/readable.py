"""The server's messages as text, for a person who types commands."""

from collections.abc import Callable

from oxo_protocol import messages as oxi
from oxo_protocol import queries
from oxo_protocol.readable_answers import word_answer

Draw = Callable[[oxi.NewGame, str], str]
"""Draws a game's board from a position string."""

_MOST_MOVES_SHOWN = 30
_REASONS = {
    "line": "three boards in a line",
    "target": "the target reached",
    "exhausted": "played to the end",
    "resign": "resignation",
    "time": "time ran out",
    "illegal": "an illegal move",
    "disconnect": "a lost connection",
}


class Narrator:
    """Words one connection's messages. It remembers the game, to name players and draw boards."""

    def __init__(self, draw: Draw) -> None:
        self._draw = draw
        self._game = oxi.NewGame("", "", None, ("", ""), rated=False)
        self._fen = self._drawn = ""

    def say(self, message: oxi.ServerMessage) -> str:
        """Whole lines, or nothing for a message that means nothing to a person."""
        return "".join(f"{line}\n" for line in self._lines(message))

    def _lines(self, message: oxi.ServerMessage) -> list[str]:
        match message:
            case oxi.Welcome(name):
                return [f"Welcome, {name}. Try: seek oxomium greedy. Or: list, help."]
            case oxi.Queued(game):
                return [f"Seeking a game of {game}. Type leave to stop."]
            case oxi.Challenge(name, game, tc):
                return [f"{name} challenges you to {game} ({tc}). To accept: seek {game} {name}"]
            case oxi.Notice(text):
                return [text]
            case oxi.Lobby():
                return _lobby(message)
            case oxi.NewGame():
                self._game, self._fen, self._drawn = message, "", ""
                return _introduction(message)
            case oxi.Position(fen=fen):
                self._fen = fen
                return self._board()
            case oxi.Go():
                return [_prompt(message, self._game.seat or 0)]
            case oxi.Moved():
                return self._moved(message)
            case oxi.Result():
                return self._board() + _result(message, self._game)
            case queries.Record(stored, fen):
                layout = stored.get("layout")
                past = oxi.NewGame("", stored["game"], None, ("", ""), False, layout)
                return [self._draw(past, fen), *word_answer(message)]
            case _ if isinstance(message, queries.Answer):
                return word_answer(message)
            case oxi.Error(message=text):
                return [f"Error: {text}"]
            case oxi.Quit(reason):
                return [f"Goodbye: {reason}." if reason else "Goodbye."]
        return []

    def _moved(self, message: oxi.Moved) -> list[str]:
        self._fen = message.fen
        name = self._game.players[message.seat]
        if message.move.startswith("="):
            return [f"{name} rolls {' and '.join(message.move[1:])}."]
        # Players see the board at their turn; watchers see it whenever a turn passes.
        passed = message.state is None or message.state["seat"] != message.seat
        board = self._board() if self._game.seat is None and passed else []
        return [f"{name} plays {message.move}.", *board]

    def _board(self) -> list[str]:
        if self._fen == self._drawn:
            return []
        self._drawn = self._fen
        return ["", self._draw(self._game, self._fen)]


def _lobby(lobby: oxi.Lobby) -> list[str]:
    lines = [
        f"Here: {', '.join(lobby.clients) or 'nobody'}",
        f"House bots: {', '.join(lobby.bots) or 'none'}",
    ]
    lines += [f"Ladder: {count} in {game}" for game, count in lobby.ladders.items()]
    for seek in lobby.seeks:
        against = f" against {seek.opponent}" if seek.opponent else ""
        lines.append(f"Seek: {seek.name} wants {seek.game}{against}, tc={seek.tc}")
    for game in lobby.playing:
        lines.append(f"Game {game.game_id}: {game.game}, {' against '.join(game.players)}")
    return [*lines, f"For more, add: offset={lobby.next}"] if lobby.next else lines


def _introduction(game: oxi.NewGame) -> list[str]:
    first, second = game.players
    lines = [f"Game {game.game_id}: {game.game}, {first} (seat 0) against {second} (seat 1)."]
    if game.commitment:
        lines.append(f"The dice are committed to {game.commitment}")
    return lines


def _prompt(go: oxi.Go, seat: int) -> str:
    moves = [move for move in go.legal if not move.startswith("pick:")]
    if len(moves) > _MOST_MOVES_SHOWN:
        # Keep both ends: strikes come first, and cards and `end` last.
        moves[_MOST_MOVES_SHOWN // 2 : -_MOST_MOVES_SHOWN // 2] = ["..."]
    if any(move.startswith("pick:") for move in go.legal):
        moves += ["pick:O@CELL", "pick:X@CELL"]
    clock = ""
    if go.time_ms:
        minutes, seconds = divmod(go.time_ms[seat] // 1000, 60)
        clock = f" ({minutes}:{seconds:02} left)"
    return f"Your move{clock}: {' '.join(moves)}"


def _result(result: oxi.Result, game: oxi.NewGame) -> list[str]:
    score = f", {result.score[0]} to {result.score[1]}" if result.score else ""
    why = _REASONS.get(result.reason, result.reason)
    if result.reason == "aborted":
        verdict = "aborted; it counts for nobody"
    elif result.winner is None:
        verdict = f"a draw{score} ({why})"
    else:
        verdict = f"{game.players[result.winner]} wins{score} ({why})"
    secret = [f"The dice's secret was {result.secret}"] if result.secret else []
    return [f"Game over: {verdict}.", *secret]
