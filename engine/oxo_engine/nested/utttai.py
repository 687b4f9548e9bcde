"""The 93-digit positions of uttt.ai.

The digits are the 81 cells board by board, the nine boards' results, the side to move, the board to
play in (0 to 8, or 9 for any) and the game's result. 1 is X, 2 is O, 3 is a draw and 0 is none.
"""

import re

from oxo_engine.errors import InputError
from oxo_engine.nested.game import NestedGame
from oxo_engine.nested.grid import FULL, PLACES
from oxo_engine.nested.position import NestedPosition

LENGTH = 93

# A state stands alone, in a link to the site, or at the start of a line of its data sets.
_STATE = re.compile(r"(?:\S*\?state=)?([0-9]{40,})|evaluatedstate\{([0-9]+)[\s}].*", re.IGNORECASE)
_ALLOWED = ("012",) * 81 + ("0123",) * 9 + ("12", "0123456789", "0123")
_SYMBOLS = str.maketrans("0123", ".xo.")


def find_state(text: str) -> str | None:
    """Return the digits of a text that looks like a position, however many there are."""
    found = _STATE.fullmatch(text)
    return None if found is None else found[1] or found[2]


def read_state(digits: str, game: NestedGame) -> NestedPosition:
    if len(digits) != LENGTH:
        raise InputError(f"a position of uttt.ai has {LENGTH} digits, not {len(digits)}")
    for number, (digit, allowed) in enumerate(zip(digits, _ALLOWED, strict=True), 1):
        if digit not in allowed:
            raise InputError(
                f"bad position: digit {number} must be from {allowed[0]} to {allowed[-1]},"
                f" not {digit}"
            )
    symbols = digits.translate(_SYMBOLS)
    rows = [["."] * 9 for _ in range(9)]
    for board, cell, row, column in PLACES.values():
        rows[row][column] = symbols[9 * board + cell]
    target = "-" if digits[91] == "9" else int(digits[91]) + 1
    position = game.read_fen(
        f"{'/'.join(map(''.join, rows))} {symbols[81:90]} {symbols[90]} {target}"
    )
    # Our position has no field for drawn boards or the result, so they are checked here.
    for number, (digit, due) in enumerate(zip(digits, write_state(position), strict=True), 1):
        if digit != due:
            raise InputError(f"bad position: its marks make digit {number} a {due}, not a {digit}")
    return position


def write_state(position: NestedPosition) -> str:
    by_x, by_o = position.marks
    cells = [(by_x >> index & 1) + 2 * (by_o >> index & 1) for index in range(81)]
    boards = [
        (position.won[0] >> board & 1) + 2 * (position.won[1] >> board & 1)
        or 3 * ((by_x | by_o) >> 9 * board & FULL == FULL)
        for board in range(9)
    ]
    target = 9 if position.target is None else position.target
    return "".join(map(str, [*cells, *boards, position.seat + 1, target, _result(position)]))


def _result(position: NestedPosition) -> int:
    if (outcome := position.outcome) is None:
        return 0
    # uttt.ai never counts boards, and refuses a position that is won without a line.
    return 3 if outcome.winner is None or outcome.reason != "line" else outcome.winner + 1
