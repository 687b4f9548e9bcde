"""Self-play for each family of games: making training samples, and computing their gradients."""

import time
from abc import ABC, abstractmethod
from random import Random
from typing import Any, NamedTuple

import numpy as np

from oxo_bots.best.kernels import nested_children, nested_search, oxo_children
from oxo_bots.best.kernels.network import Network, Weights
from oxo_bots.best.kernels.oxo_boards import new_cache
from oxo_bots.kernels import pool
from oxo_bots.kernels.nested import encoding as nested_encoding
from oxo_bots.kernels.oxo import encoding as oxo_encoding
from oxo_bots.kernels.rng import Rng
from oxo_bots.kernels.structs import Array, dtype_of
from oxo_bots.options import MIN_MB
from oxo_bots.training.kernels import nested_games, oxo_games
from oxo_bots.training.kernels.gradient import Scratch
from oxo_bots.training.plan import Plan
from oxo_engine import Game, get_game
from oxo_engine.nested.game import NestedGame
from oxo_engine.oxo.game import OxoGame

# Each entry of these two gets an equal share of a generation's OXO samples.
_STANDARD_GAMES = ("oxo-a", "oxo-b", "oxo-c", "oxo-d") * 2 + ("oxo-all",)
# The first of these restricts the first mark, and the second does not.
_RANDOM_SHEET_GAMES = ("oxo-a", "oxo-b")
_SIDE = 8


class Chunk(NamedTuple):
    """A share of one generation's self-play. With the network, it decides all its samples."""

    plan: Plan
    seed: int
    positions: int


def play_chunk(network: Network, chunk: Chunk) -> tuple[Array, float]:
    """Play games with this network against itself. Return the samples, and the CPU seconds."""
    began, self_play = time.thread_time(), self_play_for(get_game(chunk.plan.game))
    tree, nodes = pool.allocate(MIN_MB)
    tree.rng.state = np.uint64(chunk.seed)
    samples = np.zeros(chunk.positions, self_play.sample_type)
    self_play.fill(samples, tree, nodes, network, chunk)
    return samples, time.thread_time() - began


class SelfPlay(ABC):
    """The parts of training that depend on the game. Each family has its own kind of sample."""

    sample_type: np.dtype[np.void]

    @abstractmethod
    def fill(
        self, samples: Any, tree: pool.Tree, nodes: pool.Nodes, network: Network, chunk: Chunk
    ) -> None: ...

    @abstractmethod
    def add_gradients(
        self, weights: Weights, gradient: Weights, scratch: Scratch, rng: Rng, samples: Any
    ) -> float:
        """Add the samples' gradients to `gradient`, and return their mean squared error."""


class NestedSelfPlay(SelfPlay):
    """Self-play in one nested game."""

    sample_type = dtype_of(nested_games.Sample)

    def __init__(self, game: NestedGame) -> None:
        self._start = nested_encoding.encode_position(game.start())

    def fill(
        self, samples: Any, tree: pool.Tree, nodes: pool.Nodes, network: Network, chunk: Chunk
    ) -> None:
        work, path, plan = nested_children.Workspace.paged(), nested_search.new_path(), chunk.plan
        nested_games.play_games(
            tree, nodes, network, work, path, self._start, plan.nodes, plan.hindsight, samples
        )

    def add_gradients(
        self, weights: Weights, gradient: Weights, scratch: Scratch, rng: Rng, samples: Any
    ) -> float:
        return nested_games.learn(weights, gradient, scratch, rng, samples)


class OxoSelfPlay(SelfPlay):
    """Self-play in OXO. It plays on every sheet, because one network serves them all."""

    sample_type = dtype_of(oxo_games.Sample)

    def fill(
        self, samples: Any, tree: pool.Tree, nodes: pool.Nodes, network: Network, chunk: Chunk
    ) -> None:
        games, plan = _training_games(Random(chunk.seed)), chunk.plan
        work = oxo_children.Workspace.paged()
        part: Any
        for game, part in zip(games, np.array_split(samples, len(games)), strict=True):
            memory = tree, nodes, network, work, new_cache()
            sheet = oxo_encoding.encode_sheet(game)
            start = oxo_encoding.encode_position(game.start())
            oxo_games.play_games(*memory, sheet, start, plan.nodes, plan.hindsight, part)

    def add_gradients(
        self, weights: Weights, gradient: Weights, scratch: Scratch, rng: Rng, samples: Any
    ) -> float:
        return oxo_games.learn(weights, gradient, scratch, samples)


def self_play_for(game: Game) -> SelfPlay:
    return NestedSelfPlay(game) if isinstance(game, NestedGame) else OxoSelfPlay()


def _training_games(random: Random) -> list[OxoGame]:
    """The standard sheets and some random ones, so that the network copes with a user's own."""
    games = [get_game(name) for name in _STANDARD_GAMES]
    games += [get_game(name, layout=_random_layout(random)) for name in _RANDOM_SHEET_GAMES]
    return [game for game in games if isinstance(game, OxoGame)]


def _random_layout(random: Random) -> list[list[str]]:
    printed, x2, reroll = (0.25 * random.random() ** 2 for _ in range(3))
    max_digits = random.choice((1, 2, 3, 5, 8))

    def cell() -> str:
        if random.random() < printed:
            return random.choice("OX")
        digits = "".join(random.sample("12345678", random.randint(1, max_digits)))
        return digits + random.choices(("*", "r", ""), (x2, reroll, 1 - x2 - reroll))[0]

    return [[cell() for _ in range(_SIDE)] for _ in range(_SIDE)]
