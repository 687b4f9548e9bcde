"""Nine boards, each in a frame that says whether it is won, or the one to play in."""

from oxo_clients.terminal.drawing.canvas import Canvas
from oxo_clients.terminal.drawing.scene import Scene
from oxo_clients.terminal.drawing.text import Line
from oxo_engine.nested.grid import PLACES, spell_owners
from oxo_engine.nested.position import NestedPosition

_LEFT, _TOP = 2, 1  # Room for the coordinates.
_CELL = 4
_INSIDE = 3 * _CELL
_WIDTH, _HEIGHT = _INSIDE + 2, 5  # Of one board, with its frame.


def draw_nested(scene: Scene, position: NestedPosition) -> list[Line]:
    canvas = Canvas(_LEFT + 3 * _WIDTH, _TOP + 3 * _HEIGHT)
    owners = spell_owners(position.won)
    legal = position.legal_moves() if scene.in_play else ()
    open_boards = {PLACES[move][0] for move in legal}
    latest = scene.history.latest_cells()
    for board, owner in enumerate(owners):
        _draw_frame(canvas, board, owner, board in open_boards)
    for name, (board, cell, row, column) in PLACES.items():
        left, top = _corner(board)
        x, y = left + 1 + cell % 3 * _CELL, top + 1 + cell // 3
        canvas.put(x + 1, 0, name[0], "dim")
        canvas.put(0, y, name[1], "dim")
        mark = position.rows[row][column]
        ground = "" if owners[board] == "." else f"won-{owners[board]}"
        canvas.put(x, y, " ·  ", ground or "dim")
        if name in latest:
            canvas.put(x, y, f"({mark.upper()})", "latest")
        elif mark != ".":
            canvas.put(x + 1, y, mark.upper(), f"{ground},{mark}")
        elif scene.asking and name in legal:
            canvas.put(x, y, f" {name} ", "hinted" if name == scene.hinted else "legal")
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
