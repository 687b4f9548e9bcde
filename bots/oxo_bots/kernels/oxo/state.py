"""An OXO sheet, position and move, as the kernels hold them.

A sheet is one board or four, and a set of one board's cells is a signed 64-bit word in reading
order. A move is `kind | detail`; a mark's detail is `symbol << 8 | board << 6 | cell`.
"""

from typing import Annotated

import numpy as np

from oxo_bots.kernels.jit import inlined
from oxo_bots.kernels.structs import Array, Flag, Int8, Int64, Struct

MAX_BOARDS = 4
NOUGHT, CROSS, ANY_SYMBOL = range(3)
ANY_NUMBER = 8
"""This is the number die's joker, J. The faces 1 to 8 are coded as 0 to 7."""
NONE = -1

START, ROLLING, ROLLED, PLACED, OVER = range(5)

SYMBOL_SHIFT, BOARD_SHIFT, _KIND_SHIFT = 8, 6, 10
DETAIL_MASK = (1 << _KIND_SHIFT) - 1
MARK, PICK, ROLL, END, REROLL, CHANGE_SYMBOL, CHANGE_NUMBER, BOTH_DICE, NUMBER_DIE = (
    kind << _KIND_SHIFT for kind in range(9)
)
"""These are the kinds of move.

A change's detail is the new face, and a roll's is `symbol << 8 | number`.
"""
NUMBER_MASK = (1 << SYMBOL_SHIFT) - 1

Cells = Annotated[Array, (np.int64, MAX_BOARDS)]
Marks = Annotated[Array, (np.int64, (2, MAX_BOARDS))]
"""A set of cells for each symbol."""
BySeat = Annotated[Array, (np.int16, 2)]


class Sheet(Struct):
    """What is printed on the boards, and the points that win. It never changes during a game."""

    boards: Int64
    target: Int64
    showing: Annotated[Array, (np.int64, (ANY_NUMBER + 1, MAX_BOARDS))]
    """For each face of the number die, the cells that it fits."""
    x2_cells: Cells
    reroll_cells: Cells
    first_mark_cells: Cells


class State(Struct):
    """The engine's `OxoPosition`, for players who strike every OXO as soon as they may."""

    placed: Marks
    scoring: Marks
    claims: Marks
    forgotten: Marks
    points: BySeat
    picks: BySeat
    changes: BySeat
    rerolls: BySeat
    unstruck: Annotated[int, np.int16]
    """The number of lines left from earlier turns. The next turn starts by striking them."""
    seat: Int8
    phase: Int8
    symbol: Int8
    number: Int8
    chain: Int8
    x2: Int8
    x2_symbol: Int8
    first_turns: Int8
    idle_turns: Int8
    marked: Flag
    blue_played: Flag
    brown_played: Flag
    may_roll_number: Flag
    may_roll_again: Flag


@inlined
def join_mark(symbol: int, board: int, cell: int) -> int:
    return symbol << SYMBOL_SHIFT | board << BOARD_SHIFT | cell


@inlined
def split_mark(move: int) -> tuple[int, int, int]:
    """Return a mark's symbol, its board, and its cell as a one-bit set."""
    return move >> SYMBOL_SHIFT & 1, move >> BOARD_SHIFT & MAX_BOARDS - 1, 1 << (move & 63)
