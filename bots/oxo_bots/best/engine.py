"""The part of `best` that needs Numba: its networks, its memory, and the game in hand."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from random import Random

from oxo_bots.best.forced_win import forced_win_move
from oxo_bots.best.games import guided_kernels
from oxo_bots.best.kernels import NETWORK_KERNELS
from oxo_bots.best.kernels.network import Network, Workspace
from oxo_bots.best.levels import FULL_STRENGTH, LEVELS
from oxo_bots.best.settings import MOST_THREADS, Settings
from oxo_bots.best.team import Team
from oxo_bots.best.weights import SHIPPED, file_in, network_name, quantise, read_network
from oxo_bots.kernels import pool
from oxo_bots.kernels.loader import load_kernels
from oxo_bots.kernels.moves import WIN
from oxo_bots.mcts import timing
from oxo_bots.mcts.thinking import think
from oxo_bots.options import LEAST_MB
from oxo_clients import Turn
from oxo_engine import GAMES, Game, Position, get_game

_REHEARSED_NODES = 2048
_POOLING_MS = 0.4  # To halt one more thread and hear its opinions.


class Engine:
    def __init__(self, say: Callable[[str], None]) -> None:
        load_kernels(say, NETWORK_KERNELS)
        self._networks: dict[Path, Network] = {}
        self._helpers = ThreadPoolExecutor(MOST_THREADS - 1)
        self._workspaces = [Workspace.paged() for _ in range(MOST_THREADS)]
        self._trees: list[tuple[pool.Tree, pool.Nodes]] = []
        self._settings: Settings | None = None
        self._team: Team | None = None

    def rehearse(self) -> None:
        """Read every network, and make the first calls of kernels, which are slow."""
        for game in map(get_game, GAMES):
            team, start = self.new_team(game, Settings()), game.start()
            team.set_root(start, [], Random(0))
            team.run(_REHEARSED_NODES)
            move = team.verdicts()[0].move
            team.set_root(start.play(move), [move], Random(0))
            team.run(team.granule)
            team.line_of(team.verdicts()[0].move)

    def new_team(self, game: Game, settings: Settings) -> Team:
        """It takes over the memory of the last."""
        network = self._network(game, settings.networks)
        threads = min(settings.threads, settings.megabytes // LEAST_MB)
        if settings != self._settings:
            self._trees = [pool.allocate(settings.megabytes // threads) for _ in range(threads)]
            self._settings = settings
        kernels = [
            guided_kernels(game, network, self._workspaces[thread], thread)
            for thread in range(threads)
        ]
        return Team(kernels, self._trees, self._helpers)

    def new_game(self) -> None:
        self._team = None

    def choose(self, position: Position, turn: Turn, settings: Settings, level: int) -> str:
        if level == FULL_STRENGTH and (move := forced_win_move(position, turn.moves)):
            turn.info(nodes=0, score=WIN, pv=[move])
            return move
        if self._team is None or settings != self._settings:
            self._team = self.new_team(position.game, settings)
        team = self._team
        if move := team.kernels.obvious_move(position):
            turn.info(nodes=0, pv=[move])
            return move
        most_nodes, blur = LEVELS[level]
        team.set_root(position, turn.moves, turn.random, blur)
        team.in_step = turn.nodes is not None or level < FULL_STRENGTH
        budget_ms = timing.budget_ms(turn, team.kernels.pace(position))
        return think(team, turn, budget_ms - _POOLING_MS * (team.threads - 1), most_nodes)

    def _network(self, game: Game, folder: str) -> Network:
        path = file_in(Path(folder) if folder else SHIPPED, network_name(game))
        if path not in self._networks:
            self._networks[path] = quantise(read_network(path).weights)
        return self._networks[path]
