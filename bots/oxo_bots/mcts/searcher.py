"""A search tree that follows a game from move to move."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from oxo_bots.kernels import pool
from oxo_bots.kernels.structs import Struct, same_fields
from oxo_bots.kernels.tree import best_line
from oxo_bots.mcts.games import GameKernels
from oxo_engine import Position


class Report(NamedTuple):
    line: list[str]
    score: float
    depth: int
    share: float
    """Of all visits, those that went to the line's first move."""


class Searcher:
    """What it finds hangs on its seeds and the number of descents, not on how they are sliced."""

    granule = 1
    """Its slices may be of any size."""

    def __init__(self, kernels: GameKernels, tree: pool.Tree, nodes: pool.Nodes) -> None:
        self._kernels = kernels
        self._tree = tree
        self._nodes = nodes
        self._root = nodes[pool.ROOT]
        self._state: Struct | None = None
        self._ply = 0

    def set_root(self, position: Position, moves: Sequence[str], seed: int) -> None:
        """Keeps what the tree knows of this position, if `moves` lead there from the last."""
        state = self._kernels.encode(position)
        if not self._follow(moves[self._ply :], state):
            pool.clear(self._tree, self._nodes)
        self._state, self._ply = state, len(moves)
        self._tree.rng.state = np.uint64(seed)
        self._tree.deepest = 0

    def _follow(self, moves: Sequence[str], goal: Struct) -> bool:
        if self._state is None:
            return False
        for code in map(self._kernels.move_codes.get, moves):
            if code is not None:
                if not pool.advance_root(self._tree, self._nodes, code):
                    return False
                self._kernels.play(self._state, code)
        return same_fields(self._state, goal)

    def run(self, descents: int) -> int:
        """Returns how many were made."""
        return self._kernels.search(self._tree, self._nodes, self._state, descents)

    @property
    def visits(self) -> int:
        """Through the root, those of earlier searches included."""
        return int(self._root.visits)

    @property
    def is_settled(self) -> bool:
        """Whether more thought cannot change the move."""
        return bool(self._root.proven or self._root.children == 1)

    def report(self) -> Report:
        slot, line = self._line_from(pool.ROOT)
        best = self._nodes[slot]
        return Report(
            line=line,
            score=as_score(best.value),
            depth=max(int(self._tree.deepest), len(line)),
            share=int(best.visits) / self.visits,
        )

    def _line_from(self, slot: int) -> tuple[int, list[str]]:
        """The slot of the best child, and the expected moves."""
        best = best_line(self._tree, self._nodes, slot, self._kernels.caution)
        moves = self._tree.moves
        return best, [
            self._kernels.move_names[code] for code in moves.codes[: moves.count].tolist()
        ]


def as_score(value: float) -> float:
    return min(max(round(float(value), 4), 0.0), 1.0)
