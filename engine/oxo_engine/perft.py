"""Counting move sequences, to compare one implementation of the rules with another."""

from oxo_engine.errors import InputError
from oxo_engine.game import Position

MAX_DEPTH = 81  # A whole nested game. From the start, anything past ten already takes days.


def perft(position: Position, depth: int) -> int:
    """Count the sequences of exactly `depth` moves from a position, as chess engines do.

    Each distinct roll counts as one move. A depth outside 0 to 81 raises an InputError.
    """
    if not 0 <= depth <= MAX_DEPTH:
        raise InputError(f"the depth must be from 0 to {MAX_DEPTH}")
    if depth == 0:
        return 1
    moves = position.legal_moves()
    if depth == 1:
        return len(moves)
    return sum(perft(position.play(move), depth - 1) for move in moves)
