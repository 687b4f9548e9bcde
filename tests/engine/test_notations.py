"""Other programs' notations."""

import re
from itertools import permutations
from random import Random

import pytest

from oxo_engine import InputError, get_game
from oxo_engine.notations import (
    NOTATIONS,
    UnreachableError,
    position_after,
    read_choices,
    read_line,
    read_position,
    split_moves,
    write_move,
    write_moves,
    write_position,
)

OXOMIUM, ULTIMATE = get_game("oxomium"), get_game("ultimate")
# These are the top right of board 5, the bottom middle of board 3, and the top left of board 8.
MOVES = ("f4", "h3", "d7")
WRITTEN = {
    "oxo": "f4 h3 d7",
    "codingame": "3 5, 2 7, 6 3",
    "index-rows": "32 25 57",
    "index-boards": "38 25 63",
    "digits-0": "42 27 70",
    "digits-1": "53 38 81",
    "letters": "ec ch ha",
    "letter-digit": "E3 C8 H1",
    "utttai": "X38O25X63",
}
STATE = "0" * 25 + "2" + "0" * 12 + "1" + "0" * 24 + "1" + "0" * 17 + "0" * 9 + "200"


@pytest.mark.parametrize("notation", NOTATIONS)
def test_each_notation_spells_the_same_moves(notation):
    assert write_moves(MOVES, notation) == WRITTEN[notation]
    assert read_line(WRITTEN[notation], ULTIMATE, notation) == MOVES
    words = split_moves(WRITTEN[notation], notation)
    assert read_choices(", ".join(words), ULTIMATE.start(), notation) == MOVES


@pytest.mark.parametrize("notation", NOTATIONS)
def test_whatever_is_written_is_read_back(notation):
    for cell in ULTIMATE.start().legal_moves():
        assert read_choices(write_move(cell, notation), ULTIMATE.start(), notation) == (cell,)
    for game in map(get_game, ("oxomium", "ultimate", "ultimate-count")):
        random, position, moves = Random(notation), game.start(), ()
        while True:
            assert read_position(write_position(position, notation), game, notation) == position
            if len(moves) < 3 or position.outcome:
                assert read_line(write_moves(moves, notation), game, notation) == moves
            if position.outcome:
                break
            moves += (random.choice(position.legal_moves()),)
            position = position.play(moves[-1])


@pytest.mark.parametrize(
    ("notation", "text"),
    [
        ("oxo", "startpos 1.F4, h3 2. d7"),
        ("codingame", "-1 -1 3 5 2 7 6 3"),
        ("codingame", "[(3, 5), (2, 7), (6, 3)]"),
        ("codingame", "1. 3,5\t2,7 2. 6,3"),
        ("index-rows", "[32,25,57]"),
        ("index-boards", "1. 38 25 2. 63"),
        ("digits-0", "4 2, 2 7, 7 0"),
        ("digits-1", "5.3 3.8 8.1"),
        ("digits-1", "5/3 3-8 8:1"),
        ("letters", "1.Ec cH 2.HA"),
        ("utttai", "38 25 63"),
        ("utttai", "https://uttt.ai/init?actions=x38o25x63"),
        ("utttai", f"https://www.uttt.ai/init?state={STATE}"),
        ("utttai", f"evaluatedState{{{STATE} 9 0.5}} evaluatedActions{{2 0 1 0.1,2 1 8 0.2}}"),
        ("utttai", f'"{STATE}",'),
        ("letters", position_after(MOVES, ULTIMATE.start()).fen()),
    ],
    ids=range(16),
)
def test_lines_as_people_write_them(notation, text):
    assert read_line(text, ULTIMATE, notation) == MOVES


@pytest.mark.parametrize(
    ("notation", "given"), sorted(set(permutations(NOTATIONS, 2)) - {("index-boards", "utttai")})
)
def test_a_line_under_the_wrong_flag_is_refused_with_the_right_one(notation, given):
    # Only a first or a last board or cell tells the digits from 0 and from 1 apart.
    text = write_moves((*MOVES, "c3", "g7", "b1"), notation)
    with pytest.raises(InputError, match=f"--notation {notation}"):
        read_line(text, ULTIMATE, given)


@pytest.mark.parametrize(
    ("notation", "text", "cause"),
    [
        ("oxo", STATE, "--notation utttai"),
        ("codingame", f"uttt.ai/init?state={STATE}", "--notation utttai"),
        ("oxo", "4.4 4.0", "--notation digits-0"),
        ("oxo", "40", "index-rows or --notation index-boards or --notation digits-0"),
        ("oxo", "aa ii", "looks like --notation letters"),
        ("index-rows", "4.4", "'4.4' is not a move in index-rows"),
        ("index-rows", "40 30.", "move 2, '30.'"),
        ("index-rows", "40 81", "give an index from 0 to 80$"),
        ("codingame", "4 4 3", "move 2, '3'"),
        ("codingame", "4 4 0 0", "move 2, '0 0': you must play in board 5"),
        ("utttai", "X40X36", "move 2, 'X36': it is O's turn"),
        ("utttai", STATE[1:], "93 digits, not 92"),
        ("utttai", f"{STATE} X1", "without ' X1'"),
        ("utttai", f"3{STATE[1:]}", "digit 1 must be from 0 to 2"),
        ("utttai", f"{STATE[:81]}3{STATE[82:]}", "digit 82 a 0, not a 3"),
        ("utttai", f"{STATE[:92]}1", "digit 93 a 0, not a 1"),
    ],
    ids=range(16),
)
def test_a_wrong_line_is_refused_with_its_cause(notation, text, cause):
    with pytest.raises(InputError, match=cause) as refused:
        read_line(text, ULTIMATE, notation)
    assert not isinstance(refused.value, UnreachableError)


def test_one_move_under_the_wrong_flag_names_the_right_one():
    with pytest.raises(InputError, match="--notation letters"):
        read_choices("ee", ULTIMATE.start())


def test_what_only_ultimate_allows_names_that_game():
    with pytest.raises(InputError, match="legal with --game ultimate"):
        read_line("0 0", OXOMIUM, "codingame")
    with pytest.raises(UnreachableError, match="reached with --game ultimate"):
        read_line(ULTIMATE.start().play("b1").fen(), OXOMIUM)


def test_the_digits_of_a_drawn_board_and_of_a_game_won_by_count():
    assert write_position(position_after(MOVES, ULTIMATE.start()), "utttai") == STATE
    game, random = get_game("ultimate-count"), Random(0)
    position = game.start()
    while (
        position.closed != 0o777
        or position.outcome.reason == "line"
        or sum(position.won).bit_count() != 7
    ):
        legal = position.legal_moves()
        position = position.play(random.choice(legal)) if legal else game.start()
    owners = position.fen().split()[1]
    assert "." in owners
    assert position.outcome.winner is not None
    boards = owners.translate(str.maketrans("xo.", "123"))
    assert re.fullmatch(f"[012]{{81}}{boards}[12]93", write_position(position, "utttai"))


def test_a_dice_game_has_only_our_notation():
    game = get_game("oxo-a")
    assert read_line("ROLL =x1", game) == ("roll", "=X1")
    with pytest.raises(InputError, match="cannot start from a position"):
        read_line(position_after(("roll", "=X1"), game.start()).fen(), game)
    with pytest.raises(InputError, match="oxo-a has only the notation oxo"):
        read_line("roll", game, "codingame")
