"""Drawing a nested position in plain text, with `*` on the cells that may be played."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from oxo_engine.nested.grid import PLACES, spell_owners

if TYPE_CHECKING:
    from oxo_engine.nested.position import NestedPosition

_RULE = "  +-------+-------+-------+"


def draw(position: NestedPosition) -> str:
    return "\n".join([*_grid(position, position.legal_moves()), _status(position)])


def draw_game(position: NestedPosition, names: Sequence[str], *, show_turn: bool) -> str:
    lines = _grid(position, position.legal_moves() if show_turn else ())
    if any(position.won):
        # In the map of the boards a winner's symbol hides the number, so a second map has those.
        for row, text in enumerate(("  numbers", "   1 2 3", "   4 5 6", "   7 8 9"), 1):
            lines[row] += text
    players = f"X is {names[0]}, and O is {names[1]}."
    status = f"{_status(position)} {players}" if show_turn or position.outcome else players
    return "\n".join([*lines, status])


def _grid(position: NestedPosition, playable: Sequence[str]) -> list[str]:
    cells = [list(row.upper()) for row in position.rows]
    for move in playable:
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
    return lines


def _status(position: NestedPosition) -> str:
    if (outcome := position.outcome) is not None:
        return "A draw." if outcome.winner is None else f"{'XO'[outcome.winner]} has won."
    where = "any open board" if position.target is None else f"board {position.target + 1}"
    return f"{'XO'[position.seat]} to move, in {where} (*)."
