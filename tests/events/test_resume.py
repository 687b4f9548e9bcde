"""However a run is broken, `oxo resume` ends with the games of an unbroken one."""

import signal
from contextlib import chdir
from pathlib import Path

import psutil
import pytest
import trio

from oxo_engine import Limit
from oxo_server.events.bot_spec import parse_bot, program_of
from oxo_server.executors.local import LocalExecutor
from oxo_server.launch.pool import open_pool
from oxo_server.model.event import Entrant, Rules
from oxo_server.model.job import Job
from tests.commands import OXO, essence, oxo, oxo_json, running, scripted, stored

pytestmark = pytest.mark.usefixtures("scratch")
BOTS = [f"{name}={scripted()}" for name in "abcde"]


def break_after(games, stop, *arguments, workers=1):
    with running(*OXO, *arguments, "--concurrency", 3, "--workers", workers) as runner:
        for _ in range(2 + games):
            assert runner.stdout.readline()
        runner.send_signal(stop)
        return runner.communicate()[0]


@pytest.mark.parametrize(
    "event",
    [
        ["match", *BOTS[:2], "--games", 60],
        ["match", "greedy", BOTS[0], "--sprt", "0,70"],
        ["tournament", *BOTS, "--format", "swiss", "--games", 6, "--game", "oxo-a"],
        ["tournament", *BOTS, "--format", "knockout", "--games", 14],
    ],
    ids=["match", "sprt", "swiss", "knockout"],
)
def test_resuming(event, scratch):
    unbroken = oxo_json(*event, "--seed", 3, "--db", "unbroken.db", "--concurrency", 1)
    break_after(5, signal.SIGKILL, *event, "--seed", 3)
    assert len(stored()) >= 5
    assert "Won" in break_after(3, signal.SIGINT, "resume")
    break_after(4, signal.SIGKILL, "resume", workers=2)
    assert len(stored()) < unbroken["games"]
    with chdir("/"):
        assert oxo_json("resume", "--db", scratch / "oxo.db") == unbroken
    assert essence(stored()) == essence(stored("unbroken.db"))
    assert oxo_json("resume") == unbroken
    assert not list(scratch.glob("*.lock"))


async def test_a_stop_just_as_the_bots_are_ready_stores_no_game(monkeypatch):
    entrant = Entrant("a", program_of(parse_bot(scripted(), ()), {}), Limit(nodes=1))
    job = Job(
        game_id="1-1",
        number=1,
        pair=1,
        bout=1,
        players=(0, 1),
        entrants=(entrant, entrant),
        rules=Rules("oxomium", None),
        opening=(),
        secret=bytes(32),
        seeds=("0", "1"),
        margin_ms=0,
        timeout_s=60,
    )
    ready, records = [], []

    async def take_then_stop(*arguments):
        ready.append(bot := await take(*arguments))
        if len(ready) == 2:
            run.cancel()
            with trio.CancelScope(shield=True):
                await bot.ended.wait()
        return bot

    async def store(record):
        records.append(record)

    with trio.CancelScope() as run:
        async with open_pool(60, max_idle=2) as pool:
            take = pool.acquire
            monkeypatch.setattr(pool, "acquire", take_then_stop)
            await LocalExecutor(pool, 1, print).play(job, store)
    assert (len(ready), records) == (2, [])


def test_an_event_keeps_its_files_and_is_found_behind_later_ones():
    Path("lines").write_text("e5 d4")
    break_after(1, signal.SIGKILL, "match", *BOTS[:2], "--games", 100, "--openings", "lines")
    Path("lines").unlink()
    oxo("match", *BOTS[:2], "--games", 1)
    assert oxo_json("resume")["event"] == 1
    assert [record.moves[:2] for record in stored()[:100]] == [["e5", "d4"]] * 100
    assert len(oxo("export", "--event", 2).stdout.splitlines()) == 1


def test_a_running_event_cannot_be_resumed_and_survives_a_dead_worker():
    flags = ["--games", 10**6, "--concurrency", 2, "--workers", 2]
    with running(*OXO, "match", scripted("slow=0.01"), BOTS[0], *flags) as runner:
        for _ in range(3):
            runner.stdout.readline()
        assert "still running" in oxo("resume", status=1).stderr
        children = psutil.Process(runner.pid).children()
        next(child for child in children if "oxo_server.executors.worker" in child.cmdline()).kill()
        assert "a worker process died, with status -9\nTo go on" in runner.communicate()[1]


def test_there_may_be_nothing_to_resume(server):
    assert "holds no match or tournament" in oxo("resume", "--db", server.db, status=1).stderr
