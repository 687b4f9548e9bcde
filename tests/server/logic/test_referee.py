"""The referee alone, between seats that only record what they are sent."""

import pytest
import trio
from msgspec.structs import replace
from trio.testing import wait_all_tasks_blocked

from oxo_engine import Limit, RecordError, get_game, verify
from oxo_protocol import BestMove, Error, Go, Info, Resign, Result, Stop
from oxo_server.errors import StorageError
from oxo_server.referee.referee import Referee
from oxo_server.referee.scoresheet import GameConfig
from oxo_server.referee.seat import Fault, Seat
from oxo_server.transport import stalls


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

    def __init__(self, nursery, limit, faults=(None, None), seats=None, **config):
        self.ann, self.bob = seats = seats or (Player("ann"), Player("bob"))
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


@pytest.mark.parametrize(
    ("limit", "stall_s", "then_s", "lag_ms", "ending", "times_ms"),
    [
        # The move is known to be in time, and the stall is not charged.
        (Limit.from_tc("10"), 5, 0.03, 0, ("resign", None), [30]),
        (Limit(movetime_ms=200), 5, 0, 4970, ("resign", None), [0]),
        (Limit(nodes=1), 500, 0.03, 0, ("resign", None), [30]),
        # It lay unread for an unknown time, or its bot was stopped along with us.
        (Limit(movetime_ms=200), 5, 0, 0, ("aborted", "stall"), []),
        (Limit(movetime_ms=200), 5, 0.29, 0, ("aborted", "stall"), []),
        (Limit(movetime_ms=200), 0.11, 0.25, 0, ("aborted", "stall"), []),
        # It is late even without the stall, or the delay is too short to be one.
        (Limit(movetime_ms=200), 5, 0.31, 0, ("time", None), []),
        (Limit(movetime_ms=200), 0.09, 0.25, 0, ("time", None), []),
    ],
)
async def test_a_stall_during_a_move(nursery, limit, stall_s, then_s, lag_ms, ending, times_ms):
    stalls.watch()
    game = Game(nursery, limit)
    await wait_all_tasks_blocked()
    trio.lowlevel.current_clock().jump(stall_s)
    await trio.sleep(then_s)
    game.ann.lag_ms = lag_ms
    game.referee.on_message(game.ann, BestMove("e5"))
    game.referee.on_message(game.bob, Resign())
    record = await game.record()
    assert ((record.reason, record.cause), record.times_ms) == (ending, times_ms)


async def test_a_stall_counts_only_for_the_move_that_it_fell_in(nursery):
    stalls.watch()
    game = Game(nursery, Limit(movetime_ms=1000))
    await wait_all_tasks_blocked()
    trio.lowlevel.current_clock().jump(0.9)
    game.ann.say(BestMove("e5"))
    record = await game.record()
    assert (record.winner, record.reason, record.times_ms) == (0, "time", [0])
    assert trio.current_time() == pytest.approx(0.9 + 1.1)


async def test_a_hung_bot_loses_even_if_the_host_never_stops_stalling(nursery):
    stalls.watch()
    game = Game(nursery, Limit(movetime_ms=1000))
    for _ in range(50):
        await wait_all_tasks_blocked()
        trio.lowlevel.current_clock().jump(0.5)
    assert [record.reason for record in game.stored] == ["time"]


async def test_only_so_many_stalls_are_remembered_and_their_total_is_kept(monkeypatch):
    monkeypatch.setattr(stalls, "_MAX_REMEMBERED", 3)
    stalls.watch()
    for _ in range(10):
        await trio.sleep(0.06)
        trio.lowlevel.current_clock().jump(100)
    await trio.sleep(0.06)
    assert stalls.running_time() < 1
    assert stalls.stalled_s(0, trio.current_time()) == pytest.approx(300, abs=0.1)


@pytest.mark.parametrize(
    ("said", "cause", "detail"),
    [
        ({"detail": " "}, None, None),
        ({"detail": "exited"}, "crash", 'ann resigned, saying "exited"'),
        ({"cause": "memory"}, "memory", "ann resigned after a failure"),
        ({"cause": "stall"}, "other", "ann resigned after a failure"),
        ({"cause": "\x1b"}, "other", "ann resigned after a failure"),
        ({"detail": '"\nbob died'}, "crash", 'ann resigned, saying "\'\\nbob died"'),
        ({"detail": "\0" * 9999}, "crash", 'ann resigned, saying "' + r"\x00" * 50 + '..."'),
    ],
    ids=range(7),
)
async def test_a_resignation_may_report_a_failure_of_its_own(nursery, said, cause, detail):
    game = Game(nursery, Limit(nodes=10))
    game.ann.say(Resign(**said))
    record = await game.record()
    assert (record.winner, record.reason) == (1, "resign")
    assert (record.cause, record.detail) == (cause, detail)
    with pytest.raises(RecordError, match="the cause stall aborts a game"):
        verify(replace(record, cause="stall"))


async def test_two_versions_of_one_bot_are_told_apart(nursery):
    old, new = Player("ab"), Player("ab")
    old.version, new.version = "1", "2"
    game = Game(nursery, Limit(nodes=10), seats=(old, new))
    new.fail(Fault("disconnect", "exited with status 1", "crash"))
    assert (await game.record()).detail == "ab [2] exited with status 1"


async def test_long_option_values_are_cut_and_stay_different(nursery):
    seats = Player("ann"), Player("bob")
    for seat in seats:
        seat.options = {"Book": "x" * 9999 + seat.name, "Depth": 3}
    game = Game(nursery, Limit(nodes=10), seats=seats)
    game.ann.say(Resign())
    first, second = (await game.record()).options
    assert (len(first["Book"]), first["Depth"]) == (256, 3)
    assert first != second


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


async def test_an_infos_extra_fields_are_stored_beside_the_known_ones(nursery):
    class WithExtra(Info, frozen=True):
        extra: dict | None = None

    game = Game(nursery, Limit(nodes=10))
    game.ann.say(WithExtra(depth=2, extra={"cp": 35, "depth": "deep"}))
    game.ann.say(BestMove("e5"))
    game.ann.say(Resign())
    assert (await game.record()).info == [{"depth": 2, "cp": 35}]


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
