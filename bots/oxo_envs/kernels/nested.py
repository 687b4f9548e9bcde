"""Steps and observes many nested games.

The rules hold a set of cells board by board, and an observation holds it row by row. A *band* is
three boards side by side, which are 27 consecutive cells of an observation.
"""

from typing import Annotated

import numpy as np

from oxo_bots.kernels.jit import entry_point, inlined
from oxo_bots.kernels.nested import rules
from oxo_bots.kernels.nested.encoding import encode_position
from oxo_bots.kernels.nested.rules import ALL_NINE, ANY_BOARD, State
from oxo_bots.kernels.structs import Array, dtype_of
from oxo_engine.nested.position import NestedPosition
from oxo_envs.encoding.base import Encoding, Observations
from oxo_envs.kernels.actions import (
    Flags,
    Integers,
    Rewards,
    Words,
    add_bits,
    clear_row,
    reward,
)

States = Annotated[Array, State]

_CELLS, _BAND_CELLS = 81, 27
_ROWS, _COLUMNS = np.divmod(np.arange(_CELLS), 9)
_BOARD_OF = _ROWS // 3 * 3 + _COLUMNS // 3
_CELL_OF = _ROWS % 3 * 3 + _COLUMNS % 3


@inlined
def _in_band(cells: int, place: int) -> int:
    """Move a board's cells to their bits in its band, where it has this place from the left."""
    return (cells & 0o7 | (cells & 0o70) << 6 | (cells & 0o700) << 12) << 3 * place


@inlined
def _band_of_boards(boards: int, band: int) -> int:
    """All the cells of those of these boards that are in this band."""
    three = boards >> 3 * band
    return (three & 1 | (three & 2) << 2 | (three & 4) << 4) * _in_band(ALL_NINE, 0)


@inlined
def _band_of_marks(state: State, seat: int, band: int) -> int:
    cells = 0
    for place in range(3):
        cells |= _in_band(state.marks[seat, 3 * band + place], place)
    return cells


@entry_point
def observe(states: States, planes: Words, legal: Words, seats: Integers) -> None:
    """Write each game's observation and legal actions as bit sets, and its mover."""
    for row in range(len(states)):
        state = states[row]
        seat = seats[row] = state.seat
        targets = ALL_NINE if state.target == ANY_BOARD else 1 << state.target
        clear_row(planes, row)
        clear_row(legal, row)
        for band in range(3):
            own, opponent = _band_of_marks(state, seat, band), _band_of_marks(state, seat ^ 1, band)
            start = band * _BAND_CELLS
            playable = _band_of_boards(rules.playable_boards(state), band)
            add_bits(legal, row, start, playable & ~(own | opponent))
            for cells in (
                own,
                opponent,
                _band_of_boards(state.won[seat], band),
                _band_of_boards(state.won[seat ^ 1], band),
                _band_of_boards(state.closed, band),
                _band_of_boards(targets, band),
                _band_of_boards(ALL_NINE, band),
            ):
                add_bits(planes, row, start, cells)
                start += _CELLS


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
        states, bits = self._states[rows], self._shape[0] * _CELLS
        planes = np.empty((len(states), bits // 64 + 2), np.int64)
        observe(states, planes, legal, seats)
        unpacked = np.unpackbits(planes.view(np.uint8), axis=1, count=bits, bitorder="little")
        return unpacked.view(np.int8).reshape(len(states), *self._shape)
