"""What stands beside or under the board: the players, the dice and the latest moves."""

import math

from oxo_clients.terminal.drawing.scene import Scene
from oxo_clients.terminal.drawing.text import Line, Span, fitted, flowed, width_of
from oxo_clients.terminal.history import History, Step
from oxo_engine.nested.grid import SYMBOLS
from oxo_engine.nested.position import NestedPosition
from oxo_engine.oxo.position import OxoPosition

_HURRY_MS = 20_000
_STRIP_NAME_WIDTH = 28
_LIST_NAME_WIDTH = 7


def side_panel(scene: Scene, width: int, height: int) -> list[Line]:
    position = scene.history.position
    lines: list[Line] = []
    for seat in (0, 1):
        clock = _clock(scene, seat)
        lines.append([*fitted(_name(scene, seat), width - width_of(clock)), *clock])
        lines += [[("", "  "), *holding] for holding in _holdings(scene, seat)]
    lines += _dice(scene, position) if isinstance(position, OxoPosition) else [[]]
    return lines + _move_list(scene.history, width)[len(lines) - height :]


def player_strip(scene: Scene) -> list[Line]:
    """A line for each player."""
    names = [_name(scene, seat) for seat in (0, 1)]
    width = min(max(map(width_of, names)), _STRIP_NAME_WIDTH)
    lines = []
    for seat, name in enumerate(names):
        line = [*fitted(name, width), ("", " "), *fitted(_clock(scene, seat), 8)]
        for holding in _holdings(scene, seat, pips=False):
            line += [("", "  "), *holding]
        lines.append(line)
    return lines


def turn_strip(scene: Scene, most: int) -> list[Line]:
    """A line for each of the latest turns of OXO. To a player, the opponent's matters most."""
    history = scene.history
    turns = history.turns()[-2:] if history.game.has_dice and most > 0 else []
    if most == 1 and turns[1:] and turns[1][0].seat == history.start.seat:
        turns.pop()
    return [_turn(history, turn, math.inf)[0] for turn in turns[-most:]]


def _move_list(history: History, width: int) -> list[Line]:
    if history.game.has_dice:
        return [line for turn in history.turns() for line in _turn(history, turn, width)]
    moves = [(SYMBOLS[step.seat], f"  {step.move}") for step in history.steps]
    starts = range(0, len(moves), 2)
    return [[("dim", f"{ply // 2 + 1:>3}."), *moves[ply : ply + 2]] for ply in starts]


def _turn(history: History, turn: list[Step], width: float) -> list[Line]:
    seat = turn[0].seat
    name_width = min(max(map(len, history.players)), _LIST_NAME_WIDTH)
    name = fitted([(f"seat{seat}", history.players[seat])], name_width)
    return flowed(name, [_word(step) for step in turn if step.move not in ("roll", "end")], width)


def _word(step: Step) -> Span:
    if step.is_roll:
        return "dim", f"[{step.move[1:]}]"
    return f"seat{step.seat}" if step.is_strike else "", step.move


def _is_to_move(scene: Scene, seat: int) -> bool:
    return scene.in_play and scene.history.position.seat == seat


def _name(scene: Scene, seat: int) -> Line:
    history = scene.history
    name = history.players[seat]
    pointer = ("strong", "▶ " if _is_to_move(scene, seat) else "  ")
    you = ("dim", " (you)" if history.start.seat == seat and name != "you" else "")
    if history.game.has_dice:
        return [pointer, (f"seat{seat}", name), you]
    return [pointer, (SYMBOLS[seat], f"{SYMBOLS[seat].upper()} {name}"), you]


def _clock(scene: Scene, seat: int) -> Line:
    time_ms, counts_down = scene.clocks_ms[seat], scene.counts_down[seat]
    if time_ms is None:
        return []
    minutes, seconds = divmod((math.ceil if counts_down else math.floor)(time_ms / 1000), 60)
    style = "current" if _is_to_move(scene, seat) else ""
    if counts_down and time_ms < _HURRY_MS:
        style = "hurry" if style else "error"
    return [(style, f" {'' if counts_down else '+'}{minutes}:{seconds:02} ")]


def _holdings(scene: Scene, seat: int, *, pips: bool = True) -> list[Line]:
    position = scene.history.position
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


def _dice(scene: Scene, position: OxoPosition) -> list[Line]:
    rolled = position.dice if scene.in_play else None
    symbol, number = tuple(rolled or "  ")
    frame = "" if rolled and position.phase == "rolled" else "dim"
    faces = [(frame, "  │ "), (symbol.lower() if symbol in "OX" else "strong", symbol)]
    faces += [(frame, " │ │ "), ("strong", number), (frame, " │")]
    lines = [[(frame, "  ┌───┐ ┌───┐")], faces, [(frame, "  └───┘ └───┘")]]
    if scene.in_play and (chain := scene.chain(position)):
        lines[0].append(("", f" chain in {chain}"))
    if scene.in_play and position.x2:
        lines[1].append(("", f" x2: {position.x2} more {position.x2_symbol}"))
    return lines
