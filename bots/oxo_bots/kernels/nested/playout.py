"""Playing a nested game out: at random, except that a move which wins the game is never missed."""

import numpy as np

from oxo_bots.kernels.intrinsics import clone, count_bits
from oxo_bots.kernels.jit import entry, inlined
from oxo_bots.kernels.moves import NO_MOVE, WIN, for_seat
from oxo_bots.kernels.nested.rules import (
    ALL_NINE,
    ANY_BOARD,
    CELL_MASK,
    State,
    final_result,
    free_cells,
    line_boards,
    place,
    taking_cells,
    winning_move,
)
from oxo_bots.kernels.rng import Rng, random_below

# Each set's members in order, then padding to a row length that is quick to index.
_NTH_CELL = np.array(
    [
        ([cell for cell in range(9) if cells >> cell & 1] + [0] * 16)[:16]
        for cells in range(ALL_NINE + 1)
    ],
    np.uint8,
)


@inlined
def _room_in(state: State, board: int) -> int:
    return 0 if state.closed >> board & 1 else count_bits(free_cells(state, board))


@inlined
def _random_board(state: State, rng: Rng) -> int:
    """An open board, weighted by its free cells, so that every move is as likely."""
    room = 0
    for board in range(9):
        room += _room_in(state, board)
    ticket = random_below(rng, room)
    chosen = 0
    for board in range(8):
        ticket -= _room_in(state, board)
        chosen += ticket >= 0
    return chosen


@entry
def play_out(start: State, shared_rng: Rng) -> float:
    """The result of one continuation of a game that is not over."""
    # Copies on the stack can live in registers.
    state, rng = clone(start), clone(shared_rng)
    # Following the cell, and not `state.target`, lets the processor start on the next move
    # before it knows which boards this one has closed.
    board = state.target & CELL_MASK
    while state.closed != ALL_NINE:
        if (state.closed | 1 << ANY_BOARD) >> board & 1:
            if winning_move(state) != NO_MOVE:
                break
            board = _random_board(state, rng) & CELL_MASK
        elif (line_boards(state) >> board & 1) * taking_cells(state, board):
            break
        cells = free_cells(state, board)
        cell = _NTH_CELL[cells, np.uint64(random_below(rng, count_bits(cells)))]
        place(state, board, cell)
        board = cell & CELL_MASK
    shared_rng.state = rng.state
    return final_result(state) if state.closed == ALL_NINE else for_seat(state.seat, WIN)
