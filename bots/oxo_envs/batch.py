"""Many games of one kind, which compiled code steps all at once."""

from __future__ import annotations

import copy
import math
from functools import cache
from typing import TYPE_CHECKING, Any, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oxo_clients.kit.bot import say_on_stderr
from oxo_engine import Game, IllegalMoveError, InputError, Position
from oxo_envs.checks import whole_number
from oxo_envs.encoding import get_encoding
from oxo_envs.encoding.base import Masks, Observations
from oxo_envs.encoding.oxo import OxoEncoding

if TYPE_CHECKING:
    from oxo_envs.kernels.nested import NestedGames
    from oxo_envs.kernels.oxo import OxoGames

MAX_OBSERVATION_BYTES = 1 << 30
_MAX_SEED = 2**128 - 1


class Batch:
    """Plays `size` games side by side. Each array has a row for every game.

    Rolls happen inside `step`, and a game that ends starts again. The same `seed` and actions give
    the same games, and each row has dice of its own, whatever the size. Without a seed the dice are
    random. Every step makes new arrays, so you may keep or change the old ones.
    """

    observations: Observations
    """Each game as its mover sees it."""
    masks: Masks
    """Each game's legal actions."""
    seats: NDArray[np.int64]
    """Each game's mover. In OXO, one seat acts several times in a row."""

    def __init__(self, game: str | Game, size: int, *, seed: int | None = None) -> None:
        self.encoding = encoding = get_encoding(game)
        max_size = MAX_OBSERVATION_BYTES // math.prod(encoding.shape)
        self.size = whole_number(f"the size of a batch of {encoding.game.name}", size, 1, max_size)
        entropy = None if seed is None else whole_number("seed", seed, 0, _MAX_SEED)
        _load_kernels()
        from oxo_bots.kernels.rng import Rng
        from oxo_bots.kernels.structs import dtype_of
        from oxo_envs.kernels.nested import NestedGames
        from oxo_envs.kernels.oxo import OxoGames

        dice, self._action_rngs = (
            sequence.generate_state(self.size, np.uint64).view(dtype_of(Rng))
            for sequence in np.random.SeedSequence(entropy).spawn(2)
        )
        self._games: NestedGames | OxoGames = (
            OxoGames(encoding, dice)
            if isinstance(encoding, OxoEncoding)
            else NestedGames(encoding, self.size)
        )
        # Actions are checked against these bit sets, since the caller may have changed `masks`.
        self._legal = np.empty((self.size, encoding.num_actions // 64 + 1), np.int64)
        self._observe()

    def __len__(self) -> int:
        return self.size

    def __repr__(self) -> str:
        return f"<Batch of {self.size} games of {self.encoding.game.name}>"

    def __copy__(self) -> Batch:
        return copy.deepcopy(self)  # A shallow copy's steps would change this batch's games.

    def __setstate__(self, state: dict[str, Any]) -> None:
        _load_kernels()  # A pickled batch may be the first in its new process.
        self.__dict__.update(state)

    def step(self, actions: ArrayLike) -> tuple[NDArray[np.float32], NDArray[np.bool_]]:
        """Play one action in each game. Return the rewards by seat, and which games have ended.

        A reward is 1 for a win, -1 for a loss, and otherwise 0. If any action is one that its mask
        forbids, this raises an IllegalMoveError and changes no game.
        """
        from oxo_envs.kernels.actions import first_illegal

        given = np.asarray(actions)
        if given.shape != (self.size,) or given.dtype.kind not in "iu":
            raise InputError(
                f"step takes {self.size} integers, one for each game, not an array of"
                f" {given.dtype} with the shape {given.shape}"
            )
        checked = given.astype(np.int64)
        if (row := first_illegal(self._legal, checked)) >= 0:
            raise self._refusal(row, given[row])
        rewards, done = np.zeros((self.size, 2), np.float32), np.zeros(self.size, np.bool_)
        self._games.step(checked, rewards, done)
        self._observe()
        return rewards, done

    def random_actions(self) -> NDArray[np.int64]:
        """Return a uniformly random legal action for each game. This does not affect the dice."""
        from oxo_envs.kernels.actions import draw_actions

        actions = np.empty(self.size, np.int64)
        draw_actions(self._legal, self._action_rngs, actions)
        return actions

    def position(self, row: int) -> Position:
        """Return one game as a position of `oxo_engine`, to print or to analyse."""
        row = whole_number("row", row, 0, self.size - 1)
        rows, seats = slice(row, row + 1), np.empty(1, np.int64)
        observations = self._games.observe(rows, self._legal[rows], seats)
        return self.encoding.position_of(observations[0], seats[0])

    def move_of(self, action: SupportsIndex) -> str:
        """Return the move that an action stands for."""
        return self.encoding.move_of(action)

    def action_of(self, move: str) -> int:
        """Return the action of a move, such as `e5`."""
        return self.encoding.action_of(move)

    def _observe(self) -> None:
        self.seats = np.empty(self.size, np.int64)
        self.observations = self._games.observe(slice(None), self._legal, self.seats)
        packed, count = self._legal.view(np.uint8), self.encoding.num_actions
        self.masks = np.unpackbits(packed, axis=1, count=count, bitorder="little").view(np.bool_)

    def _refusal(self, row: int, action: SupportsIndex) -> IllegalMoveError:
        try:
            move = self.encoding.legal_move_of(action, self.position(row))
        except IllegalMoveError as error:
            return IllegalMoveError(f"in game {row} of the batch, {error}")
        raise AssertionError(f"the kernels forbid {move}, which the rules allow")


@cache
def _load_kernels() -> None:
    from oxo_bots.kernels.loader import load_kernels
    from oxo_envs.kernels import BATCH_KERNELS

    load_kernels(say_on_stderr, BATCH_KERNELS)
