"""Styled text: its styles, fitting it to a width, and a grid to draw it on.

A style is a name in `PALETTE`. The text beside it is never read as markup, so it may be anyone's.
"""

import textwrap
from collections.abc import Iterable
from itertools import groupby

from prompt_toolkit.utils import get_cwidth

Span = tuple[str, str]
"""A style, and the text that has it."""
Line = list[Span]

_ASCII = str.maketrans("─│┌┐└┘═║╔╗╚╝┼╲╱╳·●▶…←→↑↓▁▂▃▄▅▆▇█", "-|++++=#####+\\/*.#>~<>^v12345678")  # noqa: RUF001


def to_ascii(text: str) -> str:
    """Replace the box-drawing and other symbols that we use with ASCII. Names stay as they are."""
    return text.translate(_ASCII)


def unstyled(lines: Iterable[Line]) -> str:
    return "\n".join(to_ascii("".join(text for _, text in line)).rstrip() for line in lines)


def width_of(line: Line) -> int:
    return sum(get_cwidth(text) for _, text in line)


def fit(line: Line, width: int) -> Line:
    """Pad or cut the line to exactly this many columns."""
    if (spare := width - width_of(line)) >= 0:
        return [*line, ("", " " * spare)]
    kept: Line = []
    room = width - 1
    for style, character in ((style, c) for style, text in line for c in text):
        if get_cwidth(character) > room:
            break
        room -= get_cwidth(character)
        kept.append((style, character))
    return [*kept, ("dim", "…" + " " * room)]


def paragraph(text: str, width: int, style: str = "") -> list[Line]:
    rows = textwrap.wrap(text, max(width, 1), break_on_hyphens=False)
    return [[(style, row)] for row in rows]


def flow(label: Line, words: Iterable[Span], width: float) -> list[Line]:
    """Put the words after the label, on as many indented lines as they need."""
    lines, indent = [list(label)], width_of(label)
    for word in words:
        if indent < (used := width_of(lines[-1])) and used + 1 + len(word[1]) > width:
            lines.append([("", " " * indent)])
        lines[-1] += [("", " "), word]
    return lines


# A colour on the terminal's own background is a mid-tone, which shows on both white and black. A
# style that sets a background sets the text's colour too.
PALETTE = {
    "dim": "#808080",
    "strong": "bold",
    "error": "#d70000 bold",
    "advice": "#008700 bold",
    "x": "#d75f00 bold",
    "o": "#0087d7 bold",
    "won-x": "bg:#ffd7af #875f00",
    "won-o": "bg:#afd7ff #005f87",
    "seat0": "#af5fd7 bold",
    "seat1": "#00875f bold",
    "special": "#af8700",
    "open": "#00af00 bold",
    "legal": "bg:#afd787 #000000",
    "latest": "bg:#ffd700 #000000 bold",
    "hinted": "bg:#008700 #ffffff bold underline",
    "current": "reverse",
    "hurry": "bg:#d70000 #ffffff bold",
    "blue-card": "#0087d7",
    "brown-card": "#af5f00",
}


class Canvas:
    """A grid of styled characters to draw a board on. `x` and `y` count from the top left."""

    def __init__(self, width: int, height: int) -> None:
        self._rows: list[list[Span]] = [[("", " ")] * width for _ in range(height)]

    def put(self, x: int, y: int, text: str, style: str = "") -> None:
        self._rows[y][x : x + len(text)] = [(style, character) for character in text]

    def at(self, x: int, y: int) -> str:
        return self._rows[y][x][1]

    def lines(self) -> list[Line]:
        return [
            [(style, "".join(c for _, c in run)) for style, run in groupby(row, lambda s: s[0])]
            for row in self._rows
        ]
