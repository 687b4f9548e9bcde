"""The rules of the nested games, on bitboards.

The boards, and the cells of a board, are numbered 0 to 8 in reading order. A set of either is a
9-bit mask. A move is `board << 4 | cell`.
"""

from typing import Annotated

import numpy as np

from oxo_bots.kernels.intrinsics import count_bits, lowest_bit
from oxo_bots.kernels.jit import entry_point, inlined
from oxo_bots.kernels.moves import LOSS, NO_MOVE, WIN, MoveList, add_move, result_of_lead
from oxo_bots.kernels.structs import Array, Byte, Flag, Struct

ALL_NINE = 0b111_111_111
ANY_BOARD = 9
BOARD_SHIFT = 4
CELL_MASK = (1 << BOARD_SHIFT) - 1

_MASKS = np.arange(ALL_NINE + 1)
LINES = (0o700, 0o070, 0o007, 0o444, 0o222, 0o111, 0o421, 0o124)
_HAS_LINE = np.any([_MASKS & line == line for line in LINES], axis=0).astype(np.uint8)
# `COMPLETIONS[places]` is the set of places that would give these places three in a line.
COMPLETIONS: Array = np.bitwise_or.reduce(
    [_HAS_LINE[_MASKS | 1 << place].astype(np.uint16) << place for place in range(9)],
)


class State(Struct):
    """A nested position, with the rules of its variant.

    Training samples store this struct, so its fields must keep their names and types.
    """

    marks: Annotated[Array, (np.uint16, (2, 9))]
    won: Annotated[Array, (np.uint16, 2)]
    closed: Annotated[int, np.uint16]
    target: Byte
    seat: Byte
    won_boards_close: Flag
    count_breaks_ties: Flag


@inlined
def free_cells(state: State, board: int) -> int:
    return int(ALL_NINE ^ (state.marks[0, board] | state.marks[1, board]))


@inlined
def playable_boards(state: State) -> int:
    return ALL_NINE ^ state.closed if state.target == ANY_BOARD else 1 << state.target


@entry_point
def is_over(state: State) -> bool:
    return bool(_HAS_LINE[state.won[0]] | _HAS_LINE[state.won[1]]) or state.closed == ALL_NINE


@entry_point
def final_result(state: State) -> float:
    if _HAS_LINE[state.won[0]]:
        return WIN
    if _HAS_LINE[state.won[1]]:
        return LOSS
    lead = count_bits(state.won[0]) - count_bits(state.won[1])
    return result_of_lead(lead if state.count_breaks_ties else 0)


@entry_point
def legal_moves(state: State, moves: MoveList) -> None:
    """Fill `moves` with the legal moves of a game that is not over."""
    moves.count = 0
    boards = playable_boards(state)
    while boards:
        board = lowest_bit(boards)
        boards &= boards - 1
        cells = free_cells(state, board)
        while cells:
            add_move(moves, board << BOARD_SHIFT | lowest_bit(cells))
            cells &= cells - 1


@inlined
def game_winning_boards(state: State) -> int:
    """The boards that nobody holds, and that would give the mover three in a line."""
    return int(COMPLETIONS[state.won[state.seat]] & ~(state.won[0] | state.won[1]))


@inlined
def board_winning_cells(state: State, board: int) -> int:
    """The free cells that would give the mover a line on this board."""
    return int(COMPLETIONS[state.marks[state.seat, board]] & free_cells(state, board))


@entry_point
def winning_move(state: State) -> int:
    """A move that makes three boards in a line, or NO_MOVE."""
    boards = game_winning_boards(state) & playable_boards(state)
    while boards:
        board = lowest_bit(boards)
        boards &= boards - 1
        cells = board_winning_cells(state, board)
        if cells:
            return board << BOARD_SHIFT | lowest_bit(cells)
    return NO_MOVE


@inlined
def place(state: State, board: int, cell: int) -> None:
    # This has no branches, because the processor could not predict them in a random playout.
    seat = state.seat
    state.marks[seat, board] |= 1 << cell
    taken = _HAS_LINE[state.marks[seat, board]] << board & ~state.won[seat ^ 1]
    state.won[seat] |= taken
    filled = (free_cells(state, board) == 0) << board
    state.closed |= filled | taken * state.won_boards_close
    state.target = ANY_BOARD if state.closed >> cell & 1 else cell
    state.seat = seat ^ 1


@entry_point
def play(state: State, move: int) -> None:
    place(state, move >> BOARD_SHIFT & CELL_MASK, move & CELL_MASK)
