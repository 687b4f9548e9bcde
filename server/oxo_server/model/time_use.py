"""Measuring how a bot uses its time, from the moves of its stored games."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from oxo_engine import GameRecord, Limit, get_game
from oxo_engine.clock import Clock
from oxo_engine.nested.game import NestedGame
from oxo_engine.oxo.game import OxoGame


class TimedMove(NamedTuple):
    """A move that a player chose, and the time that it took."""

    game_id: str
    ply: int
    """How many moves and rolls came before it."""
    seat: int
    spent_ms: float
    allowed_ms: float
    """The time that it had, not counting the margin. This is infinite with no limit in time."""
    grace_ms: float = 0.0
    """The part of that which was free time for starting, and which is gone once it has moved."""

    @property
    def spare_ms(self) -> float:
        return self.allowed_ms - max(self.spent_ms, self.grace_ms)


@dataclass
class TimeUse:
    """The totals and extremes of one bot's moves."""

    games: int = 0
    moves: int = 0
    total_ms: float = 0.0
    limit: Limit | None = None
    """Its limit in the first game that was added."""
    longest: TimedMove | None = None
    closest: TimedMove | None = None
    """The move that came nearest to losing on time."""

    @property
    def mean_ms(self) -> float:
        return self.total_ms / self.moves

    def add_game(self, moves: list[TimedMove], limit: Limit | None) -> None:
        self.games += 1
        self.limit = self.limit or limit
        self.moves += len(moves)
        for move in moves:
            self.total_ms += move.spent_ms
            if not self.longest or move.spent_ms > self.longest.spent_ms:
                self.longest = move
            if move.spare_ms < (self.closest.spare_ms if self.closest else math.inf):
                self.closest = move


def timed_moves(record: GameRecord, seats: Sequence[int]) -> Iterator[TimedMove]:
    """Yield the moves that the players chose. `seats` is as `replayed_seats` gives it."""
    limits = record.clock or (Limit(), Limit())
    clock, graces = Clock(limits, margin_ms=0), [limit.grace_ms for limit in limits]
    for ply, (seat, spent_ms) in enumerate(zip(seats[:-1], record.times_ms, strict=True)):
        if spent_ms is not None:
            allowed_ms = clock.allowance_ms(seat)
            yield TimedMove(record.game_id, ply, seat, spent_ms, allowed_ms, graces[seat])
            graces[seat] = 0
            clock.charge(seat, spent_ms, turn_passed=seats[ply + 1] != seat)


def replayed_seats(record: GameRecord) -> list[int]:
    """Return whose turn it is before each move, and after the last. This checks the moves."""
    start = get_game(record.game, layout=record.layout).start()
    positions = accumulate(record.moves, lambda before, move: before.play(move), initial=start)
    return [position.seat for position in positions]


def seats_to_move(record: GameRecord) -> list[int]:
    """Return what `replayed_seats` does, fast enough for a runner to do so for all its workers."""
    game, moves = get_game(record.game, layout=record.layout), record.moves
    if isinstance(game, NestedGame):
        return [ply % 2 for ply in range(len(moves) + 1)]
    if isinstance(game, OxoGame):
        return [turns % 2 for turns in accumulate((move == "end" for move in moves), initial=0)]
    return replayed_seats(record)
