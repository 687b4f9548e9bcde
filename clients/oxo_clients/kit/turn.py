"""What a bot may know and do while it chooses one move."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from random import Random

from oxo_protocol import Go, Info

DEFAULT_BUDGET_MS = 100.0  # When the referee sets no limit at all.
_OVERHEAD_MS = 1.0  # Reading `go` and sending the answer are on the clock too.
_RESERVE_MS = 20.0  # Left on the clock, for when the machine stalls.


class Turn:
    """One `go`: its limits, the game so far, and a line to the referee."""

    def __init__(
        self,
        go: Go,
        *,
        seat: int,
        moves: Sequence[str],
        options: Mapping[str, bool | int | str],
        random: Random,
        send: Callable[[Info], None],
        interrupted: Callable[[], bool],
    ) -> None:
        self._started = time.perf_counter()
        self._send = send
        self._interrupted = interrupted
        self.moves = moves
        """Every move and roll since the empty board."""
        self.options = options
        self.random = random
        """Seeded for each game, so that a match with the same seed plays the same games."""
        self.time_ms = go.time_ms[seat] if go.time_ms and go.inc_ms is not None else None
        """What is left on this bot's clock."""
        self.inc_ms = go.inc_ms or 0
        self.movetime_ms = go.movetime_ms
        self.nodes = go.nodes

    @property
    def elapsed_ms(self) -> float:
        return (time.perf_counter() - self._started) * 1000

    def budget_ms(self, moves_left: float = 20) -> float:
        """A safe time to spend on this move. Infinite if the only limit is `nodes`."""
        if self.time_ms is None and self.movetime_ms is None:
            return math.inf if self.nodes else DEFAULT_BUDGET_MS
        budget = math.inf if self.movetime_ms is None else float(self.movetime_ms)
        if self.time_ms is not None:
            spare = self.time_ms - _RESERVE_MS
            budget = min(budget, spare / max(moves_left, 1) + 0.75 * self.inc_ms, spare / 2)
        return max(budget - _OVERHEAD_MS, 0.0)

    def stopped(self) -> bool:
        """Whether the referee wants the move now, or no longer at all. Cheap; ask often."""
        return self._interrupted()

    def should_stop(self, nodes: int = 0) -> bool:
        """Whether a search that has used `nodes` should answer: `stopped`, or any limit met."""
        out_of_nodes = self.nodes is not None and nodes >= self.nodes
        return out_of_nodes or self.elapsed_ms >= self.budget_ms() or self.stopped()

    def info(
        self,
        *,
        depth: int | None = None,
        nodes: int | None = None,
        score: float | None = None,
        pv: Sequence[str] | None = None,
        string: str | None = None,
    ) -> None:
        """Report on the search. `score` is the expected result, 0 to 1. The last is stored."""
        self._send(
            Info(
                # NumPy's numbers are not JSON.
                depth=None if depth is None else int(depth),
                nodes=None if nodes is None else int(nodes),
                score=None if score is None else float(score),
                pv=None if pv is None else list(pv),
                string=string,
            )
        )
