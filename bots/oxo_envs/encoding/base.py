"""What the encodings of all games share: numbering the moves, masks, and the symmetries."""

from __future__ import annotations

import operator
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, ClassVar, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike, NDArray

from oxo_engine import Game, IllegalMoveError, InputError, Position
from oxo_engine.errors import quote

Observations = NDArray[np.int8]
Masks = NDArray[np.bool_]
Indexes = NDArray[np.intp]


class Encoding(ABC):
    """Converts one game's positions to observations and masks, and its moves to actions.

    An observation is a stack of planes, each with a number for every cell. It is seen from one
    player's side, and holds the whole state. An action is a move's index in `moves`. Positions that
    await a roll have neither, because no player acts in them. `get_encoding` returns an encoding.
    """

    version: ClassVar[int] = 1

    def __init__(
        self, game: Game, width: int, planes: Mapping[str, int], moves: Sequence[str]
    ) -> None:
        self.game = game
        self.planes = tuple(planes)
        """The name of each plane, in order."""
        self.shape = (len(planes), width, width)
        """The shape of one observation: planes, rows from the top, and columns from the left."""
        self.high: Observations = np.broadcast_to(
            np.array([*planes.values()], np.int8)[:, None, None], self.shape
        )
        """The highest value of each number in an observation. The lowest is 0."""
        self.moves = tuple(moves)
        """The move that each action stands for."""
        self.num_actions = len(moves)
        self._actions = {move: action for action, move in enumerate(moves)}

    def __repr__(self) -> str:
        return f"<Encoding {self.version} of {self.game.name}>"

    def move_of(self, action: SupportsIndex) -> str:
        """Return the move that an action stands for, or raise an IllegalMoveError."""
        try:
            if isinstance(action, bool | np.bool_):  # This is an item of a mask, and not its index.
                raise TypeError
            number = operator.index(action)
        except TypeError:
            raise IllegalMoveError(f"an action is one integer, not {action!r:.80}") from None
        if not 0 <= number < self.num_actions:
            last = self.num_actions - 1
            raise IllegalMoveError(f"the actions of {self.game.name} are 0 to {last}, not {number}")
        return self.moves[number]

    def action_of(self, move: str) -> int:
        """Return the action of a move in any spelling, or raise a MoveError."""
        action = self._actions.get(move)
        if action is None and (action := self._actions.get(self.game.spell(move))) is None:
            raise IllegalMoveError(f"no player can ever play {quote(move)}, so it has no action")
        return action

    def legal_move_of(self, action: SupportsIndex, position: Position) -> str:
        """Return an action's move. If it is illegal, raise an IllegalMoveError that says why."""
        move = self.move_of(action)
        try:
            position.play(move)
        except IllegalMoveError as error:
            number = self._actions[move]
            raise IllegalMoveError(f"the mask forbids action {number}, {move}: {error}") from None
        return move

    def observation(self, position: Position, seat: int | None = None) -> Observations:
        """Return a position as this seat sees it. By default, that is the seat to move."""
        if seat not in (None, 0, 1):
            raise InputError(f"a seat is 0 or 1, not {seat!r:.80}")
        seats = [position.seat if seat is None else int(seat)]
        return self._encode(self._checked([position]), seats).reshape(self.shape)

    def observations(self, positions: Iterable[Position]) -> Observations:
        """Return a row for each position, from its mover's side. This is quicker than a loop."""
        positions = self._checked(positions)
        return self._encode(positions, [position.seat for position in positions])

    def mask(self, position: Position) -> Masks:
        """Return which actions are legal. None is, once the game is over."""
        return self.masks([position]).reshape(self.num_actions)

    def masks(self, positions: Iterable[Position]) -> Masks:
        """Return a row of legal actions for each position."""
        legal = [position.legal_moves() for position in self._checked(positions)]
        actions = np.fromiter(map(self._actions.__getitem__, chain.from_iterable(legal)), np.intp)
        masks = np.zeros((len(legal), self.num_actions), np.bool_)
        masks[np.arange(len(legal)).repeat([*map(len, legal)]), actions] = True
        return masks

    def position_of(self, observation: ArrayLike, seat: int) -> Position:
        """Return the position that this seat observed, or raise an InputError if there is none."""
        planes = np.asarray(observation)
        if planes.shape != self.shape:
            raise InputError(f"an observation has the shape {self.shape}, not {planes.shape}")
        if seat not in (0, 1):
            raise InputError(f"a seat is 0 or 1, not {seat!r:.80}")
        if ((planes >= 0) & (planes <= self.high)).all():
            named = dict(zip(self.planes, planes.astype(np.int8), strict=True))
            position = self._decode(named, int(seat))
            if np.array_equal(self.observation(position, seat), planes):
                return position
        raise InputError(f"this is no observation of {self.game.name} on the encoding's boards")

    @cached_property
    def symmetries(self) -> tuple[Symmetry, ...]:
        """The eight rotations and reflections.

        The first four make that many quarter turns anticlockwise. The last four mirror left and
        right, and then do the same.
        """
        _, width, _ = self.shape
        cells = np.arange(width * width).reshape(width, width)
        symmetries = []
        for grid in cells, np.fliplr(cells):
            for turns in range(4):
                sources = np.rot90(grid, turns).ravel()
                planes, actions = self._images(np.argsort(sources).tolist())
                features = np.argsort(planes)[:, None] * cells.size + sources
                symmetries.append(Symmetry(features.reshape(self.shape), np.array(actions)))
        return tuple(symmetries)

    def _checked(self, positions: Iterable[Position]) -> list[Position]:
        game, listed = self.game, [*positions]
        for position in listed:
            if position.game is not game and position.game != game:
                name = position.game.name
                other = "on other boards" if name == game.name else f"of {name}"
                raise InputError(f"this is the encoding of {game.name}; the position is {other}")
            if position.awaits_roll:
                raise InputError("a position that awaits a roll has no observation or mask")
        return listed

    @abstractmethod
    def _encode(self, positions: Sequence[Any], seats: Sequence[int]) -> Observations:
        """Return each position as the seat beside it sees it."""

    @abstractmethod
    def _decode(self, planes: Mapping[str, Observations], seat: int) -> Position:
        """Return the position that these planes hold. The caller checks that they are valid."""

    @abstractmethod
    def _images(self, cells: Sequence[int]) -> tuple[list[int], list[int]]:
        """Given where a symmetry takes each cell, return where it takes each plane and action."""


class Symmetry:
    """One rotation or reflection. Each method takes one item, or an array of any number of them.

    An action has the same effect on an observation as its image has on the observation's image.
    """

    def __init__(self, feature_sources: Indexes, action_images: Indexes) -> None:
        self._feature_sources = feature_sources
        self._action_images = action_images
        self._action_sources = np.argsort(action_images)

    @cached_property
    def inverse(self) -> Symmetry:
        """The symmetry that undoes this one."""
        sources = self._feature_sources
        return Symmetry(np.argsort(sources, axis=None).reshape(sources.shape), self._action_sources)

    def observations(self, observations: ArrayLike) -> NDArray[Any]:
        array, sources = np.asarray(observations), self._feature_sources
        _require_last_axes("observations", array, sources.shape)
        return array.reshape(*array.shape[:-3], sources.size).take(sources, axis=-1)

    def masks(self, masks: ArrayLike) -> NDArray[Any]:
        """Transform masks, or anything else with a number for each action, such as a policy."""
        array = np.asarray(masks)
        _require_last_axes("masks", array, self._action_sources.shape)
        return array.take(self._action_sources, axis=-1)

    def actions(self, actions: ArrayLike) -> Indexes:
        array, count = np.asarray(actions), len(self._action_images)
        # NumPy would read a negative action from the end, and booleans as a selection.
        if array.dtype.kind not in "iu" or ((array < 0) | (array >= count)).any():
            raise InputError(f"actions are integers from 0 to {count - 1}")
        return self._action_images.take(array)


def _require_last_axes(name: str, array: NDArray[Any], shape: tuple[int, ...]) -> None:
    if array.shape[-len(shape) :] != shape:
        raise InputError(f"the shape of {name} must end in {shape}, and is {array.shape}")


def unpack_bits(numbers: Sequence[int], count: int) -> Observations:
    """Return a row for each number, with its lowest `count` bits from the lowest up."""
    size = -(-count // 8)
    data = b"".join([number.to_bytes(size, "little") for number in numbers])
    packed = np.frombuffer(data, np.uint8).reshape(len(numbers), size)
    return np.unpackbits(packed, axis=1, count=count, bitorder="little").view(np.int8)


def pack_bits(bits: ArrayLike) -> int:
    """Return the number whose bits, from the lowest up, say which of these values are not 0."""
    return int.from_bytes(np.packbits(np.asarray(bits) != 0, bitorder="little").tobytes(), "little")
