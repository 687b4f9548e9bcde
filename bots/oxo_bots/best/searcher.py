"""One thread's tree, and what it makes of each move."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from oxo_bots.best.games import Guided
from oxo_bots.kernels import pool
from oxo_bots.mcts.searcher import Searcher
from oxo_engine import Position


class Opinion(NamedTuple):
    """Of one move or roll."""

    value: float
    """The mover's expected result."""
    visits: int
    proven: bool
    slot: int


class GuidedSearcher(Searcher):
    def __init__(self, kernels: Guided, tree: pool.Tree, nodes: pool.Nodes) -> None:
        super().__init__(kernels, tree, nodes)
        self._keeps_tree = kernels.keeps_tree

    def set_root(self, position: Position, moves: Sequence[str], seed: int) -> None:
        if not self._keeps_tree:
            self._state = None
        super().set_root(position, moves, seed)

    @property
    def depth(self) -> int:
        return int(self._tree.deepest)

    @property
    def is_proven(self) -> bool:
        return bool(self._root.proven)

    @property
    def expected_result(self) -> float:
        """Seat 0's, at a root where a roll is due."""
        return float(abs(self._root.seat - self._root.value))

    def opinions(self) -> dict[str, Opinion]:
        first = 1 + int(self._root.address) % int(self._tree.ring_size)
        children: Any = self._nodes[first : first + int(self._root.children)]
        columns = (children[field].tolist() for field in ("move", "value", "visits", "proven"))
        return {
            self._kernels.move_names[code]: Opinion(value, visits, proven, slot)
            for slot, (code, value, visits, proven) in enumerate(zip(*columns, strict=True), first)
        }

    def line_after(self, opinion: Opinion) -> list[str]:
        return self._line_from(opinion.slot)[1]
