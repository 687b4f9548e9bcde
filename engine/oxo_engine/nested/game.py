"""The variants of the nested game, and reading their moves and positions."""

import re

from oxo_engine.errors import InputError, UnreadableMoveError, quote
from oxo_engine.game import Game
from oxo_engine.nested.grid import CENTRE, FULL, HAS_LINE, NAMES, PLACES, SYMBOLS
from oxo_engine.nested.position import NestedPosition

_FIELDS = (
    (re.compile(r"[xo.]{9}(/[xo.]{9}){8}"), "nine rows of nine cells (x, o or .), joined by /"),
    (re.compile(r"[xo.]{9}"), "the nine boards' owners (x, o or .)"),
    (re.compile(r"[xo]"), "the side to move (x or o)"),
    (re.compile(r"[1-9-]"), "the board to play in (1 to 9, or -)"),
)


class NestedGame(Game):
    """One variant of the nested game. The defaults are those of Ultimate Tic-Tac-Toe."""

    # From the empty board OXOmium is a forced win. After four random moves the seats are level.
    opening_plies = 4

    def __init__(
        self,
        name: str,
        *,
        starts_in_centre: bool = False,
        won_boards_close: bool = True,
        count_breaks_ties: bool = False,
    ) -> None:
        self.name = name
        self.starts_in_centre = starts_in_centre
        self.won_boards_close = won_boards_close
        self.count_breaks_ties = count_breaks_ties

    def start(self) -> NestedPosition:
        target = CENTRE if self.starts_in_centre else None
        return NestedPosition(self, 0, ("." * 9,) * 9, (0, 0), (0, 0), 0, target)

    def spell(self, move: str) -> str:
        if cell := NAMES.get(move) or NAMES.get(move.strip().lower()):
            return cell
        raise UnreadableMoveError(f"{quote(move)} is not a move; name a cell from a1 to i9")

    def read_fen(self, fen: str) -> NestedPosition:
        fields = fen.lower().split()
        if len(fields) != len(_FIELDS):
            raise InputError(
                f"a position has 4 fields (rows, owners, side to move, board), not {len(fields)}"
            )
        for field, (pattern, meaning) in zip(fields, _FIELDS, strict=True):
            if not pattern.fullmatch(field):
                raise InputError(f"bad position: expected {meaning}, not {quote(field)}")
        rows = tuple(fields[0].split("/"))
        marks = [0, 0]
        for board, cell, row, column in PLACES.values():
            if rows[row][column] != ".":
                marks[SYMBOLS.index(rows[row][column])] |= 1 << 9 * board + cell
        won, closed = self._read_owners(fields[1], marks)
        target = None if fields[3] == "-" else int(fields[3]) - 1
        if target is not None and closed >> target & 1:
            raise InputError(f"bad position: board {target + 1} is closed, so it cannot be next")
        seat = SYMBOLS.index(fields[2])
        return NestedPosition(self, seat, rows, (marks[0], marks[1]), won, closed, target)

    def _read_owners(self, owners: str, marks: list[int]) -> tuple[tuple[int, int], int]:
        """Return the boards that each seat has won, and those that are closed."""
        won, closed = [0, 0], 0
        for board, owner in enumerate(owners):
            small = [cells >> 9 * board & FULL for cells in marks]
            with_line = [SYMBOLS[seat] for seat in (0, 1) if HAS_LINE[small[seat]]]
            if owner not in (with_line or ["."]):
                raise InputError(f"bad position: board {board + 1}'s owner does not fit its marks")
            if owner != ".":
                won[SYMBOLS.index(owner)] |= 1 << board
            if small[0] | small[1] == FULL or (owner != "." and self.won_boards_close):
                closed |= 1 << board
        if HAS_LINE[won[0]] and HAS_LINE[won[1]]:
            raise InputError("bad position: both sides have three boards in a line")
        return (won[0], won[1]), closed
