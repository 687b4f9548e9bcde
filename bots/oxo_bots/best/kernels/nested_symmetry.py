"""The eight rotations and reflections of a nested game. The first is the identity."""

import numpy as np

from oxo_bots.kernels.jit import entry_point
from oxo_bots.kernels.nested.rules import ALL_NINE, ANY_BOARD, State

_GRID = np.arange(9).reshape(3, 3)
SYMMETRIES = np.array(
    [[*np.rot90(grid, turns).flat, ANY_BOARD] for grid in (_GRID, _GRID.T) for turns in range(4)]
)
"""`SYMMETRIES[symmetry, place]` is where a symmetry moves a board, or a cell within a board."""
_MEMBERS = np.arange(ALL_NINE + 1)[:, None] >> np.arange(9) & 1
TRANSFORMED_SETS = np.array([_MEMBERS @ (1 << places[:9]) for places in SYMMETRIES], np.uint16)


@entry_point
def apply_symmetry(state: State, symmetry: int, transformed: State) -> None:
    for seat in range(2):
        transformed.won[seat] = TRANSFORMED_SETS[symmetry, state.won[seat]]
        for board in range(9):
            marks = TRANSFORMED_SETS[symmetry, state.marks[seat, board]]
            transformed.marks[seat, SYMMETRIES[symmetry, board]] = marks
    transformed.closed = TRANSFORMED_SETS[symmetry, state.closed]
    transformed.target = SYMMETRIES[symmetry, state.target]
    transformed.seat = state.seat
    transformed.won_boards_close = state.won_boards_close
    transformed.count_breaks_ties = state.count_breaks_ties
