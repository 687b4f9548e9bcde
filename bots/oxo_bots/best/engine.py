"""The part of `best` that needs Numba: its networks, its memory, and the current game's search."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from oxo_bots.best.forced_win import forced_win_move
from oxo_bots.best.games import NetworkKernels, network_kernels
from oxo_bots.best.kernels import NETWORK_KERNELS
from oxo_bots.best.kernels.network import Network
from oxo_bots.best.levels import FULL_STRENGTH, level_in
from oxo_bots.best.options import MAX_THREADS, Settings
from oxo_bots.best.parallel import ParallelSearch
from oxo_bots.best.weights import SHIPPED, network_name, network_path, quantise, read_network
from oxo_bots.house import games_of
from oxo_bots.kernels import pool
from oxo_bots.kernels.loader import load_kernels
from oxo_bots.kernels.moves import WIN
from oxo_bots.mcts.search_loop import move_budget_ms, search_to_limit
from oxo_bots.options import MIN_MB
from oxo_clients import Turn
from oxo_engine import Game, Position, get_game

_WARM_UP_NODES = 2048
_MERGE_MS = 0.4  # It takes this long to stop one more thread and merge its results.


class Engine:
    """Owns the networks, the trees and the threads, and chooses moves with them.

    Every search that it makes uses the same memory, so only the latest one may be run.
    """

    def __init__(self, notify: Callable[[str], None]) -> None:
        load_kernels(notify, NETWORK_KERNELS)
        self._networks: dict[Path, Network] = {}
        self._executor = ThreadPoolExecutor(MAX_THREADS - 1)
        self._trees: list[tuple[pool.Tree, pool.Nodes]] = []
        self._settings: Settings | None = None
        self._game: Game | None = None
        self._kernels: list[NetworkKernels] = []
        self._parallel: ParallelSearch | None = None

    def warm_up(self) -> None:
        """Read the network of every declared game, and make the kernels' slow first calls."""
        for game in map(get_game, games_of("best")):
            search, start = self.new_search(game, Settings()), game.start()
            search.set_root(start, [], Random(0))
            search.run(_WARM_UP_NODES)
            move = search.root_moves()[0].move
            search.set_root(start.play(move), [move], Random(0))
            search.run(search.slice_multiple)
            search.line_of(search.root_moves()[0].move)

    def new_search(self, game: Game, settings: Settings) -> ParallelSearch:
        """Make a search for this game. It takes over the memory of the previous one."""
        network = self._network(game, settings.networks)
        threads = min(settings.threads, settings.megabytes // MIN_MB)
        if settings != self._settings:
            self._trees = [pool.allocate(settings.megabytes // threads) for _ in range(threads)]
        # The kernels hold caches, which stay valid for as long as the game and the network do.
        if (game, settings) != (self._game, self._settings):
            self._kernels = [network_kernels(game, network, thread) for thread in range(threads)]
        self._game, self._settings = game, settings
        return ParallelSearch(self._kernels, self._trees, self._executor)

    def new_game(self) -> None:
        self._parallel = None

    def choose(self, position: Position, turn: Turn, settings: Settings, level: int) -> str:
        if level == FULL_STRENGTH and (move := forced_win_move(position, turn.moves)):
            turn.info(nodes=0, score=WIN, pv=[move])
            return move
        if self._parallel is None or settings != self._settings:
            self._parallel = self.new_search(position.game, settings)
        search = self._parallel
        if move := search.kernels.instant_move(position):
            turn.info(nodes=0, pv=[move])
            return move
        max_nodes, noise = level_in(position.game, level)
        search.set_root(position, turn.moves, turn.random, noise)
        search.lockstep = turn.nodes is not None or level < FULL_STRENGTH
        budget_ms = move_budget_ms(turn, search.kernels.moves_to_go(position))
        return search_to_limit(
            search, turn, budget_ms - _MERGE_MS * (search.threads - 1), max_nodes
        )

    def _network(self, game: Game, folder: str) -> Network:
        path = network_path(Path(folder) if folder else SHIPPED, network_name(game))
        if path not in self._networks:
            self._networks[path] = quantise(read_network(path).weights)
        return self._networks[path]
