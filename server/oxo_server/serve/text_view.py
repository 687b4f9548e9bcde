"""What a person who types commands is shown: each message as text, and the board on request.

`oxo_protocol.readable` words the messages that stand alone. Those of a game need the engine and
the earlier messages, so they are worded here. tests/releases pins the released lines.
"""

from typing import Any

import msgspec
import trio

from oxo_engine import GAMES, Game, InputError, Position, get_game
from oxo_engine.diagram import draw_game
from oxo_engine.nested.position import NestedPosition
from oxo_engine.rules_text import rules_text
from oxo_engine.wording import explain_ending, explain_target, score_text
from oxo_protocol import ProtocolError, queries, readable
from oxo_protocol import messages as oxi
from oxo_protocol.text import printable
from oxo_protocol.typed import NESTED_MOVES_HELP, OXO_MOVES_HELP, rematch_of

_MAX_EXPLANATION_CHARS = 400

_GameMessage = oxi.Position | oxi.Go | oxi.Moved | oxi.Presence | oxi.Result


class TextView:
    """Turns one connection's messages into lines of text, and remembers its latest game.

    A command that makes no sense at the moment raises a ProtocolError.
    """

    def __init__(self) -> None:
        self._shown: _ShownGame | None = None
        self._last_played: oxi.NewGame | None = None
        self._sought: str | None = None
        """The game that it has asked for since its latest game began."""

    def lines_for(self, message: oxi.ServerMessage) -> list[str]:
        """Return the message's lines, of which there are none if a person has no use for it."""
        if isinstance(message, _GameMessage):
            return self._shown.lines_for(message) if self._shown else []
        match message:
            case oxi.Queued(game):
                self._sought = game
            case oxi.NewGame():
                self._shown, self._sought = _ShownGame(message), None
                if message.seat is not None:
                    self._last_played = message
            case queries.Record(stored, fen):
                return _stored_game(stored, fen) + readable.describe(message)
        return readable.describe(message)

    def on_leave(self) -> None:
        """Forget a game that it was watching, since no more of its moves will come."""
        self._sought = None
        if self._shown and self._shown.start.seat is None and not self._shown.result:
            self._shown = None

    def board(self) -> list[str]:
        if self._shown is None:
            raise ProtocolError("unexpected", "there is no game to show; type seek GAME, or list")
        return self._shown.redraw()

    def rules(self, name: str | None) -> list[str]:
        """Return the rules of this game, or else of the one that it seeks or was last shown."""
        game = self._find_game(name or self._sought)
        return [rules_text(game), OXO_MOVES_HELP if game.has_dice else NESTED_MOVES_HELP]

    def rematch(self) -> oxi.Seek:
        if self._last_played is None:
            raise ProtocolError("unexpected", "you have not played yet; type seek GAME [OPPONENT]")
        return rematch_of(self._last_played)

    def _find_game(self, name: str | None) -> Game:
        if name:
            try:
                return get_game(name)
            except InputError as error:
                raise ProtocolError("unknown", str(error)) from None
        if self._shown:
            return self._shown.game
        raise ProtocolError("malformed", f"type: rules GAME, with one of {', '.join(GAMES)}")


class _ShownGame:
    """The game that a client plays or watches, as its messages have told it so far."""

    def __init__(self, start: oxi.NewGame) -> None:
        self.start = start
        self.game = get_game(start.game, layout=start.layout)
        self.result: oxi.Result | None = None
        self._names = readable.player_names(start.players, start.versions)
        self._fen = self._drawn_fen = ""
        self._last_move: str | None = None
        self._go: oxi.Go | None = None
        """The request for a move that the client has yet to answer."""
        self._asked_at = 0.0
        self._grace_ends: dict[int, float] = {}
        """For each seat that has lost its connection, the time by which it must be back."""

    def lines_for(self, message: _GameMessage) -> list[str]:
        match message:
            case oxi.Position(fen=fen, since=since):
                self._fen, self._last_move = fen, since[-1] if since else self._last_move
                return self._board_if_changed()
            case oxi.Go():
                self._go, self._asked_at = message, trio.current_time()
                return [readable.describe_go(message, self.start.seat or 0)]
            case oxi.Moved():
                return self._on_moved(message)
            case oxi.Presence(seat=seat, grace_ms=grace_ms):
                self._grace_ends.pop(seat, None)
                if grace_ms is not None:
                    self._grace_ends[seat] = trio.current_time() + grace_ms / 1000
                return [readable.describe_presence(self._names[seat], grace_ms)]
            case oxi.Result(secret=secret):
                self.result, self._go, self._grace_ends = message, None, {}
                revealed = [f"The dice's secret was {secret}"] if secret else []
                return self._board_if_changed() + self._ending(message) + revealed

    def redraw(self) -> list[str]:
        """Return the board, followed by the result or by the prompt if there is either."""
        if self.start.rated and not self._fen:
            # A ladder's game has a random opening, which only the first player has been sent.
            unseen = ["The board is shown once your opponent has moved."]
            return self._ending(self.result) if self.result else unseen
        if self.result:
            return self._board() + self._ending(self.result)
        if self._go:
            spent_ms = (trio.current_time() - self._asked_at) * 1000
            return [*self._board(), readable.describe_go(self._go, self.start.seat or 0, spent_ms)]
        return self._board()

    def _on_moved(self, moved: oxi.Moved) -> list[str]:
        self._fen, self._last_move, self._go = moved.fen, moved.move, None
        name = self._names[moved.seat]
        if moved.move.startswith("="):
            return [f"{name} rolls {' and '.join(moved.move[1:])}."]
        # Players see the board at their turn; watchers see it whenever a turn passes.
        passed = moved.state is None or moved.state["seat"] != moved.seat
        board = self._board_if_changed() if self.start.seat is None and passed else []
        return [f"{name} plays {moved.move}.", *board]

    def _position(self) -> Position:
        return self.game.read_fen(self._fen) if self._fen else self.game.start()

    def _board_if_changed(self) -> list[str]:
        return [] if self._fen == self._drawn_fen else self._board()

    def _board(self) -> list[str]:
        self._drawn_fen, position = self._fen, self._position()
        show_turn = not self.result and position.seat not in self._grace_ends
        lines = ["", draw_game(position, self._names, show_turn=show_turn)]
        if show_turn and isinstance(position, NestedPosition):
            lines += filter(None, [explain_target(position, self._last_move)])
        for seat, end in self._grace_ends.items():
            left_ms = (end - trio.current_time()) * 1000
            lines.append(readable.describe_presence(self._names[seat], left_ms))
        return lines

    def _ending(self, result: oxi.Result) -> list[str]:
        score = score_text(result.score, result.winner) if result.score else None
        verdict = readable.describe_result(result, self._names, score)
        return [*_explanation(self._position(), self._names, result), verdict]


def _stored_game(stored: dict[str, Any], fen: str) -> list[str]:
    position = get_game(stored["game"], layout=stored.get("layout")).read_fen(fen)
    names = readable.player_names(stored["players"], stored.get("versions"))
    result = msgspec.convert(stored, oxi.Result)
    return [draw_game(position, names, show_turn=False), *_explanation(position, names, result)]


def _explanation(position: Position, names: tuple[str, str], result: oxi.Result) -> list[str]:
    why = explain_ending(position, names, result)
    return [printable(why, _MAX_EXPLANATION_CHARS)] if why else []
