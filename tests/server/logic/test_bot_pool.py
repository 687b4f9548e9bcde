"""When a bot keeps its process, and when it is restarted."""

import pytest
import trio

from oxo_protocol import NewGame, Result
from oxo_server.launch.bot import GameContext
from oxo_server.launch.program import Program
from tests.memory import MemoryPool, Unready

PROGRAM = Program("cmd", ("mine",))


@pytest.mark.parametrize(
    ("winner", "reason", "restarts"),
    [
        (0, "time", True),
        (0, "illegal", True),
        (0, "disconnect", True),
        (1, "time", False),
        (0, "resign", False),
        (0, "line", False),
        (None, "aborted", False),
    ],
)
async def test_a_bot_is_restarted_after_a_fault_of_its_own(nursery, winner, reason, restarts):
    pool, context = MemoryPool(nursery), GameContext(pytest.fail)
    bot = await pool.acquire(PROGRAM, "mine", context)
    # Both players have one name, so only its seat can tell the bot whose fault it was.
    bot.send(NewGame("1-1", "oxomium", 1, ("mine", "mine"), False))
    pool.release(bot, Result("1-1", winner, reason, []))
    assert (await pool.acquire(PROGRAM, "mine", context) is not bot) == restarts
    await trio.sleep(1)
    assert pool.started[0].has_exited == restarts


async def test_a_bot_that_resigns_for_a_failure_is_to_blame(nursery):
    bot = await MemoryPool(nursery).acquire(PROGRAM, "mine", GameContext(pytest.fail))
    bot.send(NewGame("1-1", "oxomium", 1, ("other", "mine"), False))
    results = [Result("1-1", winner, "resign", [], cause="crash") for winner in (0, 1)]
    assert list(map(bot.is_to_blame, results)) == [True, False]


@pytest.mark.parametrize("noticed", [True, False])
async def test_a_bot_that_exits_between_games_is_restarted_with_a_notice(nursery, noticed):
    pool, notices = MemoryPool(nursery), []
    pool.release(await pool.acquire(PROGRAM, "mine", GameContext(notices.append)))
    pool.started[0].exit()
    if noticed:
        await trio.sleep(1)
    bot = await pool.acquire(PROGRAM, "mine", GameContext(notices.append))
    assert (bot.fault, len(pool.started)) == (None, 2)
    assert notices == ["the bot is restarted, because it disconnected between games"]


async def test_a_bot_that_is_not_ready_in_time_has_a_fault(nursery):
    bot = await MemoryPool(nursery, 5, mine=Unready).acquire(PROGRAM, "mine", GameContext(print))
    assert (bot.fault.reason, bot.fault.detail) == ("time", "sent no `readyok` within 5 s")


async def test_only_so_many_bots_are_kept_idle(nursery):
    pool = MemoryPool(nursery, max_idle=2)
    for bot in [await pool.acquire(PROGRAM, "mine", GameContext(print)) for _ in range(3)]:
        pool.release(bot)
    await trio.sleep(1)
    assert [bot.has_exited for bot in pool.started] == [True, False, False]
