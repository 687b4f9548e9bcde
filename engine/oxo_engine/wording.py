"""Sentences about a game for people to read. The web page, the terminal and netcat share them."""

import re
from collections.abc import Sequence
from typing import Protocol

from oxo_engine.game import Position
from oxo_engine.nested.grid import FULL, LINES, PLACES
from oxo_engine.nested.position import NestedPosition
from oxo_engine.oxo.position import MAX_IDLE_TURNS, OxoPosition

_LATE_MOVE = re.compile(r"within ([0-9]{1,12}) ms and a margin of ([0-9]{1,12}) ms")


class Ending(Protocol):
    """How a game ended. A `GameRecord` and the protocol's `Result` both fit."""

    @property
    def winner(self) -> int | None: ...

    @property
    def reason(self) -> str: ...

    @property
    def cause(self) -> str | None: ...

    @property
    def detail(self) -> str | None: ...


def score_text(score: Sequence[int], winner: int | None) -> str:
    """Return a score with the winner's points first, even if the loser was ahead: `0 to 2`."""
    first = winner or 0
    return f"{score[first]} to {score[1 - first]}"


def explain_ending(position: Position, names: Sequence[str], ending: Ending) -> str:
    """Say why a game ended in this position. A fault is told in the referee's own words."""
    winner = ending.winner
    if position.outcome and ending.reason == position.outcome.reason:
        if isinstance(position, NestedPosition):
            return _nested_ending(position, names)
        if isinstance(position, OxoPosition):
            return _oxo_ending(position, names)
    if winner is not None and ending.reason in ("resign", "time"):
        loser, score = names[1 - winner], position.score
        ahead = " while ahead" if score and score[1 - winner] > score[winner] else ""
        if ending.reason == "time":
            lost = "lost the connection, and " if ending.cause == "connection" else ""
            return f"{loser} {lost}ran out of time{ahead}."
        if not ending.detail:
            return f"{loser} resigned{ahead}."
    return f"{in_seconds(ending.detail)}." if ending.detail else ""


def in_seconds(detail: str) -> str:
    """Rewrite the referee's words about a late move, which give its times in milliseconds."""
    return _LATE_MOVE.sub(
        lambda found: "within {:g} s and a margin of {:g} s".format(
            *(int(ms) / 1000 for ms in found.groups())
        ),
        detail,
    )


def winning_lines(position: NestedPosition) -> list[tuple[int, ...]]:
    """Return each line of three boards that one seat holds. Boards count from 0."""
    return [
        tuple(board for board in range(9) if line >> board & 1)
        for line in LINES
        if any(won & line == line for won in position.won)
    ]


def _nested_ending(position: NestedPosition, names: Sequence[str]) -> str:
    assert position.outcome
    winner = position.outcome.winner
    if lines := winning_lines(position):
        assert winner is not None
        first, second, third = (board + 1 for board in lines[0])
        return f"{names[winner]} won boards {first}, {second} and {third}, which make a line."
    no_line = "No move is left, and nobody has three boards in a line."
    if not position.game.count_breaks_ties:
        return no_line
    counts = [won.bit_count() for won in position.won]
    if winner is None:
        return f"{no_line} The count of boards is level, at {counts[0]} each."
    return f"{no_line} {names[winner]} holds more boards, {score_text(counts, winner)}."


def _oxo_ending(position: OxoPosition, names: Sequence[str]) -> str:
    assert position.outcome
    winner = position.outcome.winner
    if position.outcome.reason == "target":
        assert winner is not None
        return f"{names[winner]} was the first to {position.game.target} points."
    verdict = "the scores are level" if winner is None else "the higher score wins"
    if position.free_cells():
        return f"{MAX_IDLE_TURNS} turns in a row placed no mark, and {verdict}."
    return f"The board is full, and {verdict}."


def explain_target(position: NestedPosition, last_move: str | None) -> str:
    """Say why the next move is free, or goes to a won board. Otherwise return the empty string."""
    if last_move is None or position.outcome:
        return ""
    board = PLACES[last_move][1]
    sent = f"{last_move} points to board {board + 1}, which is"
    is_full = (position.marks[0] | position.marks[1]) >> 9 * board & FULL == FULL
    if position.target is None:
        return f"{sent} {'full' if is_full else 'won and closed'}, so any open board will do."
    if (position.won[0] | position.won[1]) >> board & 1:
        return f"{sent} won, but in OXOmium a won board stays in play until it is full."
    return ""
