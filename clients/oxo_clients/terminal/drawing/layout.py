"""Fitting a scene, and a few lines of words under it, into a window."""

from oxo_clients.terminal.drawing.nested_board import draw_nested
from oxo_clients.terminal.drawing.oxo_board import draw_oxo
from oxo_clients.terminal.drawing.panel import player_strip, side_panel, turn_strip
from oxo_clients.terminal.drawing.scene import Scene
from oxo_clients.terminal.drawing.text import Line, fitted, unstyled, width_of
from oxo_engine.nested.position import NestedPosition
from oxo_engine.oxo.position import OxoPosition

PAGE_WIDTH = 80  # For output that has no window.
_PANEL_LEAST, _PANEL_MOST = 26, 40
_PANEL_LEAST_ROWS = 12
_GUTTER = 2
_FOOTER_LEAST, _FOOTER_USUAL = 3, 4  # Rows are kept for it, so that the board never jumps.
_STRIP_ROWS = 2


def title(scene: Scene) -> Line:
    history = scene.history
    return [("strong", history.game.name), ("dim", f"  game {history.game_id}")]


def as_text(scene: Scene) -> str:
    board = _board(scene, roomy=True)
    if width_of(board[0]) > PAGE_WIDTH:
        board = _board(scene, roomy=False)
    return unstyled([*board, *player_strip(scene)])


def arrange(scene: Scene, footer: list[Line], width: int, height: int) -> list[Line]:
    for roomy in (True, False):
        board = _board(scene, roomy=roomy)
        panel_width = min(width - width_of(board[0]) - _GUTTER, _PANEL_MOST)
        has_panel = panel_width >= _PANEL_LEAST and len(board) >= _PANEL_LEAST_ROWS
        spare = height - len(board) - (0 if has_panel else _STRIP_ROWS)
        if spare >= _FOOTER_LEAST and width_of(board[0]) <= width:
            break
    if has_panel:
        panel = side_panel(scene, panel_width, len(board))
        panel += [[]] * (len(board) - len(panel))
        body = [
            [*left, ("", " " * _GUTTER), *right] for left, right in zip(board, panel, strict=True)
        ]
    else:
        body = [*board, *player_strip(scene)]
        footer = turn_strip(scene, min(spare, _FOOTER_USUAL) - len(footer)) + footer

    # Rows to spare go to the title, then to gaps. A long footer may fill the one above it.
    extra = spare - _FOOTER_USUAL
    lines = [title(scene)] * (extra >= 1) + [[]] * (extra >= 3) + body
    footer = footer[: max(height - len(lines), _FOOTER_LEAST - 1)]
    if spare < _FOOTER_LEAST - 1 or width_of(board[0]) > width:
        footer = [[("error", "The window is too small for the board.")], *footer]
    padding: list[Line] = [[]] * (min(_FOOTER_USUAL + 1, height - len(lines)) - len(footer))
    lines = lines[: max(height - len(footer), 0)] + padding + footer
    return [fitted(line, width) for line in lines]


def _board(scene: Scene, *, roomy: bool) -> list[Line]:
    position = scene.history.position
    if isinstance(position, NestedPosition):
        return draw_nested(scene, position)
    assert isinstance(position, OxoPosition)
    return draw_oxo(scene, position, roomy=roomy)
