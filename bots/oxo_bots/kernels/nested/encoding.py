"""Converts the engine's nested positions and moves to the form that the kernels use."""

from oxo_bots.kernels.nested.rules import ALL_NINE, ANY_BOARD, BOARD_SHIFT, State
from oxo_engine.nested.grid import PLACES
from oxo_engine.nested.position import NestedPosition

MOVE_CODES = {name: board << BOARD_SHIFT | cell for name, (board, cell, _, _) in PLACES.items()}


def encode_position(position: NestedPosition) -> State:
    state = State.zeroed()
    state.marks[:] = [
        [marks >> 9 * board & ALL_NINE for board in range(9)] for marks in position.marks
    ]
    state.won[:] = position.won
    state.closed = position.closed
    state.target = ANY_BOARD if position.target is None else position.target
    state.seat = position.seat
    state.won_boards_close = position.game.won_boards_close
    state.count_breaks_ties = position.game.count_breaks_ties
    return state
