"""A game that the host spoils is played again, and the event has the games of an unbroken run."""

import os
from pathlib import Path

import pytest
import trio
import trio.testing
from msgspec.structs import replace

from oxo_engine import Limit, get_game, verify
from oxo_server.errors import JobError
from oxo_server.executors import local, processes
from oxo_server.executors.local import MAX_ATTEMPTS, LocalExecutor
from oxo_server.launch.bot import GameContext
from oxo_server.launch.program import Program
from oxo_server.launch.remote import RemoteBots
from oxo_server.model.event import Entrant, Rules
from oxo_server.transport import stalls
from tests.commands import (
    essence,
    is_alive,
    logged_pids,
    oxo,
    oxo_process,
    python_bot,
    scripted,
    stored,
    wait_until,
)
from tests.events.support import make_job
from tests.memory import FakeBot, Hung, MemoryPool

DICE = Rules("oxo-a", get_game("oxo-a").layout)


def stall(seconds):
    trio.lowlevel.current_clock().jump(seconds)


def failing(times, fail):
    """Return a kind of bot that calls `fail` at a game's third `go`, this many times in all."""
    failures = iter(range(times, 0, -1))

    class Failing(FakeBot):
        async def on_go(self, message):
            if message["id"] == 3 and next(failures, 0):
                fail(self)
            if not self.has_exited:
                await super().on_go(message)

    return Failing


def job_for(kind="cmd", **fields):
    first, second = (
        Entrant(name, Program(kind, (name,)), Limit(movetime_ms=200)) for name in ("ann", "bob")
    )
    return make_job(first, second, rules=DICE, **fields)


async def play(pool, job):
    """Return the one record that is stored, and the notices."""
    records, notices = [], []

    async def store(record):
        records.append(record)

    stalls.watch()
    await LocalExecutor(pool, 1, notices.append).play(job, store)
    (record,) = records
    verify(record)
    return record, notices


async def test_a_stalled_game_is_played_again_with_its_secret_kept(nursery, autojump_clock):
    unbroken, _ = await play(MemoryPool(nursery), job_for())
    pool = MemoryPool(nursery, ann=failing(1, lambda _: stall(2)))
    record, notices = await play(pool, job_for())
    assert essence([record]) == essence([unbroken])
    assert notices == [
        "Game 1-1 is aborted and played again (attempt 2 of at most 10):"
        " the host stalled for 2.0 s, so it is not known whether ann moved in time"
    ]
    await trio.sleep(1)
    # Both processes of the first attempt have seen rolls, and are gone.
    assert [bot.has_exited for bot in pool.started] == [True, True, False, False]
    results = [m for bot in pool.started for m in bot.peer.heard if m["type"] == "result"]
    assert [result.get("cause") for result in results] == ["stall", "stall", None, None]
    assert [result.get("secret") for result in results] == [None, None, *[record.secret] * 2]


async def test_a_game_that_is_always_spoiled_stops_the_event(nursery, autojump_clock):
    pool = MemoryPool(nursery, ann=failing(99, lambda _: stall(2)))
    with pytest.raises(JobError, match=r"aborted 10 times\. The last time, the host stalled"):
        await play(pool, job_for())
    assert len(pool.started) == 2 * MAX_ATTEMPTS


@pytest.mark.parametrize(
    ("kind", "cause", "rated", "loses"),
    [
        ("house", "crash", False, False),
        ("house", "crash", True, False),
        ("house", "memory", True, True),
        ("cmd", "crash", True, True),
    ],
)
async def test_only_a_house_bots_crash_is_the_hosts(
    nursery, autojump_clock, kind, cause, rated, loses
):
    def fail(bot):
        bot.peer.send("resign", detail="ouch", cause=cause)

    pool = MemoryPool(nursery, ann=failing(1, fail))
    record, notices = await play(pool, job_for(kind, rated=rated))
    assert (record.cause, len(notices)) == ((cause, 0) if loses else (None, 1))


async def test_a_house_bot_loses_on_time_in_a_match_but_not_on_a_ladder(nursery, autojump_clock):
    record, _ = await play(MemoryPool(nursery, ann=Hung), job_for("house"))
    assert (record.winner, record.reason) == (1, "time")
    with pytest.raises(JobError, match="The last time, ann did not move within 200 ms"):
        await play(MemoryPool(nursery, ann=Hung), job_for("house", rated=True))


async def test_a_stall_does_not_use_up_the_time_for_id_or_readyok(nursery, autojump_clock):
    class Stalling(FakeBot):
        async def on_oxi(self, message):
            stall(60)
            await trio.sleep(0.9)
            await super().on_oxi(message)

        async def on_isready(self, message):
            stall(60)
            await trio.sleep(0.9)
            await super().on_isready(message)

    record, notices = await play(MemoryPool(nursery, 1, ann=Stalling), job_for())
    assert (record.reason, notices) == ("target", [])


async def test_a_stall_does_not_use_up_the_wait_for_remote_bots(nursery, autojump_clock):
    stalls.watch()
    program, pool = Program("remote", ("ann",)), MemoryPool(nursery, 1)
    remotes = RemoteBots([program], pool, print)

    async def connect_after_a_stall():
        stall(60)
        await trio.sleep(0.9)
        bot = await pool.start(replace(program, kind="cmd"))
        remotes._accept(bot, "ann")

    nursery.start_soon(connect_after_a_stall)
    await remotes.wait_for_all()
    (await remotes.acquire(program, "ann", GameContext(print))).dismiss()
    nursery.start_soon(connect_after_a_stall)
    assert (await remotes.acquire(program, "ann", GameContext(print))).fault is None


def match(action, times, *flags):
    bot = python_bot(Path(__file__).with_name("signalling_bot.py"), action, times)
    return ("match", bot, scripted(), "--game", "oxo-a", "--games", 2, "--seed", 1, *flags)


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    db = tmp_path_factory.mktemp("unbroken") / "oxo.db"
    oxo(*match("none", 0, "--db", db))
    return essence(stored(db))


WORKERS = ("--workers", 2, "--concurrency", 2)


def test_a_paused_runner_flags_nobody(scratch, unbroken):
    done = oxo_process(*match("pause", 1, "--movetime", 900, "--concurrency", 1))
    assert "Game 1-1 is aborted and played again (attempt 2" in done.stderr
    assert essence(stored()) == unbroken


def test_a_frozen_worker_is_killed_with_its_bots_and_replaced(scratch, unbroken, monkeypatch):
    monkeypatch.setattr(processes, "PING_S", 0.15)
    done = oxo(*match("freeze", 1, *WORKERS))
    assert "played again (attempt 2 of at most 10): its worker process was frozen" in done.stderr
    assert "a new one takes its place" in done.stderr
    assert essence(stored()) == unbroken
    assert len(logged_pids()) >= 4
    assert wait_until(lambda: not any(map(is_alive, logged_pids())))


def test_a_worker_that_keeps_dying_stops_the_event(scratch, monkeypatch):
    monkeypatch.setattr(local, "MAX_ATTEMPTS", 2)
    done = oxo(*match("kill", 99, *WORKERS), status=1)
    assert "its worker process died, with status -9\nTo go on" in done.stderr
    assert "played again (attempt 2" in done.stderr
    assert stored() == []


async def test_a_paused_runner_does_not_take_its_worker_for_frozen(autojump_clock, monkeypatch):
    class SilentProcess:
        pid = os.getpid()
        stdio = trio.testing.memory_stream_pair()[0]

    killed_at = []
    monkeypatch.setattr(processes, "_cpu_seconds", lambda pid: 1.0)
    monkeypatch.setattr(
        processes, "_kill_with_children", lambda _: killed_at.append(stalls.running_time())
    )
    stalls.watch()
    async with trio.open_nursery() as nursery:
        nursery.start_soon(processes._Worker(SilentProcess(), print)._kill_if_frozen)
        for _ in range(10):
            await trio.sleep(0.06)
            stall(60)
    assert killed_at == [pytest.approx(4, abs=0.2)]
