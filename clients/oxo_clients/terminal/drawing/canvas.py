"""A grid of characters to draw a board on."""

from itertools import groupby

from oxo_clients.terminal.drawing.text import Line, Span


class Canvas:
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
