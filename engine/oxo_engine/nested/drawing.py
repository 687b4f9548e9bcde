"""Drawing a nested position in plain text, with `*` on the cells that may be played."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oxo_engine.nested.grid import PLACES, spell_owners

if TYPE_CHECKING:
    from oxo_engine.nested.position import NestedPosition

_RULE = "  +-------+-------+-------+"


def draw(position: NestedPosition) -> str:
    cells = [list(row.upper()) for row in position.rows]
    for move in position.legal_moves():
        _, _, row, column = PLACES[move]
        cells[row][column] = "*"
    owners = spell_owners(position.won).upper()
    boards = [str(board + 1) if owner == "." else owner for board, owner in enumerate(owners)]

    lines = ["    a b c   d e f   g h i", _RULE + "   boards"]
    for row, marks in enumerate(cells):
        thirds = " | ".join(" ".join(marks[start : start + 3]) for start in (0, 3, 6))
        beside = "   " + " ".join(boards[3 * row : 3 * row + 3]) if row < 3 else ""
        lines.append(f"{row + 1} | {thirds} |{beside}")
        if row % 3 == 2:
            lines.append(_RULE)
    return "\n".join([*lines, _status(position)])


def _status(position: NestedPosition) -> str:
    if (outcome := position.outcome) is not None:
        return "A draw." if outcome.winner is None else f"{'XO'[outcome.winner]} has won."
    where = "any open board" if position.target is None else f"board {position.target + 1}"
    return f"{'XO'[position.seat]} to move, in {where} (*)."
