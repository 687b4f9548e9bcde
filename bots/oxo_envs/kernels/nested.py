"""Steps and observes many nested games.

The rules hold a set of cells board by board, and an observation holds it row by row. A *band* is
three boards side by side, which are 27 consecutive cells of an observation.
"""

from typing import Annotated

import numba
import numpy as np

from oxo_bots.kernels.jit import entry_point, inlined
from oxo_bots.kernels.nested import rules
from oxo_bots.kernels.nested.encoding import encode_position
from oxo_bots.kernels.nested.rules import ALL_NINE, ANY_BOARD, State
from oxo_bots.kernels.structs import Array, dtype_of
from oxo_engine.nested.position import NestedPosition
from oxo_envs.encoding.base import Encoding, Observations
from oxo_envs.kernels.actions import Flags, Integers, Rewards, Words, reward

States = Annotated[Array, State]
Plane = tuple[int, int]
"""A bit for each cell in reading order: the first 64 cells, and then the other 17."""
Bytes = Annotated[Array, numba.int8[:, ::1]]
BytesByGame = Annotated[Array, numba.int8[:, :, ::1]]

_CELLS, _BAND_CELLS = 81, 27
_ROWS, _COLUMNS = np.divmod(np.arange(_CELLS), 9)
_BOARD_OF = _ROWS // 3 * 3 + _COLUMNS // 3
_CELL_OF = _ROWS % 3 * 3 + _COLUMNS % 3


@inlined
def _in_band(cells: int, place: int) -> int:
    """Move a board's cells to their bits in its band, where it has this place from the left."""
    return (cells & 0o7 | (cells & 0o70) << 6 | (cells & 0o700) << 12) << 3 * place


@inlined
def _join_bands(top: int, middle: int, bottom: int) -> Plane:
    return top | middle << _BAND_CELLS | bottom << 2 * _BAND_CELLS, bottom >> 64 - 2 * _BAND_CELLS


@inlined
def _band_of_boards(boards: int) -> int:
    """All the cells of a band's boards. The lowest three bits say which of its boards count."""
    return (boards & 1 | (boards & 2) << 2 | (boards & 4) << 4) * _in_band(ALL_NINE, 0)


@inlined
def _plane_of_boards(boards: int) -> Plane:
    top, middle, bottom = boards, boards >> 3, boards >> 6
    return _join_bands(_band_of_boards(top), _band_of_boards(middle), _band_of_boards(bottom))


@inlined
def _band_of_marks(state: State, seat: int, band: int) -> int:
    cells = 0
    for place in range(3):
        cells |= _in_band(state.marks[seat, 3 * band + place], place)
    return cells


@inlined
def _plane_of_marks(state: State, seat: int) -> Plane:
    top, middle = _band_of_marks(state, seat, 0), _band_of_marks(state, seat, 1)
    return _join_bands(top, middle, _band_of_marks(state, seat, 2))


@inlined
def _write(out: Bytes, number: int, plane: Plane) -> None:
    low, high = plane
    for cell in range(64):
        out[number, cell] = low >> cell & 1
    for cell in range(_CELLS - 64):
        out[number, 64 + cell] = high >> cell & 1


@entry_point
def observe(states: States, observations: BytesByGame, legal: Words, seats: Integers) -> None:
    """Write each game's observation, its legal actions as a bit set, and its mover."""
    for row in range(len(states)):
        state, out = states[row], observations[row]
        seat = seats[row] = state.seat & 1
        own, opponent = _plane_of_marks(state, seat), _plane_of_marks(state, seat ^ 1)
        playable = _plane_of_boards(rules.playable_boards(state))
        for word in range(2):
            legal[row, word] = playable[word] & ~(own[word] | opponent[word])
        targets = ALL_NINE if state.target == ANY_BOARD else 1 << state.target
        _write(out, 0, own)
        _write(out, 1, opponent)
        _write(out, 2, _plane_of_boards(state.won[seat]))
        _write(out, 3, _plane_of_boards(state.won[seat ^ 1]))
        _write(out, 4, _plane_of_boards(state.closed))
        _write(out, 5, _plane_of_boards(targets))
        _write(out, 6, _plane_of_boards(ALL_NINE))


@entry_point
def step(states: States, start: States, actions: Integers, rewards: Rewards, done: Flags) -> None:
    """Play a legal action in each game, and restart those that end."""
    for row in range(len(states)):
        state = states[row]
        rules.place(state, _BOARD_OF[actions[row]], _CELL_OF[actions[row]])
        if rules.is_over(state):
            reward(rewards, row, rules.final_result(state))
            done[row] = True
            states[row] = start[0]


class NestedGames:
    """The states of a batch of nested games."""

    def __init__(self, encoding: Encoding, size: int) -> None:
        start = encoding.game.start()
        assert isinstance(start, NestedPosition)
        self._shape = encoding.shape
        self._start = np.array([encode_position(start)], dtype_of(State))
        self._states = self._start.repeat(size)

    def step(self, actions: Array, rewards: Array, done: Array) -> None:
        step(self._states, self._start, actions, rewards, done)

    def observe(self, rows: slice, legal: Array, seats: Array) -> Observations:
        states = self._states[rows]
        observations = np.empty((len(states), *self._shape), np.int8)
        observe(states, observations.reshape(len(states), -1, _CELLS), legal, seats)
        return observations
