"""Drawing an OXO position in plain text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from oxo_engine.oxo.sheet import BOARD_WIDTH

if TYPE_CHECKING:
    from oxo_engine.oxo.position import OxoPosition


def draw(position: OxoPosition) -> str:
    return "\n".join([*_grid(position), *_status(position)])


def _grid(position: OxoPosition) -> list[str]:
    """Draw the sheet. A free cell shows what is printed on it, and a mark stands in brackets."""
    sheet = position.game.sheet
    marks = "".join(position.rows)
    cells = [cell if m == "." else f"[{m}]" for m, cell in zip(marks, sheet.cells, strict=True)]
    cell_width = max(3, *map(len, sheet.cells))

    def line(label: str, texts: list[str]) -> str:
        spaced = [text.center(cell_width) for text in texts]
        if sheet.width > BOARD_WIDTH:
            spaced.insert(BOARD_WIDTH, "|")
        return f"{label:>2}  {' '.join(spaced)}".rstrip()

    lines = [line("", [chr(ord("a") + column) for column in range(sheet.width)])]
    for row in range(sheet.width):
        if row == BOARD_WIDTH:
            lines.append(line("", ["-" * cell_width] * sheet.width))
        lines.append(line(str(row + 1), cells[row * sheet.width : (row + 1) * sheet.width]))
    return lines


def _status(position: OxoPosition) -> list[str]:
    lines = [
        f"Seat {seat}: {points} of {position.game.target} points; "
        f"cards: {', '.join(position.cards[seat]) or 'none'}."
        for seat, points in enumerate(position.points)
    ]
    if (outcome := position.outcome) is not None:
        return [*lines, "A draw." if outcome.winner is None else f"Seat {outcome.winner} has won."]
    facts = [f"Seat {position.seat} to move"]
    if position.phase == "rolled" and position.dice:
        facts.append(f"the dice show {position.dice[0]} and {position.dice[1]}")
    if position.chain:
        facts.append(f"a chain is open in {position.chain}")
    if position.x2:
        facts.append(f"x2 marks left: {position.x2} ({position.x2_symbol})")
    return [*lines, "; ".join(facts) + "."]
