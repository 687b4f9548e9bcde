"""Clocks, and records that do and do not pass verification."""

import json
from random import Random

import pytest
from msgspec.structs import replace

from oxo_engine import GameRecord, InputError, Limit, Playthrough, RecordError, get_game, verify
from oxo_engine.clock import Clock


@pytest.fixture(scope="module")
def record():
    played, random = Playthrough(get_game("oxo-d"), bytes(32)), Random(1)
    while not played.position.outcome:
        played.play(random.choice(played.position.legal_moves()))
    return GameRecord(
        format=1,
        game_id="1-1",
        game="oxo-d",
        players=("ann", "bob"),
        winner=played.position.outcome.winner,
        reason=played.position.outcome.reason,
        score=played.position.score,
        clock=(Limit(movetime_ms=10), Limit(movetime_ms=10)),
        opening=0,
        moves=played.moves,
        times_ms=[None if move[0] == "=" else 1.5 for move in played.moves],
        layout=played.game.layout,
        commitment=played.commitment,
        secret=played.secret.hex(),
    )


def test_a_record_reads_back_and_verifies(record):
    later = json.loads(record.to_json()) | {"a_later_field": 1}
    assert GameRecord.from_json(json.dumps(later)) == record
    verify(record)


def other_roll(record):
    moves = list(record.moves)
    at = next(index for index, move in enumerate(moves) if move[0] == "=")
    moves[at] = "=O1" if moves[at] != "=O1" else "=O2"
    return {"moves": moves}


@pytest.mark.parametrize(
    ("forge", "cause"),
    [
        (lambda r: {"winner": 1 - r.winner}, "the moves give a win"),
        (lambda r: {"reason": "resign"}, "the moves give"),
        (lambda r: {"score": (99, 0)}, "the score"),
        (lambda r: {"secret": "11" * 32}, "commitment"),
        (lambda r: {"secret": None}, "needs its layout"),
        (other_roll, "the secret rolls"),
        (lambda r: {"moves": ["end", *r.moves[1:]]}, "move 1, 'end'"),
        (lambda r: {"times_ms": r.times_ms[1:]}, "times"),
        (lambda r: {"times_ms": [111.0, *r.times_ms[1:]]}, "more than the clock allowed"),
        (lambda r: {"moves": [], "times_ms": [], "score": (0, 0)}, "not over"),
        (lambda r: {"game": "chess"}, "unknown game"),
        (lambda r: {"opening": 10**6}, "opening is longer"),
    ],
)
def test_a_forged_record_fails_verification(record, forge, cause):
    with pytest.raises(RecordError, match=cause):
        verify(replace(record, **forge(record)))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("[]", "not a game record"),
        ('{"format": 1}', "missing required field"),
        ('{"format": 2}', "has format 2"),
        ('{"x": ' + "[" * 100_000, "not a game record"),
    ],
    ids=range(4),
)
def test_an_unreadable_record_is_explained(line, cause):
    with pytest.raises(RecordError, match=cause):
        GameRecord.from_json(line)


def test_fractions_of_a_millisecond_run_a_clock_out():
    clock = Clock((Limit(time_ms=10), Limit(time_ms=10)), margin_ms=0)
    for _ in range(25):
        clock.charge(0, 0.4, turn_passed=True)
    assert clock.allowance_ms(0) == pytest.approx(0)


def test_the_increment_comes_when_the_turn_passes_and_a_clock_stops_at_zero():
    clock = Clock((Limit.from_tc("1+0.5"), Limit.from_tc("1")), margin_ms=100)
    clock.charge(0, 300, turn_passed=False)
    assert clock.reading() == (700, 1000)
    clock.charge(0, 750, turn_passed=True)
    assert clock.reading() == (500, 1000)


def test_grace_is_for_the_first_move_alone():
    clock = Clock((Limit(time_ms=500, movetime_ms=100, grace_ms=1000), Limit()), margin_ms=0)
    assert clock.allowance_ms(0) == 1100
    clock.charge(0, 1050, turn_passed=True)
    assert (clock.allowance_ms(0), clock.reading()) == (100, (450, 0))


@pytest.mark.parametrize(
    "tc", ["", "fast", "-1+0", "0+1", "1+", "nan", "1e9", "99999999+0", "0:00+1", "1441:00"]
)
def test_a_wrong_time_control_is_refused(tc):
    with pytest.raises(InputError):
        Limit.from_tc(tc)


@pytest.mark.parametrize(
    ("tc", "seconds"),
    [("1:30+1", "90+1"), (" 01:00 + .5", "60+0.5"), ("0:05", "5+0"), ("90:59.125+2", "5459.125+2")],
)
def test_a_clock_in_minutes_is_the_same_clock(tc, seconds):
    assert Limit.from_tc(tc) == Limit.from_tc(seconds)
    assert str(Limit.from_tc(tc)) == seconds


@pytest.mark.parametrize("tc", ["1:75+1", "1:60", "1:300", "1:.5"])
def test_a_minute_has_sixty_seconds(tc):
    with pytest.raises(InputError, match="seconds are from 00 to 59"):
        Limit.from_tc(tc)


@pytest.mark.parametrize("tc", ["1:", ":30", "1:00:00", "1.5:30", "1:-5", "60+0:05"])
def test_other_colons_are_refused_with_an_example(tc):
    with pytest.raises(InputError, match=r"like 10\+0.1 or 1:30\+1"):
        Limit.from_tc(tc)
