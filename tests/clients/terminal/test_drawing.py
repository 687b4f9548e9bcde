"""What is drawn, without its colours."""

from dataclasses import replace

import pytest

from oxo_clients.terminal.drawing.layout import arrange, as_text
from oxo_clients.terminal.drawing.text import PALETTE, paragraph, unstyled, width_of
from oxo_clients.terminal.drawing.view import GameView
from oxo_clients.terminal.history import History
from oxo_clients.terminal.play import game_state
from oxo_clients.terminal.play.help import help_pages, prompt
from oxo_engine import GAMES, get_game
from oxo_protocol import NewGame
from tests.terminals import random_history

# On board B, this makes b2-d2, and opens a chain.
MADE = "roll =X5 X@c2 end roll =O7 O@f3 end roll =X8 X@c3 end roll =O1 O@d2"


def view_after(moves, game="oxo-b", players=("ann", "bob"), **facts):
    history = History(NewGame("1-1", game, 0, players, False))
    for move in moves.split():
        history.play(move)
    return GameView(history, is_our_move=True, **facts)


def window(view, width=80, height=23):
    return arrange(view, paragraph(prompt(view), width), width, height)


@pytest.mark.parametrize("game", GAMES)
def test_every_game_fits_80_by_24_with_the_line_to_type_in(game):
    history = random_history(game, 2)
    for ply in range(0, len(history.steps), 7):
        view = GameView(history.up_to(ply), (600_000, 5_000), (True, True), is_our_move=True)
        if view.history.position.awaits_roll:
            continue
        lines = window(view)
        text = unstyled(lines)
        assert len(lines) <= 23
        assert {width_of(line) for line in lines} == {80}
        assert " ".join(text.split()).endswith(prompt(view))
        assert "too small" not in text
        assert "10:00" in text
        assert text.isascii()
        styles = {name for line in lines for style, _ in line for name in style.split(",")}
        assert styles <= {"", *PALETTE}


@pytest.mark.parametrize("game", ["oxomium", "oxo-a", "oxo-all"])
def test_any_window_and_any_name_stay_in_bounds(game):
    view = view_after("", game, ("井" * 40, "b"))
    for width, height in ((1, 1), (30, 10), (60, 15), (80, 23), (200, 60)):
        lines = window(view, width, height)
        assert len(lines) <= max(height, 3)
        assert {width_of(line) for line in lines} == {width}
    assert "too small" in unstyled(window(view, 50, 8))


@pytest.mark.parametrize("game", GAMES)
@pytest.mark.parametrize("on_server", [False, True])
def test_help_fits_above_the_clocks(game, on_server):
    for page in help_pages(get_game(game), on_server=on_server):
        assert len(page.splitlines()) <= 19
        assert max(map(len, page.splitlines())) <= 80


def test_a_nested_board_shows_what_is_won_legal_and_last():
    text = as_text(view_after("e5 d5 b5 d4 b2 d6 b8", "oxomium"))
    assert "#5== O won ==#" in text
    assert "# O   e4  f4 #" in text
    assert "(X)" in text.splitlines()[13]
    assert "boards won: 5" in text


def test_the_cells_that_fit_the_dice_are_in_brackets():
    view = view_after("roll =X5")
    marks = [move for move in view.history.position.legal_moves() if "@" in move]
    assert as_text(view).count("[") == as_text(view).count("[5]") == len(marks) > 0


def test_an_oxo_is_not_given_away_until_it_is_struck():
    made, missed = view_after(MADE), view_after(MADE.replace("O@d2", "O@b1"))
    assert made.history.position.new_lines
    assert made.history.position.plain_marks()
    assert not missed.history.position.new_lines
    assert prompt(made) == prompt(missed)
    assert "chain" not in unstyled(window(made)).lower()
    assert "[" not in as_text(made)

    struck = view_after(f"{MADE} b2-d2")
    assert "O---X--(O)" in as_text(struck)
    assert "Chain: you may add any O" in prompt(struck)
    assert "[" not in as_text(struck)
    assert "[" in as_text(replace(struck, show_oxos=True))


def test_a_claim_is_not_given_away():
    view = view_after("roll =X5 X@c2 end roll =O1 O@b1 end")
    assert view.history.position.claims
    assert prompt(view) == prompt(view_after(""))
    assert "[" not in as_text(view)
    assert "[1]" in as_text(replace(view, show_oxos=True))


def test_only_the_movers_clock_runs(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(game_state.time, "monotonic", lambda: now[0])
    pair = game_state.Clocks()
    assert pair.read() == (None, None)
    pair.set(0, (5000, 0))
    now[0] = 2
    assert pair.read() == (3000, 0)
    pair.set(1, (3100, 0))
    now[0] = 6
    pair.stop()
    now[0] = 9
    assert (pair.read(), pair.counts_down) == ((3100, 4000), (True, False))
