"""Drawing the board of each kind of game, with its coordinates, last move and legal cells."""

from oxo_clients.terminal.drawing.text import Canvas, Line
from oxo_clients.terminal.drawing.view import GameView
from oxo_engine.nested.grid import PLACES, spell_owners
from oxo_engine.nested.position import NestedPosition
from oxo_engine.oxo.position import OxoPosition
from oxo_engine.oxo.sheet import BOARD_WIDTH, Sheet

_LEFT, _TOP = 2, 1  # These leave room for the coordinates.
_CELL = 4
_INSIDE = 3 * _CELL
_WIDTH, _HEIGHT = _INSIDE + 2, 5  # The size of one small board, with its frame.


def draw_nested(view: GameView, position: NestedPosition) -> list[Line]:
    """Draw nine boards, each in a frame that shows whether it is won or may be played in."""
    canvas = Canvas(_LEFT + 3 * _WIDTH, _TOP + 3 * _HEIGHT)
    owners = spell_owners(position.won)
    legal = position.legal_moves() if view.in_play else ()
    open_boards = {PLACES[move][0] for move in legal}
    latest = view.history.latest_cells()
    for board, owner in enumerate(owners):
        _draw_frame(canvas, board, owner, board in open_boards)
    for name, (board, cell, row, column) in PLACES.items():
        left, top = _corner(board)
        x, y = left + 1 + cell % 3 * _CELL, top + 1 + cell // 3
        canvas.put(x + 1, 0, name[0], "dim")
        canvas.put(0, y, name[1], "dim")
        mark = position.rows[row][column]
        background = "" if owners[board] == "." else f"won-{owners[board]}"
        canvas.put(x, y, " ·  ", background or "dim")
        if name in latest:
            canvas.put(x, y, f"({mark.upper()})", "latest")
        elif mark != ".":
            canvas.put(x + 1, y, mark.upper(), f"{background},{mark}")
        elif view.is_our_move and name in legal:
            canvas.put(x, y, f" {name} ", "hinted" if name == view.hint_cell else "legal")
    return canvas.lines()


def _corner(board: int) -> tuple[int, int]:
    return _LEFT + board % 3 * _WIDTH, _TOP + board // 3 * _HEIGHT


def _draw_frame(canvas: Canvas, board: int, owner: str, is_open: bool) -> None:
    left, top = _corner(board)
    across, down, *corners = tuple("═║╔╗╚╝" if is_open else "─│┌┐└┘")
    style = "open" if is_open else "dim" if owner == "." else owner
    canvas.put(left, top, f"{corners[0]}{board + 1}{across * (_INSIDE - 1)}{corners[1]}", style)
    for y in range(top + 1, top + _HEIGHT - 1):
        canvas.put(left, y, down + " " * _INSIDE + down, style)
    canvas.put(left, top + _HEIGHT - 1, corners[2] + across * _INSIDE + corners[3], style)
    if owner != ".":
        canvas.put(left + 4, top, f" {owner.upper()} won ", owner)


_OXO_LEFT = 3  # This leaves room for the row numbers.
_STROKES = {(1, 0): "─", (0, 1): "│", (1, 1): "╲", (-1, 1): "╱"}  # noqa: RUF001


def draw_oxo(view: GameView, position: OxoPosition, *, spacious: bool) -> list[Line]:
    """Draw an OXO sheet.

    A `spacious` one has a blank line between rows, so that strikes can be drawn from mark to mark.
    A compact one has a line for each row, and shows a strike on both sides of each of its marks.
    """
    sheet = position.game.sheet
    drawing = _SheetCanvas(sheet, spacious)
    for line in sheet.printed_lines:
        drawing.strike(line, "dim")
    for step in view.history.steps:
        if step.is_strike:
            drawing.strike(step.move, f"seat{step.seat}")
    legal, latest = view.open_cells(position), view.history.latest_cells()
    for cell, mark in enumerate("".join(position.rows)):
        name, printed = sheet.notation.cell_names[cell], sheet.cells[cell]
        if mark != ".":
            drawing.mark(cell, mark, name in latest)
        elif name == view.hint_cell:
            drawing.highlight(cell, "hinted")
        elif legal >> cell & 1:
            drawing.highlight(cell, "legal")
        else:
            drawing.write(cell, printed, "dim" if printed.isdigit() else "special")
    return drawing.canvas.lines()


class _SheetCanvas:
    """A canvas that is addressed by the cells of an OXO sheet."""

    def __init__(self, sheet: Sheet, spacious: bool) -> None:
        self._sheet = sheet
        self._spacious = spacious
        # The width is odd, so that a mark can stand in the middle.
        self._cell_width = max(1 if spacious else 3, *map(len, sheet.cells)) | 1
        self._step_x, self._step_y = (
            (self._cell_width + 3, 2) if spacious else (self._cell_width + 1, 1)
        )
        right, bottom = self._centre(len(sheet.cells) - 1)
        self._size = (right + self._cell_width // 2 + 2, bottom + 1)
        self.canvas = Canvas(*self._size)
        self._draw_margins()

    def write(self, cell: int, text: str, style: str) -> None:
        x, y = self._centre(cell)
        self.canvas.put(x - (len(text) - 1) // 2, y, text, style)

    def mark(self, cell: int, symbol: str, is_latest: bool) -> None:
        x, y = self._centre(cell)
        # On a compact sheet the brackets would hide a strike.
        if is_latest and (self._spacious or self.canvas.at(x - 1, y) == " "):
            symbol = f"({symbol})"
        self.write(cell, symbol, "latest" if is_latest else symbol.lower())

    def highlight(self, cell: int, style: str) -> None:
        x, y = self._centre(cell)
        printed = self._sheet.cells[cell]
        left = x - (len(printed) - 1) // 2 - 1
        opening = "|" if self.canvas.at(left, y) == "]" else "["
        self.canvas.put(left, y, f"{opening}{printed}]", style)

    def strike(self, line: str, style: str) -> None:
        first, last = map(self._sheet.notation.read_cell, line.split("-"))
        (x0, y0), (x1, y1) = self._centre(first), self._centre(last)
        right, down = (x1 > x0) - (x1 < x0), int(y1 > y0)
        if not self._spacious:
            centres = map(self._centre, (first, (first + last) // 2, last))
            places = [(x + side, y) for x, y in centres for side in (-1, 1)]
        elif down:
            places = [(x0 + (x1 - x0) * quarter // 4, y0 + quarter) for quarter in (1, 3)]
        else:
            places = [(x, y0) for x in range(x0, x1)]
        # Right beside a mark, a diagonal cross would read as an X.
        stroke, crossed = _STROKES[right, down], "╳" if self._spacious else "┼"  # noqa: RUF001
        for x, y in places:
            self.canvas.put(
                x, y, stroke if self.canvas.at(x, y) in (" ", stroke) else crossed, style
            )

    def _centre(self, cell: int) -> tuple[int, int]:
        row, column = divmod(cell, self._sheet.width)
        x = (
            _OXO_LEFT
            + self._cell_width // 2
            + 1
            + column * self._step_x
            + 2 * (column // BOARD_WIDTH)
        )
        between_boards = 0 if self._spacious else row // BOARD_WIDTH
        return x, 1 + row * self._step_y + between_boards

    def _draw_margins(self) -> None:
        width = self._sheet.width
        for index in range(width):
            x, y = self._centre(index * width + index)
            self.canvas.put(x, 0, chr(ord("a") + index), "strong")
            self.canvas.put(0, y, f"{index + 1:>2}", "strong")
        if width > BOARD_WIDTH:
            x, y = self._centre(BOARD_WIDTH * width + BOARD_WIDTH)
            x -= self._step_x // 2 + 1
            for row in range(1, self._size[1]):
                self.canvas.put(x, row, "│", "dim")
            rule = "─" * (x - _OXO_LEFT) + "┼" + "─" * (self._size[0] - x - 1)
            self.canvas.put(_OXO_LEFT, y - 1, rule, "dim")
