"""The drawing with names, which netcat shows, and the rules in brief."""

import pytest

from oxo_engine import GAMES, get_game
from oxo_engine.diagram import draw_game
from oxo_engine.rules_text import rules_text
from tests.terminals import random_history

NAMES = ("ann", "bob")
MADE = "roll =X5 X@c2 end roll =O7 O@f3 end roll =X8 X@c3 end roll =O1 O@d2"  # This makes b2-d2.


def after(game, moves):
    position = get_game(game).start()
    for move in moves.split():
        position = position.play(move)
    return position


def test_a_won_board_keeps_its_number():
    position = after("oxomium", "e5 d5 b5 d4 b2 d6 b8")
    assert "   4 O 6   4 5 6\n" in draw_game(position, NAMES)
    assert "   4 O 6\n" in position.draw()


def test_a_line_is_drawn_only_once_it_is_struck():
    assert "-" not in draw_game(after("oxo-b", MADE), NAMES)
    struck = after("oxo-b", f"{MADE} b2-d2")
    assert "[O]-[X]-[O]" in draw_game(struck, NAMES)
    assert "-" not in struck.draw()


@pytest.mark.parametrize("game", ["oxo-a", "oxo-d", "oxo-all"])
def test_each_stroke_lies_between_the_marks_that_it_joins(game):
    history = random_history(game, 2)
    header, *lines = draw_game(history.position, NAMES).splitlines()
    rows = {line[:2].strip(): y for y, line in enumerate(lines)}
    strikes = [step.move.split("-") for step in history.steps if step.is_strike]
    steep = [(first, last) for first, last in strikes if first[1:] != last[1:]]
    assert steep
    for first, last in steep:
        x0, x1 = header.index(first[0]), header.index(last[0])
        stroke = "|" if x0 == x1 else "\\" if x0 < x1 else "/"
        assert lines[rows[first[1:]] + 1][x0 + (x1 - x0) // 4] in (stroke, "*")
        assert lines[rows[last[1:]] - 1][x1 - (x1 - x0) // 4] in (stroke, "*")


@pytest.mark.parametrize("game", GAMES)
def test_every_game_names_its_players_and_has_rules(game):
    start = get_game(game).start()
    assert all(name in draw_game(start, NAMES) for name in NAMES)
    assert "Seat" not in draw_game(start, NAMES)
    assert "to move" not in draw_game(start, NAMES, show_turn=False)
    assert "wins" in rules_text(start.game) or "draw" in rules_text(start.game)
