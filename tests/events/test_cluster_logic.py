"""Both sides of a cluster in one process, on a mock clock, with Dask itself left out."""

import math
import shutil
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec
import pytest
import trio
import trio.testing
from msgspec.structs import replace

from oxo_engine import Limit, RecordError, get_game
from oxo_server.errors import JobError, first_cause
from oxo_server.executors import dask_worker, release
from oxo_server.executors.base import PoolConfig
from oxo_server.executors.cluster import MAX_ATTEMPTS, OUTAGE_S, SILENCE_S, open_cluster
from oxo_server.executors.dask_client import DaskError, Report
from oxo_server.executors.dask_relay import merged_environment
from oxo_server.executors.record_check import check_record
from oxo_server.executors.worker import Finished
from oxo_server.launch.commands import build_of
from oxo_server.launch.helper import MessagePipe
from oxo_server.launch.program import Program
from oxo_server.model.event import Entrant, Rules
from tests.commands import ROOT
from tests.events.support import entrant, make_job

pytestmark = pytest.mark.usefixtures("scratch", "memory_bots")
FILES = release.installed_files()


class FakeWorker:
    """A Dask worker and its relay. The process behind them is the real one, run as a task."""

    def __init__(self, files=FILES, on_record=lambda record: record):
        self.files, self.on_record = files, on_record
        self.records = 0
        self.running = 0
        self.thawed = trio.Event()
        self.thawed.set()

    def freeze(self):
        self.thawed = trio.Event()

    async def serve(self, channel):
        ours, theirs = trio.testing.memory_stream_pair()

        async def feed():
            async for lines in channel.sent:
                await self.thawed.wait()
                await (ours.send_eof() if lines is None else ours.send_all(lines))

        async def report():
            async for message in MessagePipe(ours, dask_worker.decode_worker_message):
                if isinstance(message, Finished):
                    self.records += 1
                    message = self.on_record(message.record) or message.record
                    if not isinstance(message, Report | bytes):
                        message = Finished(int(message.game_id), message)
                await self.thawed.wait()
                is_raw = isinstance(message, Report | bytes)
                channel.deliver(message if is_raw else msgspec.json.encode(message))
            await self.thawed.wait()
            channel.deliver(Report(status=0))
            nursery.cancel_scope.cancel()

        channel.deliver(Report(files=self.files))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(feed)
            nursery.start_soon(report)
            self.running += 1
            pipe = MessagePipe(theirs, dask_worker.decode_runner_message)
            await dask_worker.serve(pipe, Path.cwd())
            self.running -= 1
            await theirs.send_eof()


class FakeChannel:
    def __init__(self):
        outbox, self.sent = trio.open_memory_channel(math.inf)
        arrived, inbox = trio.open_memory_channel(math.inf)
        self.send, self.deliver, self.receive = (
            outbox.send_nowait,
            arrived.send_nowait,
            inbox.receive,
        )


class FakeCluster:
    """Stands in for the runner's Dask client, and keeps what the runner stored and said."""

    def __init__(self, nursery):
        self.nursery = nursery
        self.members, self.notices, self.stored = {}, [], []
        self.is_down = False

    async def workers(self):
        if self.is_down:
            raise DaskError("OSError: no route")
        return dict.fromkeys(self.members, 1)

    @asynccontextmanager
    async def open_channel(self, address):
        worker, channel = self.members[address], FakeChannel()
        await worker.thawed.wait()
        self.nursery.start_soon(worker.serve, channel)
        try:
            yield channel
        finally:
            channel.send(None)

    def open(self, programs=(), **settings):
        config = PoolConfig(1, 60, **settings)
        return open_cluster("fake", config, programs, self.notices.append, use_all_threads=True)

    async def store(self, record):
        self.stored.append(record)

    async def play(self, executor, numbers, bots=None, **fields):
        async with trio.open_nursery() as nursery:
            for number in numbers:
                pair = bots or (entrant("a"), entrant("b"))
                job = make_job(*pair, number=number, game_id=str(number), **fields)
                nursery.start_soon(executor.play, job, self.store)

    async def run(self, games, bots=None, **fields):
        async with self.open([bot.program for bot in bots or ()]) as executor:
            await self.play(executor, range(games), bots, **fields)
        return sorted(int(record.game_id) for record in self.stored)

    async def failure(self, *arguments):
        with pytest.RaisesGroup(JobError, flatten_subgroups=True) as caught:
            await self.run(*arguments)
        return str(first_cause(caught.value))


@pytest.fixture
async def cluster(nursery, monkeypatch):
    fake = FakeCluster(nursery)

    @asynccontextmanager
    async def open_client(*_):
        yield fake

    monkeypatch.setattr("oxo_server.executors.cluster.open_client", open_client)
    monkeypatch.setattr(release, "installed_files", lambda: FILES)
    return fake


def other_winner(record):
    return replace(record, winner=1 if record.winner == 0 else 0)


async def test_workers_that_differ_play_nothing_even_if_they_join_late(cluster, autojump_clock):
    edited = FakeWorker(FILES | {"oxo_engine/oxo/boards.toml": "0"})
    cluster.members = {"good": FakeWorker(), "edited": edited}
    async with cluster.open() as executor:
        assert executor.concurrency == 1
        cluster.members |= {"bare": FakeWorker({}), "late": FakeWorker()}
        await trio.sleep(2)
        await cluster.play(executor, range(4))
    played = {name for name, worker in cluster.members.items() if worker.records}
    assert (played, len(cluster.stored)) == ({"good", "late"}, 4)
    assert cluster.notices == [
        "worker edited is refused, because its release of oxo-arena is not the runner's:"
        " they differ in oxo_engine/oxo/boards.toml",
        "worker bare is refused, because oxo-arena is not installed there",
    ]


def test_the_fingerprint_covers_rules_boards_books_and_networks_wherever_they_are(monkeypatch):
    assert FILES.keys() >= {
        "oxo_engine/nested/position.py",
        "oxo_engine/oxo/boards.toml",
        "oxo_server/referee/referee.py",
        "oxo_server/model/books/ultimate.txt",
        "oxo_bots/best/networks/oxo.npz",
        "oxo_clients/kit/driver.py",
    }
    shutil.copytree(ROOT / "engine" / "oxo_engine", "copy")
    Path("copy/.#game.py").symlink_to("an editor's lock")
    monkeypatch.setattr("oxo_engine.__spec__.submodule_search_locations", ["copy"])
    assert release.difference(FILES, release.installed_files()) is None
    Path("copy/dice.py").unlink()
    assert release.difference(FILES, release.installed_files()).endswith("in oxo_engine/dice.py")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (other_winner, "is wrong, and was not stored: the moves give"),
        (lambda record: replace(record, game_id="99"), "game 99, which it did not have"),
        (lambda _: b'{"type":"Finished","number":0,"record":{}}', "what is not a message"),
    ],
)
async def test_a_wrong_record_is_not_stored_and_its_worker_plays_no_more(
    cluster, autojump_clock, spoil, cause
):
    cluster.members = {"bad": FakeWorker(on_record=spoil), "good": FakeWorker()}
    assert await cluster.run(4) == [0, 1, 2, 3]
    assert [worker.records for worker in cluster.members.values()] == [1, 4]
    (notice,) = cluster.notices
    assert notice.startswith("worker bad is refused")
    assert cause in notice


async def test_the_event_stops_at_once_when_its_last_worker_is_refused(cluster, autojump_clock):
    cluster.members = {"bad": FakeWorker(on_record=other_winner)}
    assert "can play:\n  worker bad is refused, because its record" in await cluster.failure(1)
    assert (cluster.stored, trio.current_time() < SILENCE_S) == ([], True)


async def test_a_true_record_of_another_game_fails_the_check(cluster, autojump_clock):
    cluster.members = {"good": FakeWorker()}
    game = get_game("oxo-a")
    start = game.start()
    a, b = entrant("a"), entrant("b")
    fields = {"rules": Rules("oxo-a", game.layout), "opening": (start.legal_moves()[0],)}
    await cluster.run(1, **fields)
    (record,), job = cluster.stored, make_job(a, b, game_id="0", **fields)
    check_record(job, record)
    for field, change in [
        ("game_id", {"game_id": "1"}),
        ("game", {"rules": Rules("oxo-b", game.layout)}),
        ("layout", {"rules": Rules("oxo-a", game.layout[::-1])}),
        ("players", {"entrants": (b, a)}),
        ("clock", {"entrants": (a, replace(b, limit=Limit(nodes=2)))}),
        ("margin_ms", {"margin_ms": 1}),
        ("rated", {"rated": True}),
        ("secret", {"secret": b"x" * 32}),
        ("opening", {"opening": ()}),
        ("opening", {"opening": (start.legal_moves()[1],)}),
    ]:
        with pytest.raises(RecordError, match=f"its `{field}` is not"):
            check_record(replace(job, **change), record)


async def test_a_frozen_workers_game_is_played_elsewhere_and_not_counted_when_it_thaws(
    cluster, autojump_clock
):
    frozen = FakeWorker(on_record=lambda _: frozen.freeze() if frozen.records == 1 else None)
    cluster.members = {"frozen": frozen, "good": FakeWorker()}
    async with cluster.open() as executor:
        await cluster.play(executor, [0, 1])
        assert SILENCE_S - 1 <= trio.current_time() <= SILENCE_S + 1
        assert frozen.running == 0
        frozen.thawed.set()
        await trio.sleep(3)
        await cluster.play(executor, [2, 3])
    assert sorted(record.game_id for record in cluster.stored) == ["0", "1", "2", "3"]
    assert frozen.records == 2
    assert cluster.notices == [
        "worker frozen has not answered for 10 s; its games are played again",
        "worker frozen answers again, and is given games",
    ]


async def test_a_worker_that_is_frozen_from_the_start_is_not_waited_for(cluster, autojump_clock):
    cluster.members = {"frozen": FakeWorker(), "good": FakeWorker()}
    cluster.members["frozen"].freeze()
    assert await cluster.run(2) == [0, 1]
    assert trio.current_time() <= SILENCE_S + 1
    assert cluster.notices == ["worker frozen has not answered for 10 s"]


async def test_the_event_stops_if_its_only_worker_stays_frozen(cluster, autojump_clock):
    cluster.members = {"frozen": FakeWorker(on_record=lambda _: cluster.members["frozen"].freeze())}
    assert "play for 60 s:\n  worker frozen has not answered" in await cluster.failure(1)
    assert trio.current_time() <= SILENCE_S + OUTAGE_S + 1


async def test_an_empty_cluster_is_waited_for_but_a_dead_scheduler_is_not(
    cluster, autojump_clock, nursery
):
    async def go_down():
        await trio.sleep(2 * OUTAGE_S)
        cluster.is_down = True

    nursery.start_soon(go_down)
    assert "the Dask scheduler has not answered" in await cluster.failure(1)
    assert trio.current_time() > 3 * OUTAGE_S
    assert cluster.notices == [
        "the cluster has no workers; waiting for one",
        "cannot reach the Dask scheduler: OSError: no route",
    ]


async def test_a_pause_of_both_sides_is_not_taken_for_silence(cluster, autojump_clock):
    cluster.members = {"good": FakeWorker()}
    async with cluster.open() as executor:
        autojump_clock.jump(3600)
        await trio.sleep(2 * SILENCE_S)
        await cluster.play(executor, [0])
    assert cluster.notices == []


@pytest.mark.parametrize(
    ("end", "cause"),
    [
        (Report(status=-9), "was lost: our process there died of signal 9"),
        (Report(status=0), "stopped its bots, after 5 s without a word from the runner"),
    ],
)
async def test_a_game_that_keeps_getting_lost_is_reported_and_given_up_on(
    cluster, autojump_clock, end, cause
):
    cluster.members = {"w": FakeWorker(on_record=lambda _: end)}
    assert f"lost {MAX_ATTEMPTS} times. The last time, worker w {cause}" in await cluster.failure(1)
    assert cluster.notices[0] == f"worker w {cause}; its games are played again"


async def test_bots_hear_a_result_only_once_it_is_stored(cluster, autojump_clock, monkeypatch):
    events = []

    async def store(_):
        await trio.sleep(3 * SILENCE_S)
        events.append("stored")

    cluster.members, cluster.store = {"good": FakeWorker()}, store
    monkeypatch.setattr("oxo_server.launch.pool.BotPool.release", lambda *_: events.append("told"))
    await cluster.run(1)
    assert events == ["stored", "told", "told"]


async def test_a_bot_that_names_a_file_in_a_missing_directory_stops_the_event(
    cluster, autojump_clock
):
    Path("bots").mkdir()
    Path("bots/bot.py").write_text("pass")
    program = Program("cmd", ("python", "bot.py"), str(Path("bots").absolute()))
    cluster.members = {"w": FakeWorker()}
    with pytest.RaisesGroup(JobError, flatten_subgroups=True) as caught:
        async with cluster.open([program]) as executor:
            shutil.rmtree("bots")
            await cluster.play(executor, [0], (Entrant("a", program, Limit(nodes=1)), entrant("b")))
    cause = f"worker w: a needs bot.py, but there is no directory {program.directory}"
    assert str(first_cause(caught.value)) == cause


def test_a_build_is_the_same_in_the_directory_that_stands_in(scratch, tmp_path):
    Path("bots").mkdir()
    Path("empty").mkdir()
    (tmp_path / "bot.py").write_text("pass")
    program = Program("cmd", ("python", str(tmp_path / "bot.py")), str(scratch / "bots"))
    job, here = make_job(Entrant("a", program, Limit(nodes=1)), entrant("b")), build_of(program)
    Path("bots").rmdir()
    setup = dask_worker.Setup(PoolConfig(1, 1), str(scratch), [])
    placed, _ = dask_worker._Directories(setup, str(scratch / "empty"), print).place(job)
    assert placed.entrants[0].program.directory == str(scratch / "empty")
    assert build_of(placed.entrants[0].program) == here
    assert len(here.files) == 1


async def test_a_fault_of_a_bot_without_its_directory_says_so(cluster, autojump_clock, monkeypatch):
    async def cheat(bot, go):
        bot.peer.send("bestmove", id=go["id"], move="z9")

    monkeypatch.setattr("tests.memory.FakeBot.on_go", cheat)
    cluster.members = {"w": FakeWorker()}
    await cluster.run(
        1, (Entrant("a", Program("cmd", ("a",), "/no"), Limit(nodes=1)), entrant("b"))
    )
    remark = "a runs in an empty directory, as its worker has no /no"
    assert cluster.stored[0].detail.endswith(f"({remark})")
    assert cluster.notices == [f"worker w: {remark}"]


async def test_a_log_goes_to_the_workers_own_directory_if_it_must(cluster, autojump_clock, scratch):
    cluster.members = {"w": FakeWorker()}
    async with cluster.open(log_path="/no/such/wire.log"):
        pass
    assert cluster.notices == [
        f"worker w: its part of the wire log is in {scratch}/wire.log,"
        " as it cannot write to /no/such/wire.log"
    ]


async def test_so_does_stderr(cluster, autojump_clock, scratch):
    Path("file").touch()
    cluster.members = {"w": FakeWorker()}
    async with cluster.open(stderr_dir=f"{scratch}/file/err"):
        pass
    (notice,) = cluster.notices
    assert notice.startswith(f"worker w: its bots' stderr is in {scratch}/err, as it cannot write")


def test_a_worker_keeps_only_the_variables_that_describe_its_machine():
    runners = {"MINE": "1", "HOME": "/a", "TMPDIR": "/a", "XDG_CACHE_HOME": "/a", "PATH": "/a:/bin"}
    workers = {"MINE": "2", "HOME": "/b", "OMP_NUM_THREADS": "1", "PATH": "/b:/bin"}
    expected = {"MINE": "1", "HOME": "/b", "PATH": "/a:/bin:/b"}
    assert merged_environment(runners, workers) == expected
    first, second = ({"CUDA_VISIBLE_DEVICES": device} for device in "01")
    assert merged_environment(first, {}) == first
    assert merged_environment(first, second) == second
