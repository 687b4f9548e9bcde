"""Sharing and supervising the query process and its fitters, which are played here in memory."""

import gc
import itertools
from contextlib import asynccontextmanager, closing

import msgspec
import pytest
import trio
from structlog.testing import capture_logs
from trio.testing import memory_stream_pair, wait_all_tasks_blocked

from benchmarks._fields import field
from benchmarks._stored_games import store_field
from oxo_protocol import Error
from oxo_protocol.queries import GetEvents, GetProfile, GetRecord, GetStandings, Standings
from oxo_server.launch.helper import MessagePipe
from oxo_server.queries import child, client, fitter, leaderboards, watchdog, worker
from oxo_server.queries.client import QueryClient
from oxo_server.queries.fair_queue import FairQueue
from oxo_server.queries.fitters import Fitters
from oxo_server.queries.messages import decode_question
from oxo_server.ratings.leaderboard import fit_ladder
from oxo_server.storage import results
from oxo_server.storage.database import Database
from oxo_server.storage.players import LADDER
from tests.server.support import made_up

LARGE, SMALL = GetStandings("ultimate"), GetStandings("oxomium")
ANN, BOB = "192.0.2.1", "192.0.2.2"


class Process:
    """A helper process. `cpu_share` is how much it runs."""

    def __init__(self, pid, module):
        self.pid, self.is_fitter, self.returncode = pid, module.endswith("fitter"), None
        self.stdio, self.far_end = memory_stream_pair()
        self.scope, self.cpu_share, self.is_killed = trio.CancelScope(), 1, False

    def activity(self):
        return self.cpu_share * trio.current_time(), self.cpu_share > 0

    def stop(self, cpu_share=0):
        self.cpu_share = cpu_share
        self.scope.cancel()

    def crash(self):
        self.returncode = -11
        self.stop()
        self.far_end.send_stream.close()

    async def wait(self):
        await trio.lowlevel.checkpoint()


class Host:
    """Runs the real client, cache and answers. A question for the record `N` takes N seconds."""

    def __init__(self, database, nursery, logs):
        self.database, self._nursery, self._logs = database, nursery, logs
        self.processes, self.asked, self.fits = [], [], []
        self.fit_s = {"ultimate": 15}
        self.on_question = self.on_fit = self.on_start = lambda process, *message: None
        self.client = QueryClient(database.path)
        self._numbers = itertools.count(1)
        self._event = database.add_event(LADDER, "{}")

    def add_game(self):
        self.database.add_games([made_up(self._event, next(self._numbers), "ann", "bob", 0)])

    def causes(self, event):
        return [entry["cause"] for entry in self._logs if entry["event"] == event]

    async def timed(self, request, address=BOB):
        started = trio.current_time()
        return await self.client.ask(request, address), trio.current_time() - started

    async def flood(self, request, addresses):
        async def keep_asking(address):
            while True:
                await self.client.ask(request, address)

        for address in addresses:
            self._nursery.start_soon(keep_asking, address)
        await wait_all_tasks_blocked()

    @asynccontextmanager
    async def open_helper(self, module, argument, **options):
        self.processes.append(process := Process(len(self.processes), module))
        self._nursery.start_soon(self._run, process)
        try:
            yield process
        finally:
            process.stop()
            process.is_killed = True

    async def _run(self, process):
        with process.scope:
            self.on_start(process)
            decode = (
                msgspec.json.Decoder(fitter.Fit).decode if process.is_fitter else decode_question
            )
            pipe = MessagePipe(process.far_end, decode)
            async with trio.open_nursery() as nursery:
                nursery.start_soon(pipe.deliver)
                await (self._fit if process.is_fitter else self._answer)(process, pipe, nursery)

    async def _answer(self, process, pipe, nursery):
        nursery.start_soon(worker._send_heartbeats, pipe)
        fitters = Fitters(self.database.path, nursery)
        cache = leaderboards.LeaderboardCache(self.database, fitters, nursery, pipe.send)
        async for question in pipe:
            self.asked.append(request := question.request)
            self.on_question(process, request)
            await trio.sleep(float(request.game_id) if isinstance(request, GetRecord) else 0.001)
            pipe.send(worker.reply_to(question, self.database, cache))

    async def _fit(self, process, pipe, nursery):
        async for request in pipe:
            self.fits.append(request.game)
            self.on_fit(process)
            fitted = fit_ladder(self.database, request.game, request.conditions)
            for _ in range(seconds := self.fit_s.get(request.game, 0)):
                await trio.sleep(1)
                pipe.send(fitter.Progress([]))
            pipe.send(fitter.Progress(fitted.entries))
            pipe.send(fitter.Fitted(fitted.summary, seconds))


@pytest.fixture
async def host(nursery, tmp_path, monkeypatch):
    """The table of `ultimate` counts as large, and takes 15 s to fit. `oxomium` is small."""
    store_field(path := tmp_path / "server.db", "ultimate", field("random", 12, 60).tolist())
    with closing(Database(path)) as database, capture_logs() as logs:
        host = Host(database, nursery, logs)
        host.add_game()
        monkeypatch.setattr(leaderboards, "DENSE_PLAYERS", 10)
        monkeypatch.setattr(child, "open_helper", host.open_helper)
        monkeypatch.setattr(watchdog, "_activity_of", lambda pid: host.processes[pid].activity())
        nursery.start_soon(host.client.run)
        yield host
        nursery.cancel_scope.cancel()


@pytest.mark.parametrize("pattern", [ANN, "127.0.0.1", "2001:db8::{:x}", f"::ffff:{ANN}"])
async def test_ninety_guests_of_one_address_cost_another_one_question(host, pattern):
    await host.flood(GetRecord("0.1"), [pattern.format(number) for number in range(90)])
    for _ in range(5):
        await trio.sleep(0.23)
        assert (await host.timed(GetEvents()))[1] < 0.11


async def test_addresses_get_equal_time_and_the_server_goes_first(host):
    await host.flood(GetRecord("0.5"), [ANN] * 3)
    await host.flood(GetRecord("0.05"), [BOB] * 3)
    await trio.sleep(10)
    assert host.asked.count(GetRecord("0.5")) == pytest.approx(10, abs=1)
    assert host.asked.count(GetRecord("0.05")) == pytest.approx(100, abs=10)
    await host.flood(GetRecord("0.5"), [f"198.51.100.{number}" for number in range(20)])
    assert (await host.timed(GetEvents(), None))[1] < 0.51


def test_a_stream_of_new_addresses_starves_nobody_and_is_forgotten():
    queue, served = FairQueue(), []
    for number in range(300):
        queue.add("old", ("old", number))
    for number in range(300):
        queue.add(f"new {number}", ("new", number))
        served.append(queue.pop())
        queue.charge(1)
    own = [number for group, number in served if group == "old"]
    assert own == list(range(len(own)))
    assert len(own) > 5
    while queue.pop():
        queue.charge(1)
    assert list(queue._groups) == [None]


async def test_a_cancelled_question_is_dropped_and_its_reply_goes_to_nobody_else(host):
    with trio.move_on_after(0.5):
        async with trio.open_nursery() as nursery:
            for _ in range(5):
                nursery.start_soon(host.client.ask, GetRecord("1"), ANN)
    assert (await host.client.ask(GetEvents(), ANN)).events == []
    assert host.asked == [GetRecord("1"), GetEvents()]
    with trio.move_on_after(1):
        await host.client.ask(LARGE, ANN)
    await trio.sleep(20)
    assert host.asked.count(LARGE) == 1


async def test_the_queue_and_the_wait_have_limits(host, monkeypatch):
    monkeypatch.setattr(client, "MAX_QUESTIONS_PER_ADDRESS", 2)
    monkeypatch.setattr(client, "MAX_QUESTIONS", 3)
    host.fit_s["ultimate"] = 70
    reply, spent_s = await host.timed(LARGE)
    assert (reply.code, reply.request, spent_s) == ("limit", "standings", client.MAX_WAIT_S)
    await host.flood(LARGE, [ANN, ANN])
    assert "at most 2 questions" in (await host.client.ask(GetEvents(), ANN)).message
    await host.flood(LARGE, [BOB])
    assert "has 3 questions" in (await host.client.ask(GetEvents(), BOB)).message
    assert (await host.client.ask(GetEvents(), None)).events == []


async def test_a_long_fit_holds_up_only_the_first_questions_about_its_table(host, nursery):
    async def ask_about_the_large_table():
        reply, spent_s = await host.timed(LARGE)
        assert (reply.players, round(spent_s)) == (12, 15)

    async with trio.open_nursery() as waiting:
        waiting.start_soon(ask_about_the_large_table)
        await trio.sleep(1)
        for request in (SMALL, GetEvents(), GetProfile("oxomium", "ann")):
            reply, spent_s = await host.timed(request)
            assert not isinstance(reply, Error)
            assert spent_s < 0.01
    store_field(host.database.path, "oxo-a", field("random", 3, 9).tolist())
    await trio.sleep(61)
    assert (await host.timed(LARGE))[1] < 0.01
    await trio.sleep(20)
    assert host.fits == ["ultimate", "oxomium", "ultimate"]
    assert [process.is_killed for process in host.processes] == [False, True, False, True]
    assert not host.causes("query_process_failed") + host.causes("ratings_fit_failed")


async def test_a_small_table_is_up_to_date_unless_its_refit_is_slow(host):
    for games in (1, 2, 3):
        assert (await host.client.ask(SMALL, ANN)).games == games
        assert (await host.client.ask(SMALL, ANN)).games == len(host.fits) == games
        host.add_game()
    host.fit_s["oxomium"] = 2
    reply, spent_s = await host.timed(SMALL)
    assert (reply.games, spent_s) == (3, pytest.approx(0.25, abs=0.01))
    await trio.sleep(2)
    assert (await host.client.ask(SMALL, ANN)).games == 4


@pytest.mark.parametrize("limit", [("MAX_PLAYERS", 13), ("MAX_TABLES", 1)])
async def test_the_cache_drops_the_table_least_recently_used(host, monkeypatch, limit):
    monkeypatch.setattr(leaderboards, *limit)
    for request in (SMALL, LARGE, LARGE, SMALL):
        assert isinstance(await host.client.ask(request, ANN), Standings)
    assert host.fits == ["oxomium", "ultimate", "oxomium"]


FAULTS = {
    "did not run": Process.stop,
    "without progress": lambda process: process.stop(cpu_share=1),
    "status -11": Process.crash,
}


@pytest.mark.parametrize("cause", FAULTS)
async def test_a_failed_query_process_is_replaced_and_its_questions_are_answered(host, cause):
    async def ask(request):
        assert not isinstance(await host.client.ask(request, ANN), Error)

    async with trio.open_nursery() as nursery:
        nursery.start_soon(ask, LARGE)
        await trio.sleep(2)
        FAULTS[cause](host.processes[0])
        reply, spent_s = await host.timed(GetEvents())
        assert (reply.events, spent_s < 7) == ([], True)
    (logged,) = host.causes("query_process_failed")
    assert cause in logged
    assert host.processes[0].is_killed


async def test_an_idle_query_process_that_stops_is_replaced_too(host):
    await host.client.ask(GetEvents(), ANN)
    await trio.sleep(100)
    host.processes[0].stop()
    await trio.sleep(6)
    assert [process.is_killed for process in host.processes] == [True, False]


async def test_a_process_that_is_short_of_cpu_time_is_given_longer(host):
    host.on_start = lambda process: setattr(process, "cpu_share", 0.001)
    assert (await host.client.ask(GetRecord("30"), ANN)).code == "unknown"
    assert len(host.processes) == 1
    await host.client.ask(GetRecord("1000"), ANN)
    await trio.sleep(2)
    assert host.causes("query_process_failed") == ["stalled: it was silent for 60 s"]


@pytest.mark.parametrize("cause", FAULTS)
async def test_a_question_that_breaks_the_process_is_tried_twice(host, cause):
    host.on_question = lambda process, request: request == SMALL and FAULTS[cause](process)
    assert "failed twice" in (await host.client.ask(SMALL, ANN)).message
    assert (await host.client.ask(GetEvents(), ANN)).events == []
    assert host.asked == [SMALL, SMALL, GetEvents()]


async def test_a_process_that_cannot_start_is_tried_again_only_for_a_new_question(host):
    host.on_start = Process.crash
    assert "cannot be read just now" in (await host.client.ask(SMALL, ANN)).message
    await trio.sleep(100)
    assert host.causes("query_process_failed") == ["exited with status -11"]
    host.on_start = lambda process: None
    assert (await host.client.ask(SMALL, ANN)).games == 1


@pytest.mark.parametrize("request_", [SMALL, LARGE], ids=["small", "large"])
@pytest.mark.parametrize("cause", FAULTS)
async def test_a_failed_fit_is_killed_explained_and_tried_again_later(host, cause, request_):
    host.fit_s, host.on_fit = {"oxomium": 1, "ultimate": 1}, FAULTS[cause]
    reply, spent_s = await host.timed(request_)
    assert cause in reply.message
    assert spent_s < 13
    assert await host.client.ask(request_, ANN) == reply
    assert len(host.causes("ratings_fit_failed")) == len(host.fits) == 2
    host.on_fit = lambda process: None
    await trio.sleep(3)
    assert [process.is_killed for process in host.processes] == [False, True, True]
    assert (await host.client.ask(request_, ANN)).games


async def test_a_bug_in_one_answer_costs_only_that_question(host, monkeypatch, capsys):
    monkeypatch.setattr(results, "ladder_sizes", None)
    assert "TypeError" in (await host.client.ask(SMALL, ANN)).message
    assert "ladder_sizes" in capsys.readouterr().err
    assert (await host.client.ask(GetEvents(), ANN)).events == []
    assert len(host.causes("query_failed")) == 1


async def test_questions_leave_nothing_behind_even_without_the_garbage_collector(host):
    await host.client.ask(SMALL, ANN)
    gc.collect()
    gc.disable()
    try:
        for number in range(20):
            with trio.move_on_after(number % 2 or 0.0001):
                await host.client.ask(GetEvents(), f"198.51.100.{number}")
        await trio.sleep(1)
        assert not [kept for kept in gc.get_objects() if type(kept) is client._Pending]
    finally:
        gc.enable()
    assert not host.client._count_by_group
