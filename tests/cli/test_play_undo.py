"""`undo` in `oxo play`: what the bot is told, and what is stored."""

import json
import re
from contextlib import asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from oxo_cli.play.local_server import LocalGameConfig, LocalServer
from oxo_engine import InputError, Limit, get_game, verify
from oxo_protocol import messages as oxi
from oxo_server.launch.program import Program
from tests.commands import scripted, stored
from tests.memory import FakeBot, Hung, MemoryPool
from tests.terminals import play_in_process

pytestmark = pytest.mark.usefixtures("scratch")


def play(script, *flags):
    arguments = ("--name", "ann", "--opponent", scripted("heard=heard"), "--seed", 1, *flags)
    return play_in_process(arguments, lambda ann: ann.type(script))[1]


def test_undo_repeats_and_only_the_game_that_follows_is_stored():
    printed = play("undo\ne5\nundo\nundo\nd4\nresign\nundo\nresign\nagain")
    assert re.findall("Error: (.*)", printed) == ["you have no move to take back"] * 2
    first, rematch = stored()
    assert (first.moves[0], len(first.moves), first.reason) == ("d4", 2, "resign")
    assert (rematch.game_id, rematch.players) == ("1-2", ("scripted", "ann"))


def test_in_oxo_the_dice_repeat_and_the_bot_is_told_the_game_from_its_start():
    script = "pick x d3\nroll\nundo\nroll\nresign\nundo\nroll\nreroll"
    printed = play(script, "--game", "oxo-a", "--tc", "600+1")
    assert "Error" not in printed
    assert printed.count("ann plays pick:X@d3") == 1
    assert len(set(re.findall("ann rolls .*", printed)[:3])) == 1
    ended, resumed = stored()
    assert (ended.opening, resumed.opening) == (1, 1)
    assert (resumed.moves[:3], resumed.moves[3]) == (ended.moves, "reroll")
    heard = [json.loads(line) for line in Path("heard").read_text().splitlines()]
    assert [m["type"] for m in heard].count("newgame") == 3
    first_result = next(m for m in heard if m["type"] == "result")
    assert (first_result["reason"], first_result.get("secret")) == ("aborted", None)


class Table:
    """A `LocalServer` with a bot in memory, and the person's end of it."""

    def __init__(self, pool):
        self.pool = pool
        opponent = SimpleNamespace(
            name="bob", program=Program("cmd", ("bob",)), limit=Limit.from_tc("60")
        )
        config = LocalGameConfig(
            game=get_game("ultimate"),
            opponent=opponent,
            limit=opponent.limit,
            seat=None,
            seed=None,
            shows_level=False,
        )
        self.server = LocalServer("ann", config, pool, self)

    async def call(self, add_event):
        return 1

    async def store(self, record):
        verify(record)

    async def until(self, kind):
        while not isinstance(message := await self.server.messages.receive(), kind):
            pass
        return message

    async def move_after(self, seconds):
        go = await self.until(oxi.Go)
        await trio.sleep(seconds)
        self.server.receive(oxi.BestMove(go.legal[0], go.id))
        return go


@asynccontextmanager
async def open_table(bot=FakeBot):
    async with trio.open_nursery() as nursery:
        table = Table(MemoryPool(nursery, bob=bot))
        nursery.start_soon(table.server.run)
        table.server.receive(oxi.Seek("ultimate"))
        yield table
        nursery.cancel_scope.cancel()


@pytest.mark.trio
async def test_the_clocks_go_back_even_after_a_loss_on_time(autojump_clock):
    async with open_table() as table:
        await table.move_after(10)
        second = await table.move_after(20)
        lost = await table.until(oxi.Result)
        table.server.take_back(2)
        assert await table.move_after(1) == oxi.Go(4, "1-2", second.legal, (50_000, 60_000), 0)
        await table.until(oxi.Result)
    assert [(r.reason, r.opening) for r in table.server.stored] == [("time", 0), ("time", 2)]
    told = [m for m in table.pool.started[0].peer.heard if m["type"] == "position"]
    assert told[-1]["since"] == lost.moves[:3]


@pytest.mark.trio
async def test_a_game_that_is_left_before_it_resumes_is_stored_as_aborted(autojump_clock):
    async with open_table(Hung) as table:
        await table.move_after(1)
        table.pool.started[0].on_isready = None
        table.server.take_back(0)
        await wait_all_tasks_blocked()
    (record,) = table.server.stored
    assert (record.reason, record.detail) == ("aborted", "a move was taken back")


@pytest.mark.trio
async def test_a_bot_that_takes_no_openings_goes_back_only_to_the_start(autojump_clock):
    class FromTheStart(FakeBot):
        def identity(self):
            return super().identity() | {"openings": False}

    async with open_table(FromTheStart) as table:
        await table.move_after(1)
        await table.move_after(1)
        with pytest.raises(InputError, match="bob cannot start from a position"):
            table.server.take_back(2)
        table.server.take_back(0)
        await table.until(oxi.NewGame)
        assert len((await table.until(oxi.Go)).legal) == 81
