"""Finding moves to a nested position."""

from pathlib import Path
from random import Random

import pytest

from oxo_engine import InputError, get_game
from oxo_engine.nested import move_finder
from oxo_engine.nested.grid import PLACES
from oxo_engine.nested.move_finder import find_moves
from oxo_engine.notations import UnreachableError, position_after

OXOMIUM, ULTIMATE = get_game("oxomium"), get_game("ultimate")
LATE = (Path(__file__).with_name("data") / "late-positions.txt").read_text().splitlines()[1:]


def random_game(game, random):
    positions = [game.start()]
    while legal := positions[-1].legal_moves():
        positions.append(positions[-1].play(random.choice(legal)))
    return positions


def first_moves(position, target, dead_ends):
    """The search of release 0.1.0, which tries every order of the target's marks."""
    if position == target:
        return ()
    if position not in dead_ends:
        for move in position.legal_moves():
            *_, row, column = PLACES[move]
            if target.rows[row][column] == "xo"[position.seat]:
                rest = first_moves(position.play(move), target, dead_ends)
                if rest is not None:
                    return (move, *rest)
        dead_ends.add(position)
    return None


def moves_or_none(target):
    try:
        return find_moves(target)
    except UnreachableError as error:
        assert "no legal moves lead" in str(error)  # noqa: PT017
        return None


@pytest.mark.parametrize("name", ["oxomium", "ultimate", "ultimate-count"])
def test_every_position_of_a_game_is_reached_from_the_first_to_the_last(name):
    game, random = get_game(name), Random(name)
    for _ in range(4):
        for target in random_game(game, random):
            assert position_after(find_moves(target), game.start()) == target


@pytest.mark.parametrize(
    ("game", "fen"),
    [
        *((ULTIMATE, fen) for fen in LATE),
        # The first ranking of the marks leads nowhere in these.
        (
            ULTIMATE,
            "x...oxx.x/..xxxo.o./oooo..ooo/oo.xxoo.x/.xxox.oxo/oooo.ooo./xxox.oxx./xoxx.xx.x"
            "/xxxxooox. o.oo.oxx. x -",
        ),
        (
            OXOMIUM,
            ".xooooxox/xooxooxo./xoxxoxoox/ooooxxxxx/.o.oxo.xx/xooxxxo.x/oxxxxoxox/xxoxxoxoo"
            "/oooxoxoxo .oooxxox. o 3",
        ),
    ],
    ids=range(14),
)
def test_hard_positions(game, fen):
    assert position_after(find_moves(game.read_fen(fen)), game.start()).fen() == fen


@pytest.mark.parametrize(("game", "marks"), [(OXOMIUM, 36), (ULTIMATE, 22)], ids=str)
def test_early_positions_keep_the_moves_of_the_first_release(game, marks):
    random = Random(1)
    for _ in range(5):
        for target in random_game(game, random)[marks::-7]:
            assert find_moves(target) == first_moves(game.start(), target, set())


@pytest.mark.parametrize("game", [OXOMIUM, ULTIMATE], ids=str)
def test_a_position_is_called_impossible_only_if_an_exhaustive_search_agrees(game):
    random, verdicts = Random(2), []
    while len(verdicts) < 150:
        # Few boards are used, so that some are won early.
        position = game.start()
        for _ in range(random.randrange(1, 17)):
            legal = position.legal_moves() or [None]
            move = min(legal, key=lambda move: move and PLACES[move][1] * random.random())
            position = position.play(move) if move else position
        text = list(position.fen())
        one, other = (random.choice([i for i in range(89) if text[i] in "xo"]) for _ in range(2))
        text[one], text[other] = text[other], text[one]
        text[-1] = random.choice([text[-1], "-", "1", "2"])
        try:
            target = game.read_fen("".join(text))
        except InputError:
            continue
        moves = first_moves(game.start(), target, set())
        assert moves_or_none(target) == moves
        verdicts.append(moves is None)
    assert 20 < sum(verdicts) < 130


def test_a_position_with_the_wrong_side_to_move_says_so():
    with pytest.raises(UnreachableError, match="X has 1 marks and O has 0, so it cannot be X's"):
        find_moves(OXOMIUM.read_fen(OXOMIUM.start().play("e5").fen().replace(" o ", " x ")))


def test_a_search_that_runs_out_of_steps_does_not_call_the_position_impossible(monkeypatch):
    monkeypatch.setattr(move_finder, "_STEPS_A_TRY", 10)
    monkeypatch.setattr(move_finder, "MAX_STEPS", 20)
    with pytest.raises(UnreachableError, match="no moves to this position were found"):
        find_moves(ULTIMATE.read_fen(LATE[0]))


def test_a_late_position_always_gives_the_same_moves():
    assert " ".join(find_moves(ULTIMATE.read_fen(LATE[0]))) == (
        "h9 f7 i1 h2 f4 g2 b4 d1 c3 g7 b1 d2 c6 i7 i2 g6 a8 a6 b9 d9 a7 b3 e8 f5 g4 b2 e4"
        " e3 d8 b5 f6 g8 b6 e7 f2 i5 g5 a5 c5 h5 d6 c8 i4 h1 e1 e2 d5 a4 c1 i3 i9"
    )
