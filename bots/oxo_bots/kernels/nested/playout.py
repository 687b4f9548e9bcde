"""Playouts for the nested games. They are random, but never miss a move that wins the game."""

import numpy as np

from oxo_bots.kernels.intrinsics import clone, count_bits
from oxo_bots.kernels.jit import entry_point, inlined
from oxo_bots.kernels.moves import NO_MOVE, WIN, for_seat
from oxo_bots.kernels.nested.rules import (
    ALL_NINE,
    ANY_BOARD,
    CELL_MASK,
    State,
    board_winning_cells,
    final_result,
    free_cells,
    game_winning_boards,
    place,
    winning_move,
)
from oxo_bots.kernels.rng import Rng, random_below

# `_NTH_CELL[cells, n]` is the nth cell of a set. Rows are padded to 16, which is quick to index.
_NTH_CELL = np.array(
    [
        ([cell for cell in range(9) if cells >> cell & 1] + [0] * 16)[:16]
        for cells in range(ALL_NINE + 1)
    ],
    np.uint8,
)


@inlined
def _move_count_in(state: State, board: int) -> int:
    return 0 if state.closed >> board & 1 else count_bits(free_cells(state, board))


@inlined
def _random_board(state: State, rng: Rng) -> int:
    """Draw an open board, weighted by its free cells, so that every move is equally likely."""
    move_count = 0
    for board in range(9):
        move_count += _move_count_in(state, board)
    index = random_below(rng, move_count)
    chosen = 0
    for board in range(8):
        index -= _move_count_in(state, board)
        chosen += index >= 0
    return chosen


@entry_point
def play_out(start: State, shared_rng: Rng) -> float:
    """Play an unfinished game to its end, and return the result for seat 0."""
    # We work on copies on the stack, because the compiler can keep those in registers.
    state, rng = clone(start), clone(shared_rng)
    # We take the next board from the cell, and not from `state.target`. That lets the processor
    # start on the next move before it knows which boards this move has closed.
    board = state.target & CELL_MASK
    while state.closed != ALL_NINE:
        if (state.closed | 1 << ANY_BOARD) >> board & 1:
            if winning_move(state) != NO_MOVE:
                break
            board = _random_board(state, rng) & CELL_MASK
        elif (game_winning_boards(state) >> board & 1) * board_winning_cells(state, board):
            break
        cells = free_cells(state, board)
        cell = _NTH_CELL[cells, np.uint64(random_below(rng, count_bits(cells)))]
        place(state, board, cell)
        board = cell & CELL_MASK
    shared_rng.state = rng.state
    return final_result(state) if state.closed == ALL_NINE else for_seat(state.seat, WIN)
