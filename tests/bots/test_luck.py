"""The luck of a game's rolls: that it has mean zero, and depends on nothing but the record."""

from random import Random

import pytest
from msgspec.structs import replace

from oxo_bots.best.luck import LuckMeter
from oxo_engine import GameRecord, MoveError, Playthrough, get_game
from tests.bots.support import NEEDS_KERNELS, OXO_GAMES, random_sheet_game

pytestmark = NEEDS_KERNELS

THROWS = 60  # The dice have 6 and 10 faces, so they repeat after this many random values.


@pytest.fixture(scope="module")
def meter(engine):
    return LuckMeter(print)


def record_of(game, moves):
    """A game that a fault ended after these moves."""
    return GameRecord(
        format=1,
        game_id="1-1",
        game=game.name,
        players=("ann", "bob"),
        winner=0,
        reason="disconnect",
        opening=0,
        moves=list(moves),
        times_ms=[None] * len(moves),
        layout=game.layout,
    )


def random_game(game, seed):
    """Return a game's moves, and the position before each roll by that roll's index."""
    random, rolls = Random(seed), {}
    played = Playthrough(game, random.randbytes(32))
    while played.position.outcome is None:
        steps = played.play(random.choice(played.position.legal_moves()))
        if len(steps) > 1:
            rolls[len(played.moves) - 1] = steps[0][1]
    return played.moves, rolls


def luck_of_each_throw(meter, game, moves, position):
    """The luck that the next roll adds, for each of the equally likely throws of the dice."""
    before = meter.luck_of(record_of(game, moves))
    luck = {
        roll: meter.luck_of(record_of(game, [*moves, roll])) - before
        for roll in position.legal_moves()
    }
    return [luck[position.roll_for(value)] for value in range(THROWS)]


def sheet_of(*top_rows):
    """Board B, with these cells at the start of its top rows and the digit 1 in all others."""
    rows = [row.split() for row in (*top_rows, *[""] * 8)[:8]]
    return get_game("oxo-b", layout=[row + ["1"] * (8 - len(row)) for row in rows])


def luck_after(meter, game, moves):
    return meter.luck_of(record_of(game, moves.split()))


@pytest.mark.parametrize("name", OXO_GAMES)
@pytest.mark.parametrize("own_board", [False, True])
def test_a_roll_has_no_luck_on_average(meter, name, own_board):
    game = random_sheet_game(name, Random(name)) if own_board else get_game(name)
    moves, rolls = random_game(game, 1)
    lucks = [luck_of_each_throw(meter, game, moves[:at], rolls[at]) for at in list(rolls)[:2]]
    assert max(map(max, lucks)) > 1e-6
    assert list(map(sum, lucks)) == pytest.approx([0, 0], abs=1e-12)


def test_a_roll_of_the_number_die_alone_has_no_luck_on_average(meter):
    game, moves = sheet_of("O X 5"), ["roll", "=O2", "roll"]
    position = game.start().play("roll").play("=O2").play("roll")
    luck = luck_of_each_throw(meter, game, moves, position)
    assert max(luck) > 1e-6
    assert sum(luck) == pytest.approx(0, abs=1e-12)


def test_a_roll_that_misses_is_unlucky_for_the_seat_that_threw_it(meter):
    game = sheet_of("O X 5 X 6 X 7")
    assert luck_after(meter, game, "roll =O5") > luck_after(meter, game, "roll =X2") < 0
    passed = "roll =X2 end"
    before = luck_after(meter, game, passed)
    scores, misses = (luck_after(meter, game, f"{passed} roll {r}") for r in ("=O5", "=X2"))
    assert max(scores, before) < misses


def test_a_line_that_is_not_struck_yet_counts_as_a_point(meter):
    game = sheet_of("O X 5", "", "", "O X 6 X 7")
    struck = luck_after(meter, game, "pick:O@c1 a1-c1 roll =O6")
    assert struck > 0
    assert luck_after(meter, game, "pick:O@c1 roll =O6") == struck


def test_no_roll_matters_to_a_seat_that_can_win_by_striking(meter):
    game = sheet_of(*["O X 1 X 1 X 1"] * 5)
    marks = [f"O@{column}{row}" for row in "12345" for column in "ceg"]
    assert luck_after(meter, game, f"pick:{' '.join(marks)} roll =O1") == pytest.approx(0)


def test_luck_depends_on_nothing_but_the_rolls_and_the_moves_before_them(meter):
    games = [get_game("oxo-c"), get_game("oxo-all"), random_sheet_game("oxo-d", Random(2))]
    records = [record_of(game, random_game(game, 3)[0]) for game in games]
    lucks = [meter.luck_of(record) for record in records]
    assert len({0, *lucks}) == 4
    other = LuckMeter(print)
    for record, luck in reversed(list(zip(records, lucks, strict=True))):
        assert other.luck_of(replace(record, winner=1, opening=20)) == luck


def test_a_game_with_no_roll_has_no_luck(meter):
    assert luck_after(meter, get_game("oxo-a"), "") == 0
    assert luck_after(meter, get_game("ultimate"), "e5") == 0


def test_a_roll_that_cannot_fall_is_refused(meter):
    with pytest.raises(MoveError):
        luck_after(meter, get_game("oxo-a"), "roll =7")
