"""Single rules, and the words that refuse a move."""

import re

import pytest

from oxo_engine import IllegalMoveError, InputError, get_game, perft


def after(game, moves):
    position = get_game(game).start()
    for move in moves.split():
        position = position.play(move)
    return position


@pytest.mark.parametrize(
    ("game", "moves", "move", "reason"),
    [
        ("oxomium", "", "a1", "you must play in board 5"),
        ("oxomium", "f4", "a1", "you must play in board 3"),
        ("oxomium", "e5", "e5", "e5 is taken"),
        ("oxo-b", "roll =X4", "X@c3", "c3 shows 8, the die shows 4"),
        ("oxo-c", "roll =X1", "X@a1", "a1 shows 7, 4, 2, the die shows 1"),
        ("oxo-b", "roll =X8", "O@c3", "the die shows X, not O"),
        ("oxo-b", "", "O@c3", "roll first"),
        ("oxo-b", "", "end", "you must roll"),
        ("oxo-b", "", "=X8", "only the referee"),
        ("oxo-b", "roll =X8", "end", "you must place it"),
        ("oxo-b", "pick:X@a1", "pick:X@b1", "already played a blue card"),
        ("oxo-b", "roll =X8 change:1", "reroll", "already played a brown card"),
        ("oxo-a", "roll =X7", "X@a1", "next to the printed OXO"),
        ("oxo-a", "", "d4-f4", "d4-f4 is already struck"),
        ("oxo-a", "", "a1-c1", "a1-c1 is not an OXO"),
        ("oxo-all", "", "h1-j1", "on one board"),
    ],
)
def test_a_refused_move_says_why(game, moves, move, reason):
    with pytest.raises(IllegalMoveError, match=re.escape(reason)):
        after(game, moves).play(move)


def test_the_position_string_of_the_rules():
    assert after("oxomium", "e5 d4").fen() == (
        "........./........./........./...o...../....x..../........./........./........./........."
        " ......... x 1"
    )


def test_a_won_board_stays_in_play_only_in_oxomium():
    moves = "d4 b2 e4 e2 f4 h2"
    assert after("oxomium", moves).legal_moves() == ("d5", "e5", "f5", "d6", "e6", "f6")
    assert len(after("ultimate", moves).legal_moves()) == 81 - 9 - 3


def test_an_oxo_scores_only_when_struck_from_either_end():
    formed = after("oxo-b", "pick:X@c2 roll =O1 O@d2")
    assert formed.score == (0, 0)
    assert formed.play("D2-B2") == formed.play("b2-d2")
    assert formed.play("b2-d2").score == (1, 0)
    assert formed.play("end").play("b2-d2").score == (0, 1)


def test_a_scoring_mark_passed_over_is_the_opponents_claim():
    position = after("oxo-b", "pick:X@c2 roll =O1 O@b1 end")
    assert "O@d2" in position.state()["claims"]
    assert position.play("O@d2").state()["chain"] == "O"


def test_positions_that_are_mirror_images_share_a_key():
    def keys(position):
        return {position.play(move).symmetry_key() for move in position.legal_moves()}

    assert len(keys(get_game("oxomium").start())) == 3
    assert len(keys(get_game("ultimate").start())) == 15


def test_wrong_names_and_depths_are_explained():
    assert get_game(" OXO-A ") == get_game("oxo-a")
    with pytest.raises(InputError, match="did you mean oxomium"):
        get_game("oxomim")
    with pytest.raises(InputError, match="from 0 to 81"):
        perft(get_game("ultimate").start(), -1)
