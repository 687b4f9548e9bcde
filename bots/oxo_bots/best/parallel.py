"""Root-parallel search: each thread searches a tree of its own, and their root moves are merged.

The threads share nothing, so they need no locks, and a node limit gives the same move every time.
In a nested game each thread sees the board through a different symmetry, and in OXO each samples
different marks. Their errors therefore differ, and the average of their values is better than any
one of them.
"""

import math
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from random import Random
from statistics import fmean
from typing import Any, NamedTuple

from oxo_bots.best.games import NetworkKernels
from oxo_bots.kernels.moves import LOSS, WIN
from oxo_bots.kernels.pool import Nodes, Tree
from oxo_bots.mcts.engine import Searcher, as_score
from oxo_bots.mcts.games import GameKernels
from oxo_bots.mcts.search_loop import SearchReport
from oxo_engine import Position

_MAX_SLICES_AHEAD = 4  # Out of lockstep, a helper may get this far ahead of the main thread.


class ChildStats(NamedTuple):
    """What one thread's tree holds for one move or roll at the root."""

    value: float
    """The mover's expected result."""
    visits: int
    proven: bool
    slot: int


class NetworkSearcher(Searcher):
    """One thread's tree, with access to the statistics of each root move."""

    def __init__(self, kernels: NetworkKernels, tree: Tree, nodes: Nodes) -> None:
        super().__init__(kernels, tree, nodes)
        self._keeps_tree = kernels.keeps_tree

    def set_root(self, position: Position, moves: Sequence[str], seed: int) -> None:
        if not self._keeps_tree:
            self._state = None
        super().set_root(position, moves, seed)

    @property
    def depth(self) -> int:
        return int(self._tree.max_depth)

    @property
    def is_proven(self) -> bool:
        return bool(self._root.proven)

    @property
    def expected_result(self) -> float:
        """Seat 0's expected result, at a root where a roll is due."""
        return float(abs(self._root.seat - self._root.value))

    def root_children(self) -> dict[str, ChildStats]:
        first = 1 + int(self._root.address) % int(self._tree.ring_size)
        children: Any = self._nodes[first : first + int(self._root.children)]
        columns = (children[field].tolist() for field in ("move", "value", "visits", "proven"))
        return {
            self._kernels.move_names[code]: ChildStats(value, visits, proven, slot)
            for slot, (code, value, visits, proven) in enumerate(zip(*columns, strict=True), first)
        }

    def line_after(self, child: ChildStats) -> list[str]:
        return self._line_from(child.slot)[1]


class HelperThread:
    """Runs a searcher on another thread.

    It runs only the slices that it is granted, so it stops by itself if nobody stops it.
    """

    def __init__(self, searcher: NetworkSearcher, executor: Executor) -> None:
        self._searcher = searcher
        self._executor = executor
        self._job: Future[None] | None = None
        # Only one thread writes each of these counters, so they need no lock.
        self._size = self._granted = self._counted = 0
        self._slices = self._iterations = 0

    def grant(self, slices: int, size: int) -> None:
        """Let the thread run from one to `slices` more slices of this size. This does not wait."""
        if self._job and self._job.done():
            self.stop()
        self._size, self._granted = size, self._slices + slices
        self._job = self._job or self._executor.submit(self._work)

    def stop(self) -> None:
        """Wait for the current slice to end, after which the tree may be read.

        If the thread raised an exception, it is raised here.
        """
        job, self._job, self._granted = self._job, None, 0
        if job:
            job.result()

    def take_iteration_count(self) -> int:
        """Return the number of iterations since the previous call."""
        before, self._counted = self._counted, self._iterations
        return self._counted - before

    def _work(self) -> None:
        while True:
            self._iterations += self._searcher.run(self._size)
            self._slices += 1
            if self._slices >= self._granted:
                return


class RootMove(NamedTuple):
    """A move at the root, with its statistics merged over all threads."""

    move: str
    value: float
    visits: int
    proven: bool


class ParallelSearch:
    """Makes the searchers of all threads look like one. The first runs on the calling thread."""

    def __init__(
        self,
        kernels: Sequence[NetworkKernels],
        trees: Sequence[tuple[Tree, Nodes]],
        executor: Executor,
    ) -> None:
        self.kernels: GameKernels = kernels[0]
        self.threads = len(kernels)
        self.slice_multiple = kernels[0].slice_multiple * self.threads
        self._searchers = [
            NetworkSearcher(each, *tree) for each, tree in zip(kernels, trees, strict=True)
        ]
        self._helpers = [HelperThread(searcher, executor) for searcher in self._searchers[1:]]
        self.lockstep = True
        """Whether the threads wait for each other after each slice.

        That costs time, but it makes the node count exact and the result repeatable.
        """
        self._noise: dict[str, float] = {}

    def set_root(
        self, position: Position, moves: Sequence[str], random: Random, noise: float = 0.0
    ) -> None:
        """Search from this position.

        `noise` is the deviation of a random error in each move's value.
        """
        self._stop_helpers()
        for helper in self._helpers:
            helper.take_iteration_count()  # This discards the count of the previous search.
        for searcher in self._searchers:
            searcher.set_root(position, moves, random.getrandbits(64))
        legal = position.legal_moves() if noise else ()
        self._noise = {move: random.gauss(0, noise) for move in legal}

    def run(self, iterations: int) -> int:
        share = iterations // self.threads
        for helper in self._helpers:
            helper.grant(1 if self.lockstep else _MAX_SLICES_AHEAD, share)
        made = self._searchers[0].run(iterations - share * len(self._helpers))
        if self.lockstep:
            self._stop_helpers()
        return made + sum(helper.take_iteration_count() for helper in self._helpers)

    @property
    def is_proven(self) -> bool:
        return any(searcher.is_proven for searcher in self._searchers)

    @property
    def is_decided(self) -> bool:
        return any(searcher.is_decided for searcher in self._searchers)

    @property
    def result_before_roll(self) -> float:
        """Seat 0's expected result, at a root where a roll is due."""
        self._stop_helpers()
        return fmean(searcher.expected_result for searcher in self._searchers)

    def root_moves(self) -> list[RootMove]:
        """Stop the threads, and return the merged root moves with the best first."""
        self._stop_helpers()
        by_move: dict[str, list[ChildStats]] = {}
        for searcher in self._searchers:
            for move, child in searcher.root_children().items():
                by_move.setdefault(move, []).append(child)
        merged = [_merge(move, children) for move, children in by_move.items()]
        return sorted(merged, key=self._lower_bound, reverse=True)

    def line_of(self, move: str) -> list[str]:
        """The principal variation of a move, from a thread that proved it or visited it most."""
        self._stop_helpers()
        views = [(each.root_children().get(move), each) for each in self._searchers]
        known = [(child, searcher) for child, searcher in views if child]
        child, searcher = max(known, key=lambda view: (view[0].proven, view[0].visits))
        return [move, *searcher.line_after(child)]

    def report(self) -> SearchReport:
        if self.threads == 1 and not self._noise:
            return self._searchers[0].report()  # This gives the same report sooner.
        root_moves = self.root_moves()
        best, line = root_moves[0], self.line_of(root_moves[0].move)
        return SearchReport(
            line=line,
            score=as_score(best.value),
            depth=max(len(line), *(searcher.depth for searcher in self._searchers)),
            share=best.visits / max(sum(root_move.visits for root_move in root_moves), 1),
        )

    def _stop_helpers(self) -> None:
        for helper in self._helpers:
            helper.stop()

    def _lower_bound(self, root_move: RootMove) -> tuple[float, int]:
        """Rank a move by its lower confidence bound.

        Among proven losses, the one that took the most visits to refute ranks highest.
        """
        bound = root_move.value + self._noise.get(root_move.move, 0.0)
        if not root_move.proven:
            bound -= self.kernels.lcb_weight / math.sqrt(root_move.visits + 1)
        elif root_move.value == WIN:
            bound = math.inf
        elif root_move.value == LOSS and not self._noise:
            bound = -math.inf
        return bound, root_move.visits


def _merge(move: str, children: list[ChildStats]) -> RootMove:
    """Average the threads' values for a move by their visits. One thread's proof counts for all."""
    visits = sum(child.visits for child in children)
    for child in children:
        if child.proven:
            return RootMove(move, child.value, visits, True)
    weighted = sum(child.value * (child.visits + 1) for child in children)
    return RootMove(move, weighted / (visits + len(children)), visits, False)
