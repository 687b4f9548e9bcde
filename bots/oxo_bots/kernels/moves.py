"""What the rules of every game give to a search: lists of moves, and results."""

from typing import Annotated

import numpy as np

from oxo_bots.kernels.jit import inlined
from oxo_bots.kernels.structs import Array, Int64, Struct

MAX_MOVES = 1040  # This allows both symbols on 256 cells, as a mark or a pick, and a few more.
NO_MOVE = -1

# A result is the share of the point that goes to seat 0, unless another seat is named.
LOSS, DRAW, WIN = 0.0, 0.5, 1.0


class MoveList(Struct):
    """A list of move codes, of which the first `count` are in use."""

    count: Int64
    codes: Annotated[Array, (np.int16, MAX_MOVES)]


@inlined
def add_move(moves: MoveList, move: int) -> None:
    moves.codes[moves.count] = move
    moves.count += 1


@inlined
def for_seat(seat: int, result: float) -> float:
    """Convert seat 0's result into this seat's. The same call converts it back."""
    return seat + (1 - 2 * seat) * result


@inlined
def result_of_lead(lead: int) -> float:
    return WIN if lead > 0 else LOSS if lead < 0 else DRAW
