"""Every fault loses for the right reason, the event goes on, and nothing is left running."""

import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import psutil
import pytest

from tests.commands import (
    OXO,
    is_alive,
    logged_pids,
    oxo,
    oxo_json,
    running,
    scripted,
    stored,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("scratch")
ONE_AT_A_TIME = ("--games", 2, "--concurrency", 1)
# A timeout also covers a bot's start, so it cannot be short. Both games wait it out at once, and
# test_executors.py checks the restart that follows it.
TIMEOUTS_TOGETHER = ("--timeout", 1.5, "--concurrency", 2)


@pytest.mark.parametrize(
    ("habits", "flags", "reason", "detail"),
    [
        ("crash", [], "disconnect", "exited with status 3"),
        ("crash child", [], "disconnect", "exited with status 3"),
        ("close", [], "disconnect", "closed its input or output"),
        ("hang", ["--set", "bad.tc=0.5"], "time", "did not move within"),
        ("hang child", ["--nodes", 1, *TIMEOUTS_TOGETHER], "time", "the timeout of 1.5 s"),
        ("slow=0.3", ["--set", "bad.movetime=100"], "time", "100 ms and a margin of 100 ms"),
        ("wrong-id", ["--set", "bad.movetime=100"], "time", "did not move"),
        ("unready", TIMEOUTS_TOGETHER, "time", "sent no `readyok`"),
        ("cheat=z9", [], "illegal", "'Z9' is not a move"),
        ("cheat==JJ", ["--game", "oxo-a"], "illegal", "only the referee"),
        ("hog=300", ["--set", "bad.memory=100"], "disconnect", "more than its 100 MB"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_loses_that_game(habits, flags, reason, detail):
    bad = "bad=" + scripted("pids", *habits.split())
    done = oxo("match", bad, scripted(), "--games", 2, *flags)
    records = stored()
    assert [(record.winner, record.reason) for record in records] == [(1, reason), (0, reason)]
    assert all(detail in record.detail for record in records)
    cause = ("memory" if "hog" in habits else "crash") if reason == "disconnect" else None
    assert [record.cause for record in records] == [cause, cause]
    assert detail in done.stderr
    assert f"bad lost by faults: {cause or reason} 2" in done.stdout
    assert len(logged_pids()) >= 2
    assert wait_until(lambda: not any(map(is_alive, logged_pids())))


def test_the_end_of_stderr_is_kept_and_shown_as_text():
    done = oxo("match", scripted("crash"), scripted(), "--games", 2, "--workers", 2)
    assert "  | my last \\x1b[31mwords" in done.stderr
    assert [record.stderr for record in stored()] == [["my last \\x1b[31mwords"]] * 2
    assert " wins (a crash)." in oxo("show").stdout


def test_a_cheat_is_told_why_before_the_result():
    oxo("match", scripted("cheat=a1", "heard=log"), scripted(), "--games", 1, "--openings", "none")
    error, result, _ = Path("log").read_text().splitlines()[-3:]
    assert '"code":"illegal","message":"you must play in board 5"' in error
    assert '"winner":1,"reason":"illegal"' in result


@pytest.mark.parametrize("habit", ["noisy", "stale", "twice", "one-game"])
def test_what_is_no_fault_is_not_punished(habit):
    done = oxo("match", scripted(habit), scripted(), "--games", 4, "--concurrency", 1)
    assert {record.reason for record in stored()} <= {"line", "exhausted"}
    assert done.stderr.count("not messages") == (habit == "noisy")


def test_the_margin_forgives_an_overrun():
    flags = ["--movetime", 1, "--margin", 5000, "--games", 1]
    oxo("match", scripted("slow=0.01"), scripted(), *flags)
    assert stored()[0].reason in ("line", "exhausted")


def test_a_game_that_neither_is_ready_for_counts_for_nobody():
    flags = ["--games", 1, "--timeout", 1.5]
    result = oxo_json("match", scripted("unready"), scripted("unready"), *flags)
    assert (result["games"], result["draws"], result["aborted"], result["elo"]) == (0, 0, 1, None)


@pytest.mark.parametrize(
    ("bot", "cause"),
    [
        ("cmd:./nothing --here", "No such file or directory: ./nothing"),
        (scripted("stillborn"), "exited with status 1\n  | no module named brains"),
        (scripted("mute"), "sent no `id` within 1 s"),
        (scripted("stillborn").replace("cmd:", "codingame:"), "no module named brains"),
    ],
    ids=range(4),
)
def test_a_bot_that_cannot_start_stops_the_event(bot, cause):
    done = oxo("match", bot, "random", "--timeout", 1, "--game", "ultimate-count", status=1)
    assert cause in done.stderr
    assert not Path("oxo.db").exists()


@pytest.mark.parametrize("concurrency", [1, 2])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_the_runner(stop, concurrency):
    bots = [scripted("hang", "child", "heard=log"), scripted()]
    flags = ["--tc", 600, "--concurrency", concurrency, "--workers", concurrency]
    with running(*OXO, "match", *bots, *flags) as runner:
        wait_until(lambda: Path("log").exists() and Path("log").read_text().count('"go"') > 1)
        family = psutil.Process(runner.pid).children(recursive=True)
        runner.send_signal(stop)
        output, errors = runner.communicate()
    assert len(family) >= 4
    assert wait_until(lambda: not any(is_alive(process.pid) for process in family))
    assert "Traceback" not in errors
    if stop != signal.SIGKILL:
        assert "Won" in output
        assert errors.endswith("To go on: oxo resume --db oxo.db --event 1\n")
        assert runner.returncode == 1


def test_a_database_that_fails_stops_the_event_with_no_false_result():
    oxo("match", scripted(), scripted(), "--games", 1)
    with closing(sqlite3.connect("oxo.db")) as connection:
        connection.execute(
            "CREATE TRIGGER t BEFORE INSERT ON games BEGIN SELECT RAISE(FAIL,'full'); END"
        )
    done = oxo("match", scripted("heard=log"), scripted(), *ONE_AT_A_TIME, status=1)
    assert "cannot write to oxo.db: full" in done.stderr
    assert '"winner":0' not in Path("log").read_text()
    assert '"winner":1' not in Path("log").read_text()


def test_standings_that_cannot_be_saved_are_reported_once_and_the_event_goes_on():
    oxo("match", scripted(), scripted(), "--games", 1)
    with closing(sqlite3.connect("oxo.db")) as connection:
        connection.execute(
            "CREATE TRIGGER t BEFORE INSERT ON bulletins BEGIN SELECT RAISE(FAIL,'full'); END"
        )
    done = oxo("match", scripted(), scripted(), "--games", 1)
    assert done.stderr.count("were not saved: cannot write to oxo.db: full") == 1
    assert len(stored()) == 2


def test_the_wire_log():
    flags = ["--games", 2, "--workers", 2, "--log", "wire.log"]
    oxo("match", "a=" + scripted("crash"), scripted(), *flags)
    lines = [line.split(" ", 3) for line in Path("wire.log").read_text().splitlines()]
    said = {(who.partition("[")[0], way, text[:18]) for _, who, way, text in lines}
    assert ("a", "<", '{"type":"newgame",') in said
    assert ("a", ">", '{"type": "bestmove') in said
    assert ("a", "!", "my last \\x1b[31mwo") in said
