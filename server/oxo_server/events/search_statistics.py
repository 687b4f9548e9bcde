"""How deep and how fast each player of an event searched, and how it used its time.

Only the moves that a player chose count, so openings and rolls do not. Depths and nodes are the
bots' own word, from the last `info` before each move. One that cannot be true is left out.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec

from oxo_engine import GameRecord
from oxo_server.errors import StorageError
from oxo_server.model.job import Job
from oxo_server.model.time_use import TimedMove, TimeUse, seats_to_move, timed_moves

MAX_DEPTH = 10_000
MAX_NODES_PER_MS = 10**8  # This is far beyond any machine, and catches a counter that wrapped.


class ClosestCall(msgspec.Struct, frozen=True):
    """The move at which a player had the least time left. Its fields are keys of `--json`."""

    game_id: str
    ply: int
    """How many moves and rolls came before it."""
    left_ms: float | None
    """This is negative if the margin saved the move, and None if the move never counted."""
    lost: bool
    """Whether the player lost this game on time. If it lost several, this is the first."""


class PlayerSearch(msgspec.Struct, frozen=True):
    """One player's figures, each None if nothing measures it. Its fields are keys of `--json`."""

    name: str
    moves: int
    mean_depth: float | None
    nodes_per_second: float | None
    """The nodes that it reported, over the time of the moves for which it reported them."""
    time_ms: float
    """The time of all its moves."""
    ms_per_move: float | None
    ms_per_game: float | None
    closest_call: ClosestCall | None


@dataclass
class _Totals:
    """One player's running totals."""

    time: TimeUse = field(default_factory=TimeUse)
    depths: int = 0
    moves_with_depth: int = 0
    nodes: int = 0
    ms_with_nodes: float = 0.0
    first_time_loss: tuple[int, str, int] | None = None
    """The game's number in the event, its id, and its length."""

    def add_infos(self, moves: list[TimedMove], infos: Sequence[dict[str, Any] | None]) -> None:
        for move in moves:
            if info := infos[move.ply]:
                depth, nodes = info.get("depth"), info.get("nodes")
                if type(depth) is int and 0 <= depth <= MAX_DEPTH:
                    self.depths += depth
                    self.moves_with_depth += 1
                if type(nodes) is int and 0 <= nodes <= MAX_NODES_PER_MS * (move.spent_ms + 1):
                    self.nodes += nodes
                    self.ms_with_nodes += move.spent_ms

    def closest_call(self) -> ClosestCall | None:
        if loss := self.first_time_loss:
            return ClosestCall(loss[1], loss[2], None, lost=True)
        move = self.time.closest
        return move and ClosestCall(move.game_id, move.ply, round(move.spare_ms, 3), lost=False)

    def summary(self, name: str) -> PlayerSearch:
        time = self.time
        # Times are stored to the microsecond. Rounding to that hides the order of the games' ends.
        total_ms, searched_s = round(time.total_ms, 3), round(self.ms_with_nodes, 3) / 1000
        return PlayerSearch(
            name=name,
            moves=time.moves,
            # A bot that always says 0 has left the field unfilled.
            mean_depth=self.depths / self.moves_with_depth if self.depths else None,
            nodes_per_second=self.nodes / searched_s if self.nodes and searched_s else None,
            time_ms=total_ms,
            ms_per_move=total_ms / time.moves if time.moves else None,
            ms_per_game=total_ms / time.games if time.moves else None,
            closest_call=self.closest_call(),
        )


class SearchStatistics:
    """Totals for each of an event's players. Its memory does not grow with the games."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names = names
        self._totals = [_Totals() for _ in names]

    def add(self, job: Job, record: GameRecord) -> None:
        if record.forfeit or record.reason == "aborted":
            return
        if not len(record.moves) == len(record.times_ms) == len(record.info or record.moves):
            raise StorageError(f"game {record.game_id} is damaged: its lists differ in length")
        by_seat: tuple[list[TimedMove], list[TimedMove]] = ([], [])
        for move in timed_moves(record, seats_to_move(record)):
            by_seat[move.seat].append(move)
        for seat, (player, moves) in enumerate(zip(job.players, by_seat, strict=True)):
            totals = self._totals[player]
            totals.time.add_game(moves, job.entrants[seat].limit)
            if record.info:
                totals.add_infos(moves, record.info)
            # The move that loses on time is not in the record.
            if record.reason == "time" and record.winner != seat:
                loss = (job.number, record.game_id, len(record.moves))
                totals.first_time_loss = min(loss, totals.first_time_loss or loss)

    def players(self) -> list[PlayerSearch]:
        """Return the figures, in the order of the event's entrants."""
        return [t.summary(name) for name, t in zip(self._names, self._totals, strict=True)]
