"""Laying out a game in a window: the board, the players, the dice, the moves and a footer.

If there is room, the players and moves go in a panel beside the board. Otherwise they go in a few
lines under it, called strips.
"""

import math

from oxo_clients.terminal.drawing.boards import draw_nested, draw_oxo
from oxo_clients.terminal.drawing.text import Line, Span, fit, flow, unstyled, width_of
from oxo_clients.terminal.drawing.view import GameView
from oxo_clients.terminal.history import History, Step
from oxo_engine.nested.grid import SYMBOLS
from oxo_engine.nested.position import NestedPosition
from oxo_engine.oxo.position import OxoPosition

PAGE_WIDTH = 80  # The width of plain text, which has no window to measure.
_MIN_PANEL_WIDTH, _MAX_PANEL_WIDTH = 26, 40
_MIN_PANEL_ROWS = 12
_GUTTER = 2
# We reserve rows for the footer, so that the board stays still when the footer's text changes.
_MIN_FOOTER_ROWS, _FOOTER_ROWS = 3, 4
_STRIP_ROWS = 2


def title(view: GameView) -> Line:
    history = view.history
    return [("strong", history.game.name), ("dim", f"  game {history.game_id}")]


def as_text(view: GameView) -> str:
    """Return the board and the players in plain ASCII."""
    board = _board(view, spacious=True)
    if width_of(board[0]) > PAGE_WIDTH:
        board = _board(view, spacious=False)
    return unstyled([*board, *player_strip(view)])


def arrange(view: GameView, footer: list[Line], width: int, height: int) -> list[Line]:
    """Return the lines of a window of this size, with the largest board that fits."""
    for spacious in (True, False):
        board = _board(view, spacious=spacious)
        panel_width = min(width - width_of(board[0]) - _GUTTER, _MAX_PANEL_WIDTH)
        has_panel = panel_width >= _MIN_PANEL_WIDTH and len(board) >= _MIN_PANEL_ROWS
        spare = height - len(board) - (0 if has_panel else _STRIP_ROWS)
        if spare >= _MIN_FOOTER_ROWS and width_of(board[0]) <= width:
            break
    if has_panel:
        panel = _side_panel(view, panel_width, len(board))
        panel += [[]] * (len(board) - len(panel))
        body = [
            [*left, ("", " " * _GUTTER), *right] for left, right in zip(board, panel, strict=True)
        ]
    else:
        body = [*board, *player_strip(view)]
        footer = _turn_strip(view, min(spare, _FOOTER_ROWS) - len(footer)) + footer

    # Spare rows go first to the title, and then to gaps. A long footer may use the gap above it.
    extra = spare - _FOOTER_ROWS
    lines = [title(view)] * (extra >= 1) + [[]] * (extra >= 3) + body
    footer = footer[: max(height - len(lines), _MIN_FOOTER_ROWS - 1)]
    if spare < _MIN_FOOTER_ROWS - 1 or width_of(board[0]) > width:
        footer = [[("error", "The window is too small for the board.")], *footer]
    padding: list[Line] = [[]] * (min(_FOOTER_ROWS + 1, height - len(lines)) - len(footer))
    lines = lines[: max(height - len(footer), 0)] + padding + footer
    return [fit(line, width) for line in lines]


def _board(view: GameView, *, spacious: bool) -> list[Line]:
    position = view.history.position
    if isinstance(position, NestedPosition):
        return draw_nested(view, position)
    assert isinstance(position, OxoPosition)
    return draw_oxo(view, position, spacious=spacious)


_LOW_TIME_MS = 20_000
_STRIP_NAME_WIDTH = 28
_LIST_NAME_WIDTH = 7


def _side_panel(view: GameView, width: int, height: int) -> list[Line]:
    position = view.history.position
    lines: list[Line] = []
    for seat in (0, 1):
        clock = _clock(view, seat)
        lines.append([*fit(_name(view, seat), width - width_of(clock)), *clock])
        lines += [[("", "  "), *part] for part in _score_lines(view, seat)]
    lines += _dice(view, position) if isinstance(position, OxoPosition) else [[]]
    return lines + _move_list(view.history, width)[len(lines) - height :]


def player_strip(view: GameView) -> list[Line]:
    """Return a line for each player, with their name, clock and score."""
    names = [_name(view, seat) for seat in (0, 1)]
    width = min(max(map(width_of, names)), _STRIP_NAME_WIDTH)
    lines = []
    for seat, name in enumerate(names):
        line = [*fit(name, width), ("", " "), *fit(_clock(view, seat), 8)]
        for part in _score_lines(view, seat, pips=False):
            line += [("", "  "), *part]
        lines.append(line)
    return lines


def _turn_strip(view: GameView, max_lines: int) -> list[Line]:
    """Return a line for each of the latest turns of OXO.

    If only one line fits, a player is shown the opponent's turn.
    """
    history = view.history
    turns = history.turns()[-2:] if history.game.has_dice and max_lines > 0 else []
    if max_lines == 1 and turns[1:] and turns[1][0].seat == history.start.seat:
        turns.pop()
    return [_turn(history, turn, math.inf)[0] for turn in turns[-max_lines:]]


def _move_list(history: History, width: int) -> list[Line]:
    if history.game.has_dice:
        return [line for turn in history.turns() for line in _turn(history, turn, width)]
    moves = [(SYMBOLS[step.seat], f"  {step.move}") for step in history.steps]
    starts = range(0, len(moves), 2)
    return [[("dim", f"{ply // 2 + 1:>3}."), *moves[ply : ply + 2]] for ply in starts]


def _turn(history: History, turn: list[Step], width: float) -> list[Line]:
    seat = turn[0].seat
    name_width = min(max(map(len, history.players)), _LIST_NAME_WIDTH)
    name = fit([(f"seat{seat}", history.players[seat])], name_width)
    return flow(name, [_word(step) for step in turn if step.move not in ("roll", "end")], width)


def _word(step: Step) -> Span:
    if step.is_roll:
        return "dim", f"[{step.move[1:]}]"
    return f"seat{step.seat}" if step.is_strike else "", step.move


def _is_to_move(view: GameView, seat: int) -> bool:
    return view.in_play and view.history.position.seat == seat


def _name(view: GameView, seat: int) -> Line:
    history = view.history
    name = history.players[seat]
    pointer = ("strong", "▶ " if _is_to_move(view, seat) and view.grace_ms[seat] is None else "  ")
    if history.game.has_dice:
        return [pointer, (f"seat{seat}", name), _remark(view, seat)]
    return [pointer, (SYMBOLS[seat], f"{SYMBOLS[seat].upper()} {name}"), _remark(view, seat)]


def _remark(view: GameView, seat: int) -> Span:
    start = view.history.start
    if view.grace_ms[seat] is not None:
        return "error", " (away)"
    if start.seat == seat:
        return "dim", "" if view.history.players[seat] == "you" else " (you)"
    # The message does not say whose the level is, so only the bot's opponent can tell.
    return "dim", "" if start.level is None or start.seat is None else f" (level {start.level})"


def _clock(view: GameView, seat: int) -> Line:
    time_ms, counts_down = view.clocks_ms[seat], view.counts_down[seat]
    if time_ms is None:
        return []
    minutes, seconds = divmod((math.ceil if counts_down else math.floor)(time_ms / 1000), 60)
    style = "current" if _is_to_move(view, seat) else ""
    if counts_down and time_ms < _LOW_TIME_MS:
        style = "hurry" if style else "error"
    return [(style, f" {'' if counts_down else '+'}{minutes}:{seconds:02} ")]


def _score_lines(view: GameView, seat: int, *, pips: bool = True) -> list[Line]:
    position = view.history.position
    if isinstance(position, NestedPosition):
        won = [str(board + 1) for board in range(9) if position.won[seat] >> board & 1]
        return [[("dim", "boards won: "), ("", " ".join(won) or "none")]]
    assert isinstance(position, OxoPosition)
    points, target = position.points[seat], position.game.target
    score = [("strong", f"{points:>2}"), ("dim", f"/{target}")]
    if pips:
        score += [(f"seat{seat}", " " + "●" * points), ("dim", "·" * (target - points))]
    hand = position.cards[seat]
    cards = [("blue-card" if card == "pick" else "brown-card", f"{card} ") for card in hand]
    return [score, cards or [("dim", "no cards")]]


def _dice(view: GameView, position: OxoPosition) -> list[Line]:
    rolled = position.dice if view.in_play else None
    symbol, number = tuple(rolled or "  ")
    frame = "" if rolled and position.phase == "rolled" else "dim"
    faces = [(frame, "  │ "), (symbol.lower() if symbol in "OX" else "strong", symbol)]
    faces += [(frame, " │ │ "), ("strong", number), (frame, " │")]
    lines = [[(frame, "  ┌───┐ ┌───┐")], faces, [(frame, "  └───┘ └───┘")]]
    if view.in_play and (chain := view.chain(position)):
        lines[0].append(("", f" chain in {chain}"))
    if view.in_play and position.x2:
        lines[1].append(("", f" x2: {position.x2} more {position.x2_symbol}"))
    return lines
