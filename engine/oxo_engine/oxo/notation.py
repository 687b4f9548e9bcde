"""Naming the cells, marks and moves of a square sheet.

Cells count in reading order. A *mark set* is an integer with bit `cell` for an O on that cell and
bit `size + cell` for an X, so one `&` compares both symbols at once.
"""

import re
from functools import cache, lru_cache
from typing import Literal

import msgspec

from oxo_engine.errors import UnreadableMoveError, quote

SYMBOLS = "OX"
NUMBERS = "12345678"
_MAX_MOVE_CHARS = 32  # This leaves room for spaces, and keeps huge strings out of the cache.

_BARE_MOVES: tuple[Literal["roll", "end", "reroll"], ...] = ("roll", "end", "reroll")
_MARK = re.compile(r"(pick:)?([ox])@([a-z][0-9]+)")
_STRIKE = re.compile(r"([a-z][0-9]+)-([a-z][0-9]+)")
_CHANGE = re.compile(r"change:([1-8ox])")
_DICE = re.compile(r"=([oxj]?[1-8j])")


class Move(msgspec.Struct, frozen=True):
    """A move that has been parsed, but not checked against any position."""

    kind: Literal["mark", "pick", "strike", "roll", "end", "change", "reroll", "dice"]
    text: str
    """The standard spelling."""
    face: str = ""
    """A mark's symbol, the face that a die is turned to, or what was rolled."""
    cell: int = 0
    mark: int = 0
    """For a mark or a pick, the mark set that holds only that mark."""


class Notation:
    """Converts between text and cells, mark sets or moves, for a sheet of one width."""

    def __init__(self, width: int) -> None:
        self.width = width
        self.size = width * width
        self.cell_names = [
            f"{chr(ord('a') + cell % width)}{cell // width + 1}" for cell in range(self.size)
        ]
        self._cells = {name: cell for cell, name in enumerate(self.cell_names)}

    def marks_on(self, cells: int, symbol: str) -> int:
        """Return the mark set of a symbol on these cells. `J` stands for both symbols."""
        if symbol == "O":
            return cells
        return cells << self.size if symbol == "X" else cells << self.size | cells

    def spell_marks(self, marks: int, prefix: str = "") -> list[str]:
        moves: list[str] = []
        if marks:
            for index, byte in enumerate(marks.to_bytes(self.size // 4, "little")):
                if byte:
                    moves += _spell_byte(self.width, prefix, index, byte)
        return moves

    def spell_line(self, one_end: int, other_end: int) -> str:
        first, last = sorted((one_end, other_end))
        return f"{self.cell_names[first]}-{self.cell_names[last]}"

    def read_move(self, text: str) -> Move:
        move = _read_move(self.width, text) if len(text) <= _MAX_MOVE_CHARS else None
        if move is None:
            raise UnreadableMoveError(
                f"{quote(text)} is not a move; moves look like roll, O@c3, a1-c1, pick:X@f7, "
                "change:4, reroll and end"
            )
        return move

    def read_cell(self, name: str) -> int:
        if name not in self._cells:
            raise UnreadableMoveError(f"{name} is off the board, a1 to {self.cell_names[-1]}")
        return self._cells[name]


@cache
def notation_for(width: int) -> Notation:
    return Notation(width)


@cache
def _spell_byte(width: int, prefix: str, index: int, byte: int) -> tuple[str, ...]:
    """Spell eight bits of a mark set. It is cached since each `go` can list 500 picks."""
    notation = notation_for(width)
    marks = (divmod(8 * index + bit, notation.size) for bit in range(8) if byte >> bit & 1)
    return tuple(f"{prefix}{SYMBOLS[symbol]}@{notation.cell_names[cell]}" for symbol, cell in marks)


@lru_cache(maxsize=4096)
def _read_move(width: int, text: str) -> Move | None:
    notation = notation_for(width)
    word = text.strip().lower()
    for bare in _BARE_MOVES:
        if word == bare:
            return Move(bare, bare)
    if found := _MARK.fullmatch(word):
        symbol, cell = found[2].upper(), notation.read_cell(found[3])
        spelt = f"{found[1] or ''}{symbol}@{found[3]}"
        kind: Literal["pick", "mark"] = "pick" if found[1] else "mark"
        return Move(kind, spelt, symbol, cell, notation.marks_on(1 << cell, symbol))
    if found := _STRIKE.fullmatch(word):
        return Move("strike", notation.spell_line(*map(notation.read_cell, found.groups())))
    if found := _CHANGE.fullmatch(word):
        return Move("change", f"change:{found[1].upper()}", found[1].upper())
    if found := _DICE.fullmatch(word):
        return Move("dice", word.upper(), found[1].upper())
    return None
