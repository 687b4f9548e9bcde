"""What training must know about each family of games."""

from abc import ABC, abstractmethod
from random import Random
from typing import Any

import numpy as np

from oxo_bots.best.kernels.nested_search import new_path
from oxo_bots.best.kernels.network import Network, Weights, Workspace
from oxo_bots.kernels import pool
from oxo_bots.kernels.nested import encoding as nested_encoding
from oxo_bots.kernels.oxo import encoding as oxo_encoding
from oxo_bots.kernels.rng import Rng
from oxo_bots.kernels.structs import Array, dtype_of
from oxo_bots.options import LEAST_MB
from oxo_bots.training.kernels import nested_games, oxo_games
from oxo_bots.training.kernels.descent import Scratch
from oxo_bots.training.plan import Plan
from oxo_bots.training.sheets import sheets_to_practise_on
from oxo_engine import Game
from oxo_engine.nested.game import NestedGame


class Teacher(ABC):
    def __init__(self) -> None:
        self._memory = pool.allocate(LEAST_MB)

    def play(self, network: Network, plan: Plan, seed: int) -> Array:
        """One generation's samples, from self-play."""
        self._memory[0].rng.state = np.uint64(seed)
        tools = *self._memory, network, Workspace.paged()
        return self._play(tools, plan, Random(seed))

    @abstractmethod
    def _play(self, tools: Any, plan: Plan, random: Random) -> Array: ...

    @abstractmethod
    def add_gradients(
        self, weights: Weights, gradient: Weights, scratch: Scratch, rng: Rng, samples: Any
    ) -> float: ...


class NestedTeacher(Teacher):
    def __init__(self, game: NestedGame) -> None:
        super().__init__()
        self._start = nested_encoding.encode_position(game.start())

    def _play(self, tools: Any, plan: Plan, random: Random) -> Array:
        samples: Any = np.zeros(plan.positions, dtype_of(nested_games.Sample))
        tree, nodes, network, work = tools
        nested_games.play_games(
            tree, nodes, network, work, new_path(), self._start, plan.nodes, plan.hindsight, samples
        )
        return np.asarray(samples)

    def add_gradients(
        self, weights: Weights, gradient: Weights, scratch: Scratch, rng: Rng, samples: Any
    ) -> float:
        return nested_games.learn(weights, gradient, scratch, rng, samples)


class OxoTeacher(Teacher):
    """It plays on every sheet, whichever was asked for, since one network serves them all."""

    def _play(self, tools: Any, plan: Plan, random: Random) -> Array:
        samples = np.zeros(plan.positions, dtype_of(oxo_games.Sample))
        tree, nodes, network, work = tools
        games = sheets_to_practise_on(random)
        part: Any
        for game, part in zip(games, np.array_split(samples, len(games)), strict=True):
            sheet, start = (
                oxo_encoding.encode_sheet(game),
                oxo_encoding.encode_position(game.start()),
            )
            oxo_games.play_games(
                tree, nodes, network, work, sheet, start, plan.nodes, plan.hindsight, part
            )
        return samples

    def add_gradients(
        self, weights: Weights, gradient: Weights, scratch: Scratch, rng: Rng, samples: Any
    ) -> float:
        return oxo_games.learn(weights, gradient, scratch, samples)


def teacher_for(game: Game) -> Teacher:
    return NestedTeacher(game) if isinstance(game, NestedGame) else OxoTeacher()
