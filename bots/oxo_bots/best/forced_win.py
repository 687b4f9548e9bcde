"""X's forced win in OXOmium, after Bertholon and others (arXiv 2006.02353).

X takes the centre of every board that it is sent to, so that O has to fill the centre board. O's
last move there names a board, and from then on X sends O only to that one and its opposite.
"""

from collections.abc import Sequence

from oxo_engine import Position
from oxo_engine.nested.grid import CENTRE, PLACES, cell_name

_CENTRE_FILLED = 16  # O has filled the centre board after this many plies.
_CELLS = 9
_NAMES = [[cell_name(board, cell) for cell in range(_CELLS)] for board in range(_CELLS)]


def is_forced_win(position: Position, moves: Sequence[str]) -> bool:
    """Whether these moves led to the position, and all of X's followed the strategy."""
    if position.game.name != "oxomium":
        return False
    taken = {
        name for name, (_, _, row, column) in PLACES.items() if position.rows[row][column] != "."
    }
    by_strategy = (moves[ply] == _next_move(moves[:ply]) for ply in range(0, len(moves), 2))
    return set(moves) == taken and all(by_strategy)


def forced_win_move(position: Position, moves: Sequence[str]) -> str | None:
    """X's next move by the strategy, or None if the strategy does not apply."""
    return _next_move(moves) if position.seat == 0 and is_forced_win(position, moves) else None


def _next_move(moves: Sequence[str]) -> str:
    sent_to = PLACES[moves[-1]][1] if moves else CENTRE
    if len(moves) < _CENTRE_FILLED:
        return _NAMES[sent_to][CENTRE]
    named = PLACES[moves[_CENTRE_FILLED - 1]][1]
    opposite = _CELLS - 1 - named
    is_full = set(moves).issuperset(_NAMES[sent_to])
    board = opposite if is_full else sent_to
    return _NAMES[board][opposite if _NAMES[board][named] in moves else named]
