"""An OXO sheet: roomy, with each strike drawn through its marks, or compact, with a row a line."""

from oxo_clients.terminal.drawing.canvas import Canvas
from oxo_clients.terminal.drawing.scene import Scene
from oxo_clients.terminal.drawing.text import Line
from oxo_engine.oxo.position import OxoPosition
from oxo_engine.oxo.sheet import BOARD_WIDTH, Sheet

_LEFT = 3  # Room for the row numbers.
_STROKES = {(1, 0): "─", (0, 1): "│", (1, 1): "╲", (-1, 1): "╱"}  # noqa: RUF001


def draw_oxo(scene: Scene, position: OxoPosition, *, roomy: bool) -> list[Line]:
    sheet = position.game.sheet
    paper = _Paper(sheet, roomy)
    for line in sheet.printed_lines:
        paper.strike(line, "dim")
    for step in scene.history.steps:
        if step.is_strike:
            paper.strike(step.move, f"seat{step.seat}")
    legal, latest = scene.open_cells(position), scene.history.latest_cells()
    for cell, mark in enumerate("".join(position.rows)):
        name, printed = sheet.notation.cell_names[cell], sheet.cells[cell]
        if mark != ".":
            paper.mark(cell, mark, name in latest)
        elif name == scene.hinted:
            paper.offer(cell, "hinted")
        elif legal >> cell & 1:
            paper.offer(cell, "legal")
        else:
            paper.write(cell, printed, "dim" if printed.isdigit() else "special")
    return paper.canvas.lines()


class _Paper:
    def __init__(self, sheet: Sheet, roomy: bool) -> None:
        self._sheet = sheet
        self._roomy = roomy
        # Odd, so that a mark has a middle to stand in.
        self._room = max(1 if roomy else 3, *map(len, sheet.cells)) | 1
        self._across, self._down = (self._room + 3, 2) if roomy else (self._room + 1, 1)
        right, bottom = self._centre(len(sheet.cells) - 1)
        self._size = (right + self._room // 2 + 2, bottom + 1)
        self.canvas = Canvas(*self._size)
        self._draw_margins()

    def write(self, cell: int, text: str, style: str) -> None:
        x, y = self._centre(cell)
        self.canvas.put(x - (len(text) - 1) // 2, y, text, style)

    def mark(self, cell: int, symbol: str, is_latest: bool) -> None:
        x, y = self._centre(cell)
        # On a compact sheet the brackets would hide a strike.
        if is_latest and (self._roomy or self.canvas.at(x - 1, y) == " "):
            symbol = f"({symbol})"
        self.write(cell, symbol, "latest" if is_latest else symbol.lower())

    def offer(self, cell: int, style: str) -> None:
        x, y = self._centre(cell)
        printed = self._sheet.cells[cell]
        left = x - (len(printed) - 1) // 2 - 1
        opening = "|" if self.canvas.at(left, y) == "]" else "["
        self.canvas.put(left, y, f"{opening}{printed}]", style)

    def strike(self, line: str, style: str) -> None:
        first, last = map(self._sheet.notation.read_cell, line.split("-"))
        (x0, y0), (x1, y1) = self._centre(first), self._centre(last)
        right, down = (x1 > x0) - (x1 < x0), int(y1 > y0)
        if not self._roomy:
            centres = map(self._centre, (first, (first + last) // 2, last))
            places = [(x + side, y) for x, y in centres for side in (-1, 1)]
        elif down:
            places = [(x0 + (x1 - x0) * quarter // 4, y0 + quarter) for quarter in (1, 3)]
        else:
            places = [(x, y0) for x in range(x0, x1)]
        # Right beside a mark, a diagonal cross would read as an X.
        stroke, crossed = _STROKES[right, down], "╳" if self._roomy else "┼"  # noqa: RUF001
        for x, y in places:
            self.canvas.put(
                x, y, stroke if self.canvas.at(x, y) in (" ", stroke) else crossed, style
            )

    def _centre(self, cell: int) -> tuple[int, int]:
        row, column = divmod(cell, self._sheet.width)
        x = _LEFT + self._room // 2 + 1 + column * self._across + 2 * (column // BOARD_WIDTH)
        between_boards = 0 if self._roomy else row // BOARD_WIDTH
        return x, 1 + row * self._down + between_boards

    def _draw_margins(self) -> None:
        width = self._sheet.width
        for index in range(width):
            x, y = self._centre(index * width + index)
            self.canvas.put(x, 0, chr(ord("a") + index), "strong")
            self.canvas.put(0, y, f"{index + 1:>2}", "strong")
        if width > BOARD_WIDTH:
            x, y = self._centre(BOARD_WIDTH * width + BOARD_WIDTH)
            x -= self._across // 2 + 1
            for row in range(1, self._size[1]):
                self.canvas.put(x, row, "│", "dim")
            rule = "─" * (x - _LEFT) + "┼" + "─" * (self._size[0] - x - 1)
            self.canvas.put(_LEFT, y - 1, rule, "dim")
