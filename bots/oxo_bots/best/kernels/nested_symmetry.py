"""The eight ways to turn and mirror a nested game. The first leaves it as it is."""

import numpy as np

from oxo_bots.kernels.jit import entry
from oxo_bots.kernels.nested.rules import ALL_NINE, ANY_BOARD, State

_GRID = np.arange(9).reshape(3, 3)
SYMMETRIES = np.array(
    [[*np.rot90(grid, turns).flat, ANY_BOARD] for grid in (_GRID, _GRID.T) for turns in range(4)]
)
"""Where each takes a board, or a cell within one."""
_MEMBERS = np.arange(ALL_NINE + 1)[:, None] >> np.arange(9) & 1
_TURNED_SETS = np.array([_MEMBERS @ (1 << places[:9]) for places in SYMMETRIES], np.uint16)


@entry
def turn(state: State, symmetry: int, turned: State) -> None:
    for seat in range(2):
        turned.won[seat] = _TURNED_SETS[symmetry, state.won[seat]]
        for board in range(9):
            marks = _TURNED_SETS[symmetry, state.marks[seat, board]]
            turned.marks[seat, SYMMETRIES[symmetry, board]] = marks
    turned.closed = _TURNED_SETS[symmetry, state.closed]
    turned.target = SYMMETRIES[symmetry, state.target]
    turned.seat = state.seat
    turned.won_boards_close = state.won_boards_close
    turned.count_breaks_ties = state.count_breaks_ties
