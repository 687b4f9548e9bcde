"""Extending an event, and stopping one after its games in play."""

import signal
from pathlib import Path

import pytest

from oxo_server.storage.event_lock import is_asked_to_stop, lock_event, running_events
from tests.commands import OXO, essence, oxo, oxo_json, refusal, running, scripted, stored
from tests.events.support import quick, untimed

pytestmark = pytest.mark.usefixtures("scratch")
BOTS = [quick(name) for name in "abcd"]
IN_MEMORY = ["--workers", 1, "--seed", 1]


@pytest.mark.parametrize(
    ("event", "games", "more"),
    [
        (["match", *BOTS[:2]], 4, 9),
        (["match", *BOTS[:2], "--repeat", 4, "--openings", "random:4"], 5, 12),
        (["match", *BOTS[:2], "--sprt", "0,1"], 6, 10),
        (["tournament", *BOTS[:3]], 2, 5),
        (["tournament", *BOTS[:2], "--format", "tour"], 4, 8),
    ],
)
def test_an_extended_event_is_one_that_was_longer_at_first(event, games, more, memory_bots):
    longer = oxo_json(*event, *IN_MEMORY, "--games", more, "--db", "longer.db")
    oxo(*event, *IN_MEMORY, "--games", games)
    extended = oxo_json("resume", "--games", more, "--workers", 1)
    assert untimed(extended) == untimed(longer)
    assert essence(stored()) == essence(stored("longer.db"))
    assert oxo_json("resume") == oxo_json("resume", "--games", more) == extended


@pytest.mark.parametrize(
    ("event", "more", "cause"),
    [
        (["match", *BOTS[:2], "--games", 4], 2, "has 4 already"),
        (["match", *BOTS[:2], "--games", 4], 0, "has 4 already"),
        (["match", quick("a", 0.01), quick("b", 1), "--sprt", "0,200"], 500, "has ended"),
        (["tournament", *BOTS, "--format", "swiss"], 4, "a Swiss"),
        (["tournament", *BOTS[:3], "--games", 1], 4, "odd number"),
        (["tournament", *BOTS[:2], "--format", "tour"], 6, "multiple"),
        (["tune", "cmd:tunable a", "--param", "X", "--games", 2], 4, "a tuning run"),
    ],
)
def test_what_cannot_be_extended_is_left_as_it_was(event, more, cause, memory_bots):
    result = oxo_json(*event, *IN_MEMORY)
    assert cause in refusal("resume", "--games", more)
    assert oxo_json("resume") == result


def test_a_new_build_leaves_a_match_unextended(memory_bots):
    Path("weights").write_text("old")
    result = oxo_json("match", quick("a", 0.5, "weights"), BOTS[1], "--games", 2, *IN_MEMORY)
    Path("weights").write_text("newer")
    assert "has changed" in refusal("resume", "--games", 4, status=1)
    assert oxo_json("resume") == result


@pytest.mark.parametrize(
    ("command", "how"), [("match", "signal"), ("match", "command"), ("ladder", "command")]
)
def test_every_game_that_began_is_finished_and_stored(command, how):
    bots = [f"{name}={scripted(f'heard={name}', 'slow=0.001')}" for name in "ab"]
    with running(
        *OXO, command, *bots, "--games", 1000, "--concurrency", 3, "--workers", 1
    ) as runner:
        for _ in range(3):
            assert runner.stdout.readline()
        if how == "signal":
            runner.send_signal(signal.SIGQUIT)
        else:
            assert oxo_json("stop") == {"event": 1, "games": len(stored())}
        errors = runner.communicate()[1]
    assert runner.returncode == 1
    assert "stopped as asked" in errors
    assert ("oxo resume" in errors) == (command == "match")
    assert Path("a").read_text().count('"newgame"') == len(stored()) < 1000
    assert "is running" in refusal("stop", status=1)


def test_a_request_that_a_killed_runner_left_behind_stops_nobody(memory_bots):
    oxo("match", *BOTS[:2], "--games", 2, *IN_MEMORY)
    db = Path("oxo.db")
    Path("oxo.db-event1.lock").write_text("stop\n")
    assert running_events(db) == []
    with lock_event(db, 1):
        assert running_events(db) == [1]
        assert not is_asked_to_stop(db, 1)
        assert " 7 is running" in refusal("stop", "--event", 7, status=1)
        oxo("match", *BOTS[:2], "--games", 2, *IN_MEMORY)
        with lock_event(db, 2):
            assert "events 1, 2 are running" in refusal("stop", status=1)


def test_a_game_with_no_partner_is_pointed_out(memory_bots):
    assert "no partner" not in oxo("match", *BOTS[:2], "--games", 2, *IN_MEMORY).stdout
    assert "in the score alone: 1" in oxo("resume", "--games", 3).stdout
