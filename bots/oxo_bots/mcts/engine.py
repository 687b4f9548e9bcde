"""The part of `mcts` that needs Numba: the tree's memory, and the game in hand."""

from collections.abc import Callable

from oxo_bots.kernels import pool
from oxo_bots.kernels.loader import load_kernels
from oxo_bots.mcts import timing
from oxo_bots.mcts.games import kernels_for
from oxo_bots.mcts.searcher import Searcher
from oxo_bots.mcts.thinking import think
from oxo_clients import Turn
from oxo_engine import Game, Position, get_game

_REHEARSED_GAMES = ("oxomium", "oxo-a", "oxo-all")


class Engine:
    def __init__(self, megabytes: int, say: Callable[[str], None]) -> None:
        load_kernels(say)
        self._megabytes = megabytes
        self._memory = pool.allocate(megabytes)
        for name in _REHEARSED_GAMES:
            self._rehearse(get_game(name))

    def new_game(self, game: Game) -> None:
        self._kernels = kernels_for(game)
        self._searcher = Searcher(self._kernels, *self._memory)

    def resize(self, megabytes: int) -> None:
        if megabytes != self._megabytes:
            self._megabytes = megabytes
            self._memory = pool.allocate(megabytes)
            self._searcher = Searcher(self._kernels, *self._memory)

    def choose(self, position: Position, turn: Turn) -> str:
        if move := self._kernels.obvious_move(position):
            turn.info(nodes=0, pv=[move])
            return move
        self._searcher.set_root(position, turn.moves, turn.random.getrandbits(64))
        return think(self._searcher, turn, timing.budget_ms(turn, self._kernels.pace(position)))

    def _rehearse(self, game: Game) -> None:
        """A kernel's first call is slow, as is a sheet's first table of moves."""
        self.new_game(game)
        self._searcher.set_root(game.start(), [], seed=0)
        self._searcher.run(200)
        move = self._searcher.report().line[0]
        self._searcher.set_root(game.start().play(move), [move], seed=0)
