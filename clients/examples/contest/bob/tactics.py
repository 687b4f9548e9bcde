"""Choosing the move that leaves the opponent the fewest replies."""

from oxo_engine import Position


def choose(position: Position) -> str:
    return min(position.legal_moves(), key=lambda move: len(position.play(move).legal_moves()))
