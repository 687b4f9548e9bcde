"""However a run is broken, `oxo resume` ends with the games of an unbroken one."""

import signal
from contextlib import chdir, closing
from pathlib import Path

import psutil
import pytest
import trio

from oxo_engine import Limit
from oxo_server.events.bot_spec import parse_bot, program_of
from oxo_server.executors.local import LocalExecutor
from oxo_server.launch.pool import open_pool
from oxo_server.model.event import Entrant
from oxo_server.storage.database import Database
from oxo_server.storage.players import LOBBY
from tests.commands import OXO, essence, oxo, oxo_json, running, scripted, stored
from tests.events.support import fail_after, make_job, quick, signal_after, untimed

pytestmark = pytest.mark.usefixtures("scratch")
BOTS = [f"{name}={scripted()}" for name in "ab"]


def assert_resumes_to(unbroken, scratch):
    assert len(stored()) < unbroken["games"]
    with chdir("/"):
        assert untimed(oxo_json("resume", "--db", scratch / "oxo.db")) == untimed(unbroken)
    assert essence(stored()) == essence(stored("unbroken.db"))
    assert untimed(oxo_json("resume")) == untimed(unbroken)
    assert not list(scratch.glob("*.lock"))


@pytest.mark.parametrize(
    "event",
    [
        ["match", "greedy", BOTS[0], "--sprt", "0,70"],
        ["tournament", *BOTS, f"c={scripted()}", f"d={scripted()}", "--format=swiss", "--games=16"],
    ],
    ids=["sprt", "swiss"],
)
def test_resuming_after_signals(event, scratch):
    event = [*event, "--seed", 3]
    unbroken = oxo_json(*event, "--db", "unbroken.db", "--concurrency", 1)
    signal_after(5, signal.SIGKILL, *event)
    assert len(stored()) >= 5
    assert "Won" in signal_after(3, signal.SIGINT, "resume")
    signal_after(4, signal.SIGKILL, "resume", workers=2)
    assert_resumes_to(unbroken, scratch)


@pytest.mark.usefixtures("memory_bots")
@pytest.mark.parametrize(
    "event",
    [
        ["match", quick("a", 0.2), quick("b"), "--sprt", "0,70"],
        ["tournament", *map(quick, "abcde"), "--format", "swiss", "--games", 6, "--game", "oxo-a"],
        ["tournament", *map(quick, "abcde"), "--format", "knockout", "--games", 14],
    ],
    ids=["sprt", "swiss", "knockout"],
)
def test_resuming_an_event_whose_schedule_depends_on_its_results(event, scratch):
    unbroken = oxo_json(*event, "--seed", 3, "--db", "unbroken.db", "--concurrency", 1)
    fail_after(5, *event, "--seed", 3)
    assert len(stored()) >= 5
    fail_after(3, "resume")
    fail_after(8, "resume")
    assert_resumes_to(unbroken, scratch)


async def test_a_stop_just_as_the_bots_are_ready_stores_no_game(monkeypatch):
    entrant = Entrant("a", program_of(parse_bot(scripted(), ()), {}), Limit(nodes=1))
    job = make_job(entrant, entrant)
    ready, records = [], []

    async def acquire_then_stop(*arguments):
        ready.append(bot := await acquire(*arguments))
        if len(ready) == 2:
            run.cancel()
            with trio.CancelScope(shield=True):
                await bot.ended.wait()
        return bot

    async def store(record):
        records.append(record)

    with trio.CancelScope() as run:
        async with open_pool(60, max_idle=2) as pool:
            acquire = pool.acquire
            monkeypatch.setattr(pool, "acquire", acquire_then_stop)
            await LocalExecutor(pool, 1, print).play(job, store)
    assert (len(ready), records) == (2, [])


@pytest.mark.usefixtures("memory_bots")
def test_an_event_keeps_its_files_and_is_found_behind_later_ones():
    Path("lines").write_text("e5 d4")
    fail_after(1, "match", quick("a"), quick("b"), "--games", 100, "--openings", "lines")
    Path("lines").unlink()
    oxo("match", quick("a"), quick("b"), "--games", 1)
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
        assert any("a new one takes its place" in line for line in runner.stderr)


def test_a_servers_games_are_not_an_event_to_resume():
    with closing(Database(Path("oxo.db"), create=True)) as database:
        database.add_event(LOBBY, "{}")
    assert "holds no match or tournament" in oxo("resume", status=1).stderr
