"""`--pin`, which keeps each game to a core of its own."""

import os
from contextlib import AsyncExitStack
from uuid import uuid4

import pytest
import trio

from oxo_cli.events import executor
from oxo_cli.events.flags import RunFlags
from oxo_protocol import NewGame
from oxo_server.executors.base import PoolConfig
from oxo_server.launch import cores
from oxo_server.launch.bot import GameContext
from oxo_server.launch.program import Program
from tests.commands import oxo, refusal
from tests.events.talkative import cores_by_game, needs_affinity, talkative, words

pytestmark = [pytest.mark.usefixtures("scratch"), needs_affinity]


@pytest.fixture
def eight_threads(monkeypatch, tmp_path):
    """A machine of four cores with two threads each, on which nobody else holds any."""
    for cpu, siblings in enumerate(["0-1", "0-1", "2-3", "2-3", "4,6", "5,7", "4,6", "5,7"]):
        (topology := tmp_path / f"cpu{cpu}/topology").mkdir(parents=True)
        (topology / "thread_siblings_list").write_text(siblings + "\n")
    monkeypatch.setattr(cores, "_TOPOLOGY", tmp_path)
    monkeypatch.setattr(cores, "_siblings", cores._siblings.__wrapped__)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(8)))
    claim, own = cores._claim, uuid4().hex
    monkeypatch.setattr(cores, "_claim", lambda s, *names: claim(s, *(own + n for n in names)))


def pinned(notify=print):
    return cores.cores_if(False, notify, pinned=True)


async def test_games_take_physical_cores_first_and_then_wait(eight_threads, autojump_clock):
    notices = []
    async with AsyncExitStack() as stack:
        held = [await stack.enter_async_context(pinned()) for _ in range(8)]
        assert held == [(cpu, cpu) for cpu in (0, 2, 4, 5, 1, 3, 6, 7)]
        with trio.move_on_after(11):
            await stack.enter_async_context(pinned(notices.append))
    assert [notice.partition(",")[0] for notice in notices] == ["waiting for a free core"]
    async with pinned() as freed:
        assert freed == (0, 0)


async def test_pinned_and_sandboxed_games_keep_off_each_others_cores(eight_threads):
    async with AsyncExitStack() as stack:
        assert await stack.enter_async_context(pinned()) == (0, 0)
        assert await stack.enter_async_context(cores.reserve_cores(print)) == (4, 5)
        assert [(await stack.enter_async_context(pinned()))[0] for _ in range(3)] == [2, 1, 3]


@pytest.mark.parametrize(
    ("asked", "games", "notices"),
    [(None, 4, []), (4, 4, []), (6, 6, ["share 4"]), (9, 8, ["at once are 8", "share 4"])],
)
def test_the_games_at_once_fit_the_cores(eight_threads, asked, games, notices):
    said, flags = [], RunFlags(concurrency=asked, pin=True)
    fitted = executor._fitted_to_pinning(PoolConfig(asked or 8, 1), flags, said.append)
    assert fitted.concurrency == games
    assert all(part in notice for part, notice in zip(notices, said, strict=True))


async def test_a_reused_bot_is_moved_with_its_threads_and_descendants():
    program, bots = Program("cmd", words("family")), set()
    wanted = {str(game): {core} for game, core in enumerate(sorted(os.sched_getaffinity(0))[:3])}
    async with PoolConfig(1, 60, stderr_dir="err").open_pool() as pool:
        await pool.identify(program)
        for game, (core,) in wanted.items():
            bot = await pool.acquire(program, "a", GameContext(print, core=core, game_id=game))
            bot.send(NewGame(game, "ultimate", 0, ("a", "b"), False))
            await bot.prepare("a", GameContext(print))
            pool.release(bot)
            bots.add(bot)
    assert (len(bots), cores_by_game()) == (1, wanted)


@pytest.mark.parametrize("workers", [1, 2])
def test_both_bots_of_a_game_are_on_one_core(workers):
    flags = ["--games", 4, "--pin", "--stderr", "err", "--workers", workers, "--set", "a.threads=4"]
    done = oxo("match", talkative("a"), talkative("b"), *flags)
    assert [len(held) for held in cores_by_game().values()] == [1] * 4
    assert done.stderr.count("threads, but with --pin they share one core") == 1


def test_a_system_without_affinity_is_told_so(monkeypatch):
    monkeypatch.delattr(os, "sched_setaffinity")
    assert "--pin needs Linux" in refusal("match", "random", "random", "--pin")
