"""Reading what a person types."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oxo_clients.terminal.play.entry import read_move
from oxo_engine import GAMES, MoveError, get_game
from tests.terminals import random_history

# On board B there is an O at b2, and d2 and c2 show 1 and 5.
HALF_MADE = "roll =X5 X@c2 end"
MADE = f"{HALF_MADE} roll =O1 O@d2"


def after(moves, game="oxo-b"):
    position = get_game(game).start()
    for move in moves.split():
        position = position.play(move)
    return position


@pytest.mark.parametrize(
    ("moves", "spellings", "move"),
    [
        ("", ["", " ", "r", "ROLL"], "roll"),
        ("", ["pick x c3", "p X C3", "pick:x@c3", "pick c3 x"], "pick:X@c3"),
        ("roll =X5", ["c2", " C 2 ", "x c2", "xc2", "c2 x", "X@c2", "\uff43\uff12"], "X@c2"),
        ("roll =J5", ["o c2"], "O@c2"),
        ("roll =X5", ["change 4", "ch4", "Change: 4"], "change:4"),
        ("roll =X5", ["rr", "re-roll"], "reroll"),
        (MADE, ["c2", "b2 d2", "d2-b2", "d2 c2 b2", "strike c2", "s b2,d2"], "b2-d2"),
        (MADE, ["", "e", "end", "pass"], "end"),
        (f"{MADE} end", ["c2"], "b2-d2"),
        (f"{MADE} end", [""], "roll"),
    ],
)
def test_a_move_has_many_spellings(moves, spellings, move):
    assert {read_move(after(moves), text) for text in spellings} == {move}


def test_columns_o_and_p_are_not_taken_for_a_symbol_or_a_pick():
    position = after("roll =OJ", "oxo-all")
    assert [read_move(position, text) for text in ("o1", "o o1", "p1")] == ["O@o1", "O@o1", "O@p1"]


@pytest.mark.parametrize(
    ("moves", "text", "cause"),
    [
        ("", "c3", "roll first"),  # And no card is spent unasked.
        ("", "pick c3", "say which symbol"),
        ("", "change", "change takes a face"),
        ("", "z9", "off the board"),
        ("", "what?", "'what[?]' is no move"),
        ("roll =J5", "c2", "either symbol fits"),
        ("roll =X5", "a1", "a1 shows 8, the die shows 5"),
        ("roll =X5", "", "type its cell"),
        (MADE, "b2", "b2 is taken, and is not the middle of an unstruck OXO"),
        (f"{MADE} b2-d2", "d2 b2", "already struck"),
        (f"{MADE} end roll =X1", "c2", "only before you roll"),
    ],
)
def test_a_refusal_names_the_cause(moves, text, cause):
    with pytest.raises(MoveError, match=cause):
        read_move(after(moves), text)


def test_enter_does_not_throw_x2_marks_away():
    with pytest.raises(MoveError, match="mark to place"):
        read_move(after("roll =X4 X@c3", "oxo-d"), "")
    assert read_move(after("roll =X8 X@e2", "oxo-d"), "") == "roll"


@pytest.mark.parametrize("game", GAMES)
def test_every_standard_spelling_reads_as_itself(game):
    for step in random_history(game, 1).steps[::9]:
        moves = () if step.after.awaits_roll else step.after.legal_moves()[::5]
        assert tuple(read_move(step.after, move) for move in moves) == moves


@given(st.text() | st.text("abcopsx12389 -@:", max_size=8), st.sampled_from(["", "roll =JJ", MADE]))
def test_any_text_is_a_legal_move_or_is_refused(text, moves):
    position = after(moves)
    try:
        move = read_move(position, text)
    except MoveError:
        return
    assert move in position.legal_moves()
