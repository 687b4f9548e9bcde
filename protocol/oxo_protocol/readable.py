"""The server's messages as text, for a person who is connected by hand and types commands.

Scripts may depend on this wording, so tests/releases pins it word for word.
"""

import math
from collections.abc import Sequence

from oxo_protocol import messages as oxi
from oxo_protocol import queries
from oxo_protocol.text import name_with_version

_MAX_MOVES_SHOWN = 30
_REASONS = {
    "line": "three boards in a line",
    "target": "the target reached",
    "exhausted": "played to the end",
    "resign": "resignation",
    "time": "time ran out",
    "illegal": "an illegal move",
    "disconnect": "a lost connection",
}
_CAUSES = {
    "crash": "a crash",
    "memory": "too much memory used",
    "build": "a failed build",
    "start": "a failure to start",
    "processes": "too many processes",
    "disk": "too much disk used",
    "output": "too much output",
    "hang": "input left unread",
    "connection": "a lost connection",
    "quit": "a player quit",
    "idle": "no move for too long",
    "protocol": "a breach of the protocol",
    "time": "time ran out",
    "illegal": "an illegal move",
    "other": "a player dropped out",
    "stall": "the host stalled",
    "house_bot": "a house bot failed",
    "shutdown": "the server shut down",
    "server": "the server failed",
}
_CANCELLATIONS = {
    "withdrawn": "was withdrawn",
    "replaced": "was replaced by another seek or game",
    "expired": "has expired",
    "left": "has ended, because its sender has left",
    "shutdown": "has ended, because the server is shutting down",
}


def describe_cancellation(cancelled: oxi.Cancelled) -> str:
    """Return a sentence that says how a challenge ended."""
    ending = _CANCELLATIONS.get(cancelled.reason, "has ended")
    return f"The challenge from {cancelled.name} {ending}."


def describe_ending(reason: str, cause: str | None) -> str:
    """Return how a game ended in words, such as `three boards in a line` or `a crash`."""
    return _CAUSES.get(cause, cause) if cause else _REASONS.get(reason, reason)


def reason_with_cause(reason: str, cause: str | None) -> str:
    """Return how a game ended in a list's brief form, such as `line` or `disconnect: crash`."""
    return f"{reason}: {cause}" if cause else reason


def player_names(players: Sequence[str], versions: Sequence[str | None] | None) -> tuple[str, str]:
    """Return what to call a game's players. Two with one name are told apart by their versions."""
    first, second = players
    if first == second and versions:
        return name_with_version(first, versions[0]), name_with_version(second, versions[1])
    return first, second


def describe_presence(name: str, grace_ms: float | None) -> str:
    """Return a sentence about a player who has `grace_ms` left to come back, or else is back."""
    if grace_ms is None:
        return f"{name} is back."
    seconds = max(math.ceil(grace_ms / 1000), 0)
    left = f"{seconds} second{'' if seconds == 1 else 's'}"
    return f"{name} has lost the connection, and has {left} to come back."


def describe_result(result: oxi.Result, names: Sequence[str], score: str | None) -> str:
    """Return the line that ends a game. The engine's `score_text` gives its `score`."""
    points = f", {score}" if score else ""
    why = describe_ending(result.reason, result.cause)
    if result.reason == "aborted":
        verdict = "aborted; it counts for nobody" + (f" ({why})" if result.cause else "")
    elif result.winner is None:
        verdict = f"a draw{points} ({why})"
    else:
        verdict = f"{names[result.winner]} wins{points} ({why})"
    return f"Game over: {verdict}."


def describe_go(go: oxi.Go, seat: int, spent_ms: float = 0) -> str:
    """Return the prompt for a move, with the clock as it stands `spent_ms` after the `go`."""
    moves = [move for move in go.legal if not move.startswith("pick:")]
    if len(moves) > _MAX_MOVES_SHOWN:
        # Keep both ends: strikes come first, and cards and `end` last.
        moves[_MAX_MOVES_SHOWN // 2 : -_MAX_MOVES_SHOWN // 2] = ["..."]
    if any(move.startswith("pick:") for move in go.legal):
        moves += ["pick:O@CELL", "pick:X@CELL"]
    clock = ""
    if go.time_ms:
        minutes, seconds = divmod(max(int(go.time_ms[seat] - spent_ms), 0) // 1000, 60)
        clock = f" ({minutes}:{seconds:02} left)"
    return f"Your move{clock}: {' '.join(moves)}"


def describe(message: oxi.ServerMessage) -> list[str]:
    """Return the lines for a message. One that means nothing without its game has none."""
    match message:
        case oxi.Welcome(name):
            return [f"Welcome, {name}. Try: seek oxomium greedy. Or: list, help."]
        case oxi.Queued(game):
            return [f"Seeking a game of {game}. Type leave to stop."]
        case oxi.Challenge(name, game, tc, challenge_id):
            return [
                f"{name} challenges you to {game} ({tc}). To accept: seek {game} {name}",
                f"Or type: accept {challenge_id}. To refuse: decline {challenge_id} [REASON]",
            ]
        case oxi.Cancelled():
            return [describe_cancellation(message)]
        case oxi.Notice(text):
            return [text]
        case oxi.Lobby():
            return _lobby(message)
        case oxi.NewGame():
            return _introduction(message)
        case _ if isinstance(message, queries.Answer):
            return _answer(message)
        case oxi.Error(message=text):
            return [f"Error: {text}"]
        case oxi.Quit(reason):
            return [f"Goodbye: {reason}." if reason else "Goodbye."]
    return []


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
    if game.level is not None:
        lines.append(f"The house bot is at level {game.level}.")
    if game.commitment:
        lines.append(f"The dice are committed to {game.commitment}")
    return lines


_POINTS = {0: "1-0", 1: "0-1", None: "1/2-1/2"}


def _answer(answer: queries.Answer) -> list[str]:
    match answer:
        case queries.Standings():
            lines = _standings(answer)
        case queries.Profile():
            lines = _profile(answer)
        case queries.History():
            none = "None of the latest games match." if answer.next else "No games."
            lines = [_past_game(game) for game in answer.games] or [none]
        case queries.Events():
            lines = [_event(event) for event in answer.events] or ["No matches or tournaments."]
        case queries.Event(about, rows=rows):
            lines = [_event(about), *(f"{r.rank:>4} {r.points:>8g}  {r.name}" for r in rows)]
            for p in answer.tuning.parameters if answer.tuning else ():
                lines.append(f"{p.name}: {p.value}, from {p.start}")
            if causes := answer.causes:
                lines.append(f"Faults: {', '.join(f'{c} {n:,}' for c, n in causes.items())}")
            if answer.aborted:
                lines.append(f"Aborted games: {answer.aborted:,}")
            lines += [f"Warning: {warning.message}" for warning in answer.warnings]
        case queries.Record(game):
            result = _POINTS[game["winner"]] if game["reason"] != "aborted" else "*"
            players = f" {result} ".join(game["players"])
            ending = reason_with_cause(game["reason"], game.get("cause"))
            lines = [f"Game {game['game_id']}: {game['game']}, {players} ({ending})"]
            lines.append(" ".join(game["moves"]) or "No moves.")
    return [*lines, f"For more, add: offset={answer.next}"] if answer.next else lines


def _standings(standings: queries.Standings) -> list[str]:
    if not standings.games:
        return [f"The {standings.game} ladder has no games yet."]
    return [
        f"The {standings.game} ladder: {standings.games:,} games. ? marks a provisional rating.",
        f"{'':>4} {'Elo':>6}  {'95%':>6} {'Games':>7}  Bot",
        *(
            f"{row.rank:>4} {row.elo:+z6.0f}{'?' if row.provisional else ' '}"
            f" {'anchor' if row == standings.anchor and not row.pinned else _error(row):>6}"
            f" {row.games:>7}  {name_with_version(row.name, row.version)}"
            for row in standings.rows
        ),
        *_conditions(standings),
        *(f"Warning: {warning.message}" for warning in standings.warnings),
    ]


def _error(row: queries.Standing) -> str:
    return "pinned" if row.pinned else f"+-{row.error95:.0f}"


def _conditions(standings: queries.Standings) -> list[str]:
    tables = list(enumerate(standings.all_conditions, 1))
    others = [f"table={number} ({text})" for number, text in tables if text != standings.conditions]
    lines = [f"These games were at {standings.conditions}."] if standings.conditions else []
    return [*lines, f"Others are rated apart; add: {' or '.join(others)}"] if others else lines


def _profile(profile: queries.Profile) -> list[str]:
    own = profile.standing
    rating = f"{own.elo:+z.0f} {_error(own)}{', provisional' * own.provisional}"
    name = name_with_version(own.name, own.version)
    rank = "retired" if own.retired else f"number {own.rank}"
    return [
        f"{name}: {rank} in {profile.game}, Elo {rating}",
        f"{'Won':>6} {'Drawn':>6} {'Lost':>6}  Against",
        *(
            f"{row.wins:>6} {row.draws:>6} {row.losses:>6}"
            f"  {name_with_version(row.name, row.version)}, {row.elo:+z.0f}"
            for row in profile.opponents
        ),
        *(f"Warning: {warning.message}" for warning in profile.warnings),
    ]


def _event(event: queries.EventSummary) -> str:
    who = f"{event.format} of {event.entrants} bots"
    if event.format == "match":
        who = " against ".join(event.players)
    elif event.format == "tune":
        who = f"tuning {event.players[0]}"
    elif event.format == "ladder":
        who = f"ladder batch of {event.entrants} bots"
    state = f"{event.games:,} games{'' if event.finished else ', unfinished'}"
    if event.state in ("running", "stopped"):
        state += f" ({event.state})"
    return f"Event {event.event}: {who}, {', '.join(event.rules)}, {state}"


def _past_game(game: queries.PastGame) -> str:
    first, second = map(name_with_version, game.players, game.versions)
    result = "*" if game.reason == "aborted" else _POINTS[game.winner]
    about = f"{game.game}{', rated' * game.rated}"
    ending = "forfeit: " * game.forfeit + reason_with_cause(game.reason, game.cause)
    return f"Game {game.game_id}: {about}, {first} {result} {second} ({ending})"
