"""The part of `mcts` that needs Numba: a search tree, and the engine that plays games with it."""

from collections.abc import Callable, Sequence

import numpy as np

from oxo_bots.house import games_of
from oxo_bots.kernels import pool
from oxo_bots.kernels.loader import load_kernels
from oxo_bots.kernels.structs import Struct, same_fields
from oxo_bots.kernels.tree import best_line
from oxo_bots.mcts.games import GameKernels, kernels_for
from oxo_bots.mcts.search_loop import SearchReport, move_budget_ms, search_to_limit
from oxo_clients import Turn
from oxo_engine import Game, Position, get_game


class Searcher:
    """A search tree that follows one game from move to move.

    What it finds depends only on its seeds and on the total number of iterations, and not on how
    they are divided among calls of `run`.
    """

    slice_multiple = 1
    """A slice may have any number of iterations."""

    def __init__(self, kernels: GameKernels, tree: pool.Tree, nodes: pool.Nodes) -> None:
        self._kernels = kernels
        self._tree = tree
        self._nodes = nodes
        self._root = nodes[pool.ROOT]
        self._state: Struct | None = None
        self._ply = 0

    def set_root(self, position: Position, moves: Sequence[str], seed: int) -> None:
        """Search from this position. `moves` are all the moves of the game so far.

        If they lead here from the previous root, the subtree for this position is kept.
        """
        state = self._kernels.encode(position)
        if not self._reuse_tree(moves[self._ply :], state):
            pool.clear(self._tree, self._nodes)
        self._state, self._ply = state, len(moves)
        self._tree.rng.state = np.uint64(seed)
        self._tree.max_depth = 0

    def _reuse_tree(self, moves: Sequence[str], expected: Struct) -> bool:
        """Move the root down along these moves. Return whether that reached the expected state."""
        if self._state is None:
            return False
        for code in map(self._kernels.move_codes.get, moves):
            if code is not None:
                if not pool.advance_root(self._tree, self._nodes, code):
                    return False
                self._kernels.play(self._state, code)
        return same_fields(self._state, expected)

    def run(self, iterations: int) -> int:
        """Search for this many iterations. Return how many ran, which is fewer after a proof."""
        return self._kernels.search(self._tree, self._nodes, self._state, iterations)

    @property
    def visits(self) -> int:
        """The visits of the root, including those of earlier searches."""
        return int(self._root.visits)

    @property
    def is_decided(self) -> bool:
        """Whether more searching cannot change the move."""
        return bool(self._root.proven or self._root.children == 1)

    def report(self) -> SearchReport:
        slot, line = self._line_from(pool.ROOT)
        best = self._nodes[slot]
        return SearchReport(
            line=line,
            score=as_score(best.value),
            depth=max(int(self._tree.max_depth), len(line)),
            share=int(best.visits) / self.visits,
        )

    def _line_from(self, slot: int) -> tuple[int, list[str]]:
        """Return the slot of this node's best child, and the principal variation from the node."""
        best = best_line(self._tree, self._nodes, slot, self._kernels.lcb_weight)
        moves = self._tree.moves
        return best, [
            self._kernels.move_names[code] for code in moves.codes[: moves.count].tolist()
        ]


def as_score(value: float) -> float:
    """A node's value as the protocol's `score`: rounded, and from 0 to 1."""
    return min(max(round(float(value), 4), 0.0), 1.0)


class Engine:
    """Owns the memory for the tree, and the searcher for the current game."""

    def __init__(self, megabytes: int, notify: Callable[[str], None]) -> None:
        load_kernels(notify)
        self._megabytes = megabytes
        self._memory = pool.allocate(megabytes)
        for name in games_of("mcts"):
            self._warm_up(get_game(name))

    def new_game(self, game: Game) -> None:
        self._kernels = kernels_for(game)
        self._searcher = Searcher(self._kernels, *self._memory)

    def resize(self, megabytes: int) -> None:
        if megabytes != self._megabytes:
            self._megabytes = megabytes
            self._memory = pool.allocate(megabytes)
            self._searcher = Searcher(self._kernels, *self._memory)

    def choose(self, position: Position, turn: Turn) -> str:
        if move := self._kernels.instant_move(position):
            turn.info(nodes=0, pv=[move])
            return move
        self._searcher.set_root(position, turn.moves, turn.random.getrandbits(64))
        return search_to_limit(
            self._searcher, turn, move_budget_ms(turn, self._kernels.moves_to_go(position))
        )

    def _warm_up(self, game: Game) -> None:
        """Run a short search off the clock.

        A kernel's first call is slow, and so is building the table of moves for a sheet.
        """
        self.new_game(game)
        self._searcher.set_root(game.start(), [], seed=0)
        self._searcher.run(200)
        move = self._searcher.report().line[0]
        self._searcher.set_root(game.start().play(move), [move], seed=0)
