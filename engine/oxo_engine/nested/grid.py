"""The geometry of nine boards in a tenth.

Boards, and the cells within one, count 0 to 8 in reading order. A set of either is a 9-bit mask.
"""

from itertools import product
from operator import itemgetter

FULL = 0b111_111_111
CENTRE = 4
SYMBOLS = "xo"

LINES = (0o007, 0o070, 0o700, 0o111, 0o222, 0o444, 0o421, 0o124)
HAS_LINE = tuple(any(mask & line == line for line in LINES) for mask in range(FULL + 1))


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


# A server with many games spends more on cache misses than on arithmetic. So the tables below are
# small, and every game shares one string for each cell's name.
NAMES = {name: name for name in PLACES}
"""Maps a cell's name to the shared string that equals it."""


def _names_by_set(board: int) -> tuple[tuple[str, ...], ...]:
    by_set: list[tuple[str, ...]] = [()]
    for cell in range(9):
        name = NAMES[cell_name(board, cell)]
        by_set += [(*names, name) for names in by_set]
    return tuple(by_set)


CELL_NAMES = tuple(map(_names_by_set, range(9)))
"""The names of a set of cells, by board and then by set."""

_OWNERS_OF_THREE = tuple(
    "".join("x" if by_x >> b & 1 else "o" if by_o >> b & 1 else "." for b in range(3))
    for by_x in range(8)
    for by_o in range(8)
)
"""The owners of a row of boards. The index has two octal digits: X's boards, and then O's."""


def spell_owners(won: tuple[int, int]) -> str:
    by_x, by_o = won
    return (
        f"{_OWNERS_OF_THREE[by_x << 3 & 0o70 | by_o & 7]}"
        f"{_OWNERS_OF_THREE[by_x & 0o70 | by_o >> 3 & 7]}"
        f"{_OWNERS_OF_THREE[by_x >> 3 & 0o70 | by_o >> 6]}"
    )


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
