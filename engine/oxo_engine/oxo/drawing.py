"""Drawing an OXO position in plain text."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

from oxo_engine.oxo.sheet import BOARD_WIDTH

if TYPE_CHECKING:
    from oxo_engine.oxo.position import OxoPosition

_SEATS = ("Seat 0", "Seat 1")
_MARGIN = 4  # This leaves room for the row numbers.
_STROKES = {-1: "/", 0: "|", 1: "\\"}  # By the step to the right from one row to the next.


def draw(position: OxoPosition) -> str:
    return "\n".join([*_grid(position), *_scores(position, _SEATS), _status(position, _SEATS)])


def draw_game(position: OxoPosition, names: Sequence[str], *, show_turn: bool) -> str:
    sheet = position.game.sheet
    not_drawn = {*position.old_lines, *position.new_lines, *sheet.printed_lines}
    formed = (line for line, marks in sheet.lines.items() if position.placed & marks == marks)
    lines = _grid(position, [line for line in formed if line not in not_drawn])
    if sheet.printed_lines:
        lines.append(f"Printed, and already struck: {', '.join(sheet.printed_lines)}.")
    lines += _scores(position, names)
    if show_turn or position.outcome:
        lines.append(_status(position, names))
    return "\n".join(lines)


def _grid(position: OxoPosition, struck: Sequence[str] = ()) -> list[str]:
    """Draw the sheet. A free cell shows what is printed on it, and a mark stands in brackets.

    Strokes join the marks of each `struck` OXO. Those between two rows get a line of their own.
    """
    sheet = position.game.sheet
    marks = "".join(position.rows)
    cells = [cell if m == "." else f"[{m}]" for m, cell in zip(marks, sheet.cells, strict=True)]
    cell_width = max(3, *map(len, sheet.cells))
    strokes = _strokes(position, struck, cell_width)

    def line(label: str, texts: list[str]) -> str:
        spaced = [text.center(cell_width) for text in texts]
        if sheet.width > BOARD_WIDTH:
            spaced.insert(BOARD_WIDTH, "|")
        return f"{label:>2}  {' '.join(spaced)}".rstrip()

    lines = [line("", [chr(ord("a") + column) for column in range(sheet.width)])]
    for row in range(sheet.width):
        if row == BOARD_WIDTH:
            lines.append(line("", ["-" * cell_width] * sheet.width))
        text = line(str(row + 1), cells[row * sheet.width : (row + 1) * sheet.width])
        lines.append(_overlay(text, strokes[2 * row]))
        if below := strokes[2 * row + 1]:
            lines.append(_overlay(" " * (max(below) + 1), below))
    return lines


def _strokes(
    position: OxoPosition, struck: Sequence[str], cell_width: int
) -> defaultdict[int, dict[int, str]]:
    """Return the strokes by line and column of text. Row `r` is line `2 * r`, with a gap below."""
    sheet = position.game.sheet
    first_centre = _MARGIN + "[O]".center(cell_width).index("O")

    def place(cell: int) -> tuple[int, int]:
        row, column = divmod(cell, sheet.width)
        return 2 * row, first_centre + column * (cell_width + 1) + 2 * (column // BOARD_WIDTH)

    strokes: defaultdict[int, dict[int, str]] = defaultdict(dict)
    for line in struck:
        (top, x0), (bottom, x1) = (place(sheet.notation.read_cell(end)) for end in line.split("-"))
        if top == bottom:
            strokes[top] |= dict.fromkeys(range(x0, x1), "-")
            continue
        stroke = _STROKES[(x1 > x0) - (x1 < x0)]
        for quarter in (1, 3):
            gap, x = strokes[top + quarter], x0 + (x1 - x0) * quarter // 4
            # Two diagonals cross as a star, since an X would read as a mark.
            gap[x] = stroke if gap.get(x, stroke) == stroke else "*"
    return strokes


def _overlay(text: str, strokes: dict[int, str]) -> str:
    return "".join(strokes.get(x, " ") if c == " " else c for x, c in enumerate(text))


def _scores(position: OxoPosition, names: Sequence[str]) -> list[str]:
    return [
        f"{names[seat]}: {points} of {position.game.target} points; "
        f"cards: {', '.join(position.cards[seat]) or 'none'}."
        for seat, points in enumerate(position.points)
    ]


def _status(position: OxoPosition, names: Sequence[str]) -> str:
    if (outcome := position.outcome) is not None:
        return "A draw." if outcome.winner is None else f"{names[outcome.winner]} has won."
    facts = [f"{names[position.seat]} to move"]
    if position.phase == "rolled" and position.dice:
        facts.append(f"the dice show {position.dice[0]} and {position.dice[1]}")
    if position.chain:
        facts.append(f"a chain is open in {position.chain}")
    if position.x2:
        facts.append(f"x2 marks left: {position.x2} ({position.x2_symbol})")
    return "; ".join(facts) + "."
