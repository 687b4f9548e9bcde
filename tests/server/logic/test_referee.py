"""The referee alone, between seats that only record what they are sent."""

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

from oxo_engine import Limit, get_game, verify
from oxo_protocol import BestMove, Error, Go, Info, Resign, Result, Stop
from oxo_server.errors import StorageError
from oxo_server.referee.referee import Referee
from oxo_server.referee.scoresheet import GameConfig
from oxo_server.referee.seat import Fault, Seat


class Player(Seat):
    def __init__(self, name):
        super().__init__(name)
        self.heard, self.lag_ms = [], 0

    def send(self, *messages):
        self.heard += messages

    def waited_ms(self):
        return self.lag_ms

    def say(self, message):
        self.listener.on_message(self, message)

    def all(self, kind):
        return [message for message in self.heard if isinstance(message, kind)]


class Game:
    """A game that has begun. `stored` lists what its referee has stored."""

    def __init__(self, nursery, limit, faults=(None, None), **config):
        self.ann, self.bob = seats = Player("ann"), Player("bob")
        self.ann.fault, self.bob.fault = faults
        rules = {"game_id": "1-1", "game": get_game("oxomium"), "secret": bytes(32)}
        config = GameConfig(**rules, limits=(limit, limit), margin_ms=100, **config)
        self.referee, self.stored, self._over = Referee(config, seats), [], trio.Event()
        self.referee.begin()
        if nursery:
            nursery.start_soon(self._conclude)

    async def _conclude(self):
        async def store(record):
            self.stored.append(record)

        await self.referee.conclude(store)
        self._over.set()

    async def record(self):
        await self._over.wait()
        (record,) = self.stored
        verify(record)
        return record


async def test_each_move_is_charged_to_its_own_clock_to_the_microsecond(nursery):
    game = Game(nursery, Limit.from_tc("10+1"))
    for player, move, seconds in ((game.ann, "e5", 2.5), (game.bob, "d4", 0.000_4)):
        await trio.sleep(seconds)
        player.say(BestMove(move))
    assert game.ann.all(Go)[-1].time_ms == (8500, 10_999)
    game.ann.say(Resign())
    assert (await game.record()).times_ms == [2500, 0.4]


@pytest.mark.parametrize(("seconds", "reason"), [(1.099, "resign"), (1.101, "time")])
async def test_the_margin_is_the_last_moment_for_a_move(nursery, seconds, reason):
    game = Game(nursery, Limit(movetime_ms=1000))
    trio.lowlevel.current_clock().jump(seconds)
    game.ann.say(BestMove("e5"))
    game.ann.say(Resign())
    assert (await game.record()).reason == reason


async def test_time_that_a_move_lay_unread_is_not_charged(nursery):
    game = Game(nursery, Limit.from_tc("1"))
    trio.lowlevel.current_clock().jump(5)
    game.ann.lag_ms = 4700
    game.ann.say(BestMove("e5"))
    game.bob.say(Resign())
    assert (await game.record()).times_ms == [300]


async def test_a_timer_that_was_set_for_an_earlier_move_ends_nothing(nursery):
    game = Game(nursery, Limit(movetime_ms=1000))
    await trio.sleep(0.9)
    game.ann.say(BestMove("e5"))
    record = await game.record()
    assert (record.winner, record.reason) == (0, "time")
    assert trio.current_time() == pytest.approx(0.9 + 1.1)
    assert game.bob.heard[-2] == Stop()


async def test_a_node_limit_has_the_timeout_as_its_deadline(nursery):
    record = await Game(nursery, Limit(nodes=10), timeout_s=7).record()
    assert record.detail == "ann did not move within the timeout of 7 s"
    assert trio.current_time() == 7


@pytest.mark.parametrize(("retry_illegal", "reason"), [(False, "illegal"), (True, "resign")])
async def test_an_illegal_move(nursery, retry_illegal, reason):
    game = Game(nursery, Limit(nodes=10), retry_illegal=retry_illegal)
    game.ann.say(BestMove("a1"))
    game.ann.say(Resign())
    assert [error.code for error in game.ann.all(Error)] == ["illegal"]
    assert (await game.record()).reason == reason


async def test_only_the_movers_last_info_is_kept(nursery):
    game = Game(nursery, Limit(nodes=10))
    for player, depth in ((game.ann, 1), (game.ann, 2), (game.bob, 3)):
        player.say(Info(depth=depth))
    game.ann.say(BestMove("e5"))
    game.bob.say(BestMove("d4"))
    game.ann.say(Resign())
    assert (await game.record()).info == [{"depth": 2}, None]


async def test_the_first_ending_is_the_only_one(nursery):
    game = Game(nursery, Limit(nodes=10))
    game.bob.say(Resign())
    game.ann.say(BestMove("e5"))
    game.ann.fail(Fault("disconnect", "quit"))
    game.referee.abort("too late")
    record = await game.record()
    assert (record.winner, record.reason, record.moves) == (0, "resign", [])
    assert [len(player.all(Result)) for player in (game.ann, game.bob)] == [1, 1]


@pytest.mark.parametrize(
    ("failed", "winner", "reason"),
    [((True, False), 1, "disconnect"), ((True, True), None, "aborted")],
)
async def test_seats_that_failed_before_the_game(nursery, failed, winner, reason):
    faults = [Fault("disconnect", "crashed") if has_failed else None for has_failed in failed]
    game = Game(nursery, Limit(nodes=10), faults)
    record = await game.record()
    assert (record.winner, record.reason) == (winner, reason)
    assert game.ann.all(Go) == game.bob.all(Go) == []


async def test_the_result_is_announced_only_once_it_is_stored(nursery):
    game, written = Game(None, Limit(nodes=10)), trio.Event()
    nursery.start_soon(game.referee.conclude, lambda record: written.wait())
    game.ann.say(Resign())
    await wait_all_tasks_blocked()
    assert game.bob.all(Result) == []
    written.set()
    await wait_all_tasks_blocked()
    assert [result.winner for result in game.bob.all(Result)] == [1]


async def test_a_result_that_cannot_be_stored_is_announced_as_aborted():
    async def store(record):
        raise StorageError("cannot write to /private/oxo.db: disk full", "disk full")

    game = Game(None, Limit(nodes=10))
    game.ann.say(Resign())
    with pytest.raises(StorageError):
        await game.referee.conclude(store)
    (result,) = game.bob.all(Result)
    assert (result.winner, result.reason) == (None, "aborted")
    assert result.detail == "it could not be stored: disk full"
