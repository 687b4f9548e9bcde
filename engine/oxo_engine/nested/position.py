"""The rules of the nested games."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oxo_engine.errors import IllegalMoveError
from oxo_engine.game import Outcome, Position
from oxo_engine.nested.drawing import draw
from oxo_engine.nested.grid import (
    CELL_NAMES,
    FULL,
    HAS_LINE,
    PLACES,
    SYMBOLS,
    SYMMETRIES,
    spell_owners,
)

if TYPE_CHECKING:
    from oxo_engine.nested.game import NestedGame


class NestedPosition(Position, frozen=True):
    """A position of a nested game. Sets of boards and cells are bit masks, as in `grid`."""

    game: NestedGame
    marks: tuple[int, int]
    """Each seat's cells, nine bits to a board."""
    won: tuple[int, int]
    """The boards that each seat has won."""
    closed: int
    """The boards where nobody may play."""
    target: int | None
    """The board to play in, or None for any."""

    @property
    def outcome(self) -> Outcome | None:
        by_x, by_o = self.won
        if HAS_LINE[by_x] or HAS_LINE[by_o]:
            return Outcome(0 if HAS_LINE[by_x] else 1, "line")
        if self.closed != FULL:
            return None
        lead = by_x.bit_count() - by_o.bit_count() if self.game.count_breaks_ties else 0
        return Outcome(None if lead == 0 else 0 if lead > 0 else 1, "exhausted")

    def legal_moves(self) -> tuple[str, ...]:
        if HAS_LINE[self.won[0]] or HAS_LINE[self.won[1]]:
            return ()
        free = ~(self.marks[0] | self.marks[1])
        if self.target is not None:
            return CELL_NAMES[self.target][free >> 9 * self.target & FULL]
        moves: tuple[str, ...] = ()
        for board in range(9):
            if not self.closed >> board & 1:
                moves += CELL_NAMES[board][free >> 9 * board & FULL]
        return moves

    def play(self, move: str) -> NestedPosition:
        if move not in PLACES:
            move = self.game.spell(move)
        board, cell, row, column = PLACES[move]
        seat, closed, won, rows = self.seat, self.closed, self.won, self.rows
        if closed == FULL or HAS_LINE[won[0]] or HAS_LINE[won[1]]:
            raise IllegalMoveError("the game is over")
        if self.target is not None and board != self.target:
            raise IllegalMoveError(f"you must play in board {self.target + 1}")
        if (cells := rows[row])[column] != ".":
            raise IllegalMoveError(f"{move} is taken")
        if closed >> board & 1:
            raise IllegalMoveError(f"board {board + 1} is won, and closed")

        new_rows = list(rows)
        new_rows[row] = f"{cells[:column]}{SYMBOLS[seat]}{cells[column + 1 :]}"
        mine, theirs = self.marks[seat] | 1 << 9 * board + cell, self.marks[1 - seat]
        if HAS_LINE[mine >> 9 * board & FULL] and not won[1 - seat] >> board & 1:
            won = (won[0], won[1] | 1 << board) if seat else (won[0] | 1 << board, won[1])
            if self.game.won_boards_close:
                closed |= 1 << board
        if (mine | theirs) >> 9 * board & FULL == FULL:
            closed |= 1 << board
        marks = (theirs, mine) if seat else (mine, theirs)
        target = None if closed >> cell & 1 else cell
        return NestedPosition(self.game, 1 - seat, tuple(new_rows), marks, won, closed, target)

    def fen(self) -> str:
        target = "-" if self.target is None else self.target + 1
        return f"{'/'.join(self.rows)} {spell_owners(self.won)} {SYMBOLS[self.seat]} {target}"

    def symmetry_key(self) -> str:
        target = "".join("*" if board == self.target else "." for board in range(9))
        spelt = "".join(self.rows) + spell_owners(self.won) + target
        return min("".join(symmetry(spelt)) for symmetry in SYMMETRIES) + SYMBOLS[self.seat]

    def draw(self) -> str:
        return draw(self)
