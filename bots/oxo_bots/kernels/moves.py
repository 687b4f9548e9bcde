"""What the rules of every game hand to a search: lists of moves, and results."""

from typing import Annotated

import numpy as np

from oxo_bots.kernels.jit import inlined
from oxo_bots.kernels.structs import Array, Int64, Struct

MAX_MOVES = 1040  # Either symbol on 256 cells, as a plain mark or a pick, and a few more.
NO_MOVE = -1

# A result is the share of the point that goes to seat 0, unless it says for whom.
LOSS, DRAW, WIN = 0.0, 0.5, 1.0


class MoveList(Struct):
    count: Int64
    codes: Annotated[Array, (np.int16, MAX_MOVES)]


@inlined
def add_move(moves: MoveList, move: int) -> None:
    moves.codes[moves.count] = move
    moves.count += 1


@inlined
def for_seat(seat: int, result: float) -> float:
    """Turns seat 0's result into this seat's, and back."""
    return seat + (1 - 2 * seat) * result


@inlined
def result_of_lead(lead: int) -> float:
    return WIN if lead > 0 else LOSS if lead < 0 else DRAW
