"""The printed OXO sheet: what each cell shows, and where lines can run.

A set of cells is an integer with one bit for each cell, in reading order.
"""

import re

from oxo_engine.errors import InputError, quote
from oxo_engine.game import Layout
from oxo_engine.oxo.notation import NUMBERS, notation_for

BOARD_WIDTH = 8
_DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
_CELL = re.compile(r"[OX]|[1-8]{1,8}[*r]?")


class Sheet:
    """One board, or four in a square. Lines never cross from one board to another."""

    def __init__(self, layout: Layout, letters: str) -> None:
        self.width = width = BOARD_WIDTH * (1 if len(letters) == 1 else 2)
        self.notation = notation_for(width)
        _check(layout, width)
        self.cells = [cell for row in layout for cell in row]
        self.all_cells = (1 << len(self.cells)) - 1
        self.x2_cells = self._cells_with("*")
        self.reroll_cells = self._cells_with("r")
        self.showing = {number: self._cells_with(number) for number in NUMBERS}
        """For each face of the number die, the cells that it fits."""
        self.showing["J"] = self.all_cells
        self.printed = self._cells_with("O") | self.notation.marks_on(self._cells_with("X"), "X")

        self.lines: dict[str, int] = {}
        """Maps the strike of each possible OXO, such as `a1-c1`, to the marks that it needs."""
        self.lines_through: list[list[str]] = [[] for _ in self.cells]
        self._middles_by_step = [self._add_lines(*direction) for direction in _DIRECTIONS]
        self.printed_lines = [
            name for name, marks in self.lines.items() if marks & self.printed == marks
        ]
        self.first_mark_cells = self._around_printed_oxo() if "A" in letters else self.all_cells

    def cells_of(self, marks: int) -> int:
        return (marks | marks >> self.notation.size) & self.all_cells

    def scoring_marks(self, placed: int) -> int:
        """Return the marks on free cells that would complete an OXO."""
        noughts, crosses = placed & self.all_cells, placed >> self.notation.size
        by_o = by_x = 0
        for step, middles in self._middles_by_step:
            o_before, o_after = noughts << step & middles, noughts >> step & middles
            by_x |= o_before & o_after
            by_o |= (o_before & crosses) << step | (o_after & crosses) >> step
        free = ~(noughts | crosses)
        return by_o & free | (by_x & free) << self.notation.size

    def rows_of(self, placed: int) -> tuple[str, ...]:
        size = self.notation.size
        marks = "".join(
            "O" if placed >> cell & 1 else "X" if placed >> size + cell & 1 else "."
            for cell in range(size)
        )
        return tuple(marks[start : start + self.width] for start in range(0, size, self.width))

    def _cells_with(self, character: str) -> int:
        return sum(1 << cell for cell, text in enumerate(self.cells) if character in text)

    def _add_lines(self, down: int, right: int) -> tuple[int, int]:
        """Record the lines in one direction. Return its step, and the lines' middle cells."""
        step, middles = down * self.width + right, 0
        edges = (0, BOARD_WIDTH - 1)
        for middle in range(len(self.cells)):
            row, column = divmod(middle, self.width)
            if (down and row % BOARD_WIDTH in edges) or (right and column % BOARD_WIDTH in edges):
                continue
            middles |= 1 << middle
            first, last = middle - step, middle + step
            name = self.notation.spell_line(first, last)
            self.lines[name] = 1 << first | 1 << last | self.notation.marks_on(1 << middle, "X")
            for cell in (first, middle, last):
                self.lines_through[cell].append(name)
        return step, middles

    def _around_printed_oxo(self) -> int:
        """Return where a first mark may go: by board A's printed OXO, or on another board."""
        board_a = [(row, column) for row in range(BOARD_WIDTH) for column in range(BOARD_WIDTH)]
        oxo = 0
        for name in self.printed_lines:
            oxo |= self.cells_of(self.lines[name])
        inside = [(row, column) for row, column in board_a if oxo >> row * self.width + column & 1]
        allowed = self.all_cells
        for row, column in board_a:
            if inside and all(max(abs(row - r), abs(column - c)) > 1 for r, c in inside):
                allowed ^= 1 << row * self.width + column
        return allowed


def _check(layout: Layout, width: int) -> None:
    if len(layout) != width:
        raise InputError(f"the layout has {len(layout)} rows, not {width}")
    for number, row in enumerate(layout, 1):
        if len(row) != width:
            raise InputError(f"row {number} has {len(row)} cells, not {width}")
        for column, cell in enumerate(row):
            if not _CELL.fullmatch(cell):
                raise InputError(
                    f"cell {chr(ord('a') + column)}{number} is {quote(cell)}; a cell is O, X, or "
                    "digits from 1 to 8 with an optional * (x2) or r (reroll)"
                )
