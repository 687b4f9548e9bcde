"""The geometry of nine boards in a tenth.

Boards, and the cells within one, count 0 to 8 in reading order. A set of either is a 9-bit mask.
"""

from functools import cache
from itertools import product
from operator import itemgetter

FULL = 0b111_111_111
CENTRE = 4
SYMBOLS = "xo"

_LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)
HAS_LINE = tuple(any(mask & line == line for line in _LINES) for mask in range(FULL + 1))


def row_and_column(board: int, cell: int) -> tuple[int, int]:
    return board // 3 * 3 + cell // 3, board % 3 * 3 + cell % 3


def cell_name(board: int, cell: int) -> str:
    row, column = row_and_column(board, cell)
    return f"{'abcdefghi'[column]}{row + 1}"


PLACES = {
    cell_name(board, cell): (board, cell, *row_and_column(board, cell))
    for board in range(9)
    for cell in range(9)
}
"""Maps a cell's name to its board, its index in that board, its row and its column."""


@cache
def cell_names(board: int, cells: int) -> tuple[str, ...]:
    return tuple(cell_name(board, cell) for cell in range(9) if cells >> cell & 1)


@cache
def spell_owners(won: tuple[int, int]) -> str:
    return "".join("x" if won[0] >> b & 1 else "o" if won[1] >> b & 1 else "." for b in range(9))


def _mirrored(width: int, start: int, flips: tuple[bool, ...]) -> list[int]:
    """Return the indexes of a square's cells, counted from `start`, in their order after flips."""
    upside_down, backwards, transposed = flips
    rows, columns = (range(width)[:: -1 if flip else 1] for flip in (upside_down, backwards))
    down, across = (1, width) if transposed else (width, 1)
    return [start + row * down + column * across for row in rows for column in columns]


SYMMETRIES = tuple(
    itemgetter(*_mirrored(9, 0, flips), *_mirrored(3, 81, flips), *_mirrored(3, 90, flips))
    for flips in product((False, True), repeat=3)
)
"""The eight rotations and reflections.

Each reorders a string of 99 characters: the 81 cells, the nine boards' owners, and nine that show
which board is to be played in.
"""
