"""Playing jobs on a Dask cluster: the runner's side. dask_worker.py is the other.

Games are not Dask tasks, which cost more than a quick game does. Each worker has one long-lived
connection instead. These rules keep the results true:

- A worker plays only if its release is the runner's, and only until a record of its fails a check.
- A job is on one connection at a time. Once we give up on a connection we never read it again, so
  a worker that thaws cannot report a game that was played elsewhere.
- Silence is counted in our own ticks, so a pause of the runner is not held against a worker.

A game is played again only if its worker was lost or refused, and the user is told of each such
worker. Any other failure stops the event with its cause.
"""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import msgspec
import trio
from msgspec.structs import replace

from oxo_engine import GameRecord, RecordError
from oxo_protocol.text import printable
from oxo_server.errors import JobError, first_cause
from oxo_server.executors import release
from oxo_server.executors.base import PoolConfig
from oxo_server.executors.dask_client import Channel, DaskClient, DaskError, Report, open_client
from oxo_server.executors.dask_worker import LEASE_S, Files, Ready, Setup, decode_worker_message
from oxo_server.executors.record_check import check_record
from oxo_server.executors.worker import Failed, Finished, Notice, Ping, Play, Stored
from oxo_server.launch.bot import Notify
from oxo_server.launch.commands import build_of
from oxo_server.launch.program import Program
from oxo_server.model.job import Job
from oxo_server.referee.referee import Store
from oxo_server.submissions.sources import pack

SILENCE_S = 10  # A worker that is silent for this long loses its games.
OUTAGE_S = 60  # The event stops after this long with workers of which none can play.
MAX_ATTEMPTS = 10  # A game that is lost this many times stops the event.
_TICK_S = 1
_BATCH_S = 0.02  # A `Stored` waits this long for a `Play` with which it can travel.
_FINISH_S = 5  # After the last game, the workers have this long to tell its result and exit.
_PART_BYTES = 256 << 10
_MAX_TEXT_CHARS = 1000
_MAX_TEXT_LINES = 100
_MAX_WORKERS_NAMED = 5
_MAX_REPORTS_REMEMBERED = 1000


class _LostError(Exception):
    """A connection has ended. Its worker may play again on a new one."""


class _UnfitError(Exception):
    """A worker must play no more games."""


class _Game:
    """One attempt at a job. It is `done` when it has a checked record, or has been lost."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.record: GameRecord | None = None
        self.done = trio.Event()


class _Connection:
    """One conversation with a worker, from the check of its release until it ends."""

    def __init__(self, channel: Channel, notify: Notify) -> None:
        self.is_ready = False
        self.games: dict[int, _Game] = {}
        """The games in play, by job number."""
        self.unstored = 0
        """How many games were started and are not yet stored. Each keeps two bots busy."""
        self.silent_s = 0
        self._channel = channel
        self._notify = notify
        self._is_ending = False
        self._batch = bytearray()
        self._batch_begun = trio.Event()
        self._last_stderr = ""
        self._versions_sent: set[str] = set()

    def start(self, job: Job, packed: Mapping[str, bytes]) -> _Game:
        """`packed` has the files of the job's submissions, by version."""
        game = self.games[job.number] = _Game(job)
        self.unstored += 1
        for version in set(job.submissions().values()) - self._versions_sent:
            self._versions_sent.add(version)
            for start in range(0, len(data := packed[version]), _PART_BYTES):
                self._send(Files(version, data[start : start + _PART_BYTES]))
        self._send(Play(job))
        return game

    def announce(self, job: Job) -> None:
        self.unstored -= 1
        self._batch += msgspec.json.encode(Stored(job.number)) + b"\n"
        self._batch_begun.set()

    def end(self) -> None:
        """Have the worker tell its last results and exit, after which `run` returns."""
        self._flush()
        self._channel.send(None)
        self._is_ending = True

    async def run(self, files: Mapping[str, str], setup: Setup, wake: Callable[[], None]) -> None:
        """Raise a _LostError or an _UnfitError, or a JobError if the event must stop.

        `files` are those of our release. `wake` is called whenever the worker can take a game.
        """
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._ping)
            nursery.start_soon(self._send_batches)
            while True:
                message = await self._channel.receive()
                self.silent_s = 0
                if isinstance(message, bytes):
                    self._on_line(message)
                    wake()
                elif message.files is not None:
                    if difference := release.difference(files, message.files):
                        raise _UnfitError(difference)
                    self._send(setup)
                elif message.status == 0 and self._is_ending:
                    break
                else:
                    self._on_report(message)
            nursery.cancel_scope.cancel()

    def _on_line(self, line: bytes) -> None:
        try:
            message = decode_worker_message(line)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            raise _UnfitError(f"it sent what is not a message: {error}") from None
        match message:
            case Ready():
                self.is_ready = True
            case Finished(number, record):
                self._on_record(number, record)
            case Notice(text):
                self._notify(text)
            case Failed(cause):
                raise JobError(cause)

    def _on_record(self, number: int, record: GameRecord) -> None:
        if (game := self.games.get(number)) is None:
            raise _UnfitError(f"it sent a record of game {record.game_id}, which it did not have")
        try:
            check_record(game.job, record)
        except RecordError as error:
            cause = f"its record of game {game.job.game_id} is wrong, and was not stored: {error}"
            raise _UnfitError(cause) from None
        del self.games[number]
        game.record = record
        game.done.set()

    def _on_report(self, report: Report) -> None:
        if report.stderr is not None:
            self._notify(report.stderr)
            self._last_stderr = report.stderr.rstrip().rpartition("\n")[2] or self._last_stderr
        elif report.status is None:
            raise _LostError(f"was lost: {report.error}")
        elif report.status < 0:
            raise _LostError(f"was lost: our process there died of signal {-report.status}")
        elif report.status == 0:
            raise _LostError(f"stopped its bots, after {LEASE_S} s without a word from the runner")
        else:
            cause = self._last_stderr or f"our process there exited with status {report.status}"
            raise JobError(cause) if self.is_ready else _UnfitError(cause)

    async def _ping(self) -> None:
        while self.silent_s < (SILENCE_S if self.is_ready else OUTAGE_S):
            await trio.sleep(_TICK_S)
            self.silent_s += _TICK_S
            if self.is_ready and not self._is_ending:
                self._send(Ping())
        raise _LostError(f"has not answered for {self.silent_s} s")

    async def _send_batches(self) -> None:
        while True:
            await self._batch_begun.wait()
            await trio.sleep(_BATCH_S)
            self._batch_begun = trio.Event()
            self._flush()

    def _send(self, message: msgspec.Struct) -> None:
        self._batch += msgspec.json.encode(message) + b"\n"
        self._flush()

    def _flush(self) -> None:
        if self._batch:
            self._channel.send(bytes(self._batch))
            self._batch.clear()


class _Worker:
    """What the runner knows of one worker that the scheduler lists."""

    def __init__(self, address: str, threads: int) -> None:
        self.address = address
        self.name = f"worker {printable(address, 200)}"
        self.threads = threads
        self.connection: _Connection | None = None
        self.problem: str | None = None
        """Why it cannot play, as a phrase that follows its name."""
        self.is_unfit = False
        self.is_listed = True
        self.waited_s = 0

    @property
    def ready(self) -> _Connection | None:
        return self.connection if self.connection and self.connection.is_ready else None


class DaskExecutor:
    """Gives each job to the least busy worker that has a free thread. `run` must be running."""

    def __init__(
        self, client: DaskClient, setup: Setup, files: Mapping[str, str], notify: Notify
    ) -> None:
        self.concurrency = setup.pool_config.concurrency
        self._client = client
        self._setup = setup
        self._files = files
        self._notify = notify
        self._workers: dict[str, _Worker] = {}
        self._changed = trio.lowlevel.ParkingLot()
        self._next_in_line = trio.StrictFIFOLock()
        self._unlisted_s = 0
        """For how long the scheduler has not listed its workers."""
        self._has_lost_a_worker = False
        self._is_ending = False
        self._reported: set[str] = set()
        self._packed: dict[str, bytes] = {}

    async def play(self, job: Job, store: Store) -> None:
        for version in job.submissions().values():
            if version not in self._packed:
                self._packed[version] = await trio.to_thread.run_sync(pack, version)
        for _ in range(MAX_ATTEMPTS):
            async with self._next_in_line:
                while not (choice := self._least_busy()):
                    await self._changed.park()
                worker, connection = choice
                game = connection.start(job, self._packed)
            await game.done.wait()
            if game.record:
                await store(game.record)
                connection.announce(job)
                return
        last = f"{worker.name} {worker.problem}"
        raise JobError(f"game {job.game_id} was lost {MAX_ATTEMPTS} times. The last time, {last}")

    async def run(self) -> None:
        """Keep a connection to every fit worker, those that join later too, until cancelled."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._watch_for_outage)
            while True:
                try:
                    self._update_workers(await self._client.workers(), nursery)
                except DaskError as error:
                    self._report(f"cannot reach the Dask scheduler: {error}")
                await trio.sleep(_TICK_S)

    async def wait_for_workers(self) -> int:
        """Return the threads of the fit workers, once there is one and all have been heard."""
        while True:
            workers = self._workers.values()
            threads = sum(worker.threads for worker in workers if worker.ready)
            if threads and all(worker.ready or worker.problem for worker in workers):
                return threads
            await self._changed.park()

    async def end(self) -> None:
        """Return once the workers have told their last results, and stopped their bots."""
        self._is_ending = True
        for worker in self._workers.values():
            if connection := worker.ready:
                connection.end()
        while self.unfinished_workers():
            await self._changed.park()

    def unfinished_workers(self) -> list[str]:
        return [worker.name for worker in self._workers.values() if worker.ready]

    def _least_busy(self) -> tuple[_Worker, _Connection] | None:
        free = (
            (worker, connection)
            for worker in self._workers.values()
            if (connection := worker.ready) and len(connection.games) < worker.threads
        )
        return min(free, key=lambda pair: pair[1].unstored / pair[0].threads, default=None)

    def _update_workers(self, threads: Mapping[str, int], nursery: trio.Nursery) -> None:
        self._unlisted_s = 0
        for address, worker in list(self._workers.items()):
            # A worker with an open connection stays, since only its end can settle its games.
            if address not in threads and not worker.connection:
                worker.is_listed = False
                del self._workers[address]
        for address in sorted(threads.keys() - self._workers.keys()):
            self._workers[address] = _Worker(address, threads[address])
            nursery.start_soon(self._keep_connected, self._workers[address])
        if not self._workers:
            self._report("the cluster has no workers; waiting for one")
        self._stop_if_all_are_unfit()
        self._wake()

    async def _keep_connected(self, worker: _Worker) -> None:
        while worker.is_listed and not worker.is_unfit and not self._is_ending:
            try:
                await self._converse(worker)
            except* _UnfitError as errors:
                worker.is_unfit = True
                self._set_problem(worker, f"is refused, because {first_cause(errors)}")
            except* _LostError as errors:
                self._has_lost_a_worker = True
                self._set_problem(worker, str(first_cause(errors)))
            except* DaskError as errors:
                # A call to a worker that has died fails long after the user was told of its loss.
                if worker.is_listed or not worker.problem:
                    self._set_problem(worker, f"cannot be reached: {first_cause(errors)}")
            except* JobError as errors:
                raise JobError(f"{worker.name}: {_shown(str(first_cause(errors)))}") from None
            if connection := worker.connection:
                worker.connection = None
                for game in connection.games.values():
                    game.done.set()
            self._wake()
            await trio.sleep(_TICK_S)

    async def _converse(self, worker: _Worker) -> None:
        def notify(text: str) -> None:
            self._notify(f"{worker.name}: {_shown(text)}")

        def wake() -> None:
            if worker.problem and worker.ready:
                worker.problem = None
                self._notify(f"{worker.name} answers again, and is given games")
            self._wake()

        pool_config = replace(self._setup.pool_config, concurrency=worker.threads)
        setup = replace(self._setup, pool_config=pool_config)
        async with self._client.open_channel(worker.address) as channel:
            if worker.is_listed:
                worker.connection = _Connection(channel, notify)
                await worker.connection.run(self._files, setup, wake)

    def _set_problem(self, worker: _Worker, problem: str) -> None:
        worker.problem = printable(problem, _MAX_TEXT_CHARS)
        if worker.connection and worker.connection.games:
            self._notify(f"{worker.name} {worker.problem}; its games are played again")
        else:
            self._report(f"{worker.name} {worker.problem}")
        self._stop_if_all_are_unfit()

    def _stop_if_all_are_unfit(self) -> None:
        # A worker that was lost may be about to be restarted, so that case waits for `OUTAGE_S`.
        workers = self._workers.values()
        if workers and all(worker.is_unfit for worker in workers) and not self._has_lost_a_worker:
            raise JobError(f"no worker of the cluster can play:{self._problems()}")

    async def _watch_for_outage(self) -> None:
        outage_s = 0
        while outage_s < OUTAGE_S:
            await trio.sleep(_TICK_S)
            self._unlisted_s += _TICK_S
            workers = self._workers.values()
            for worker in workers:
                worker.waited_s += _TICK_S
                if worker.waited_s == SILENCE_S and not (worker.ready or worker.problem):
                    self._set_problem(worker, f"has not answered for {SILENCE_S} s")
                    self._wake()
            # An empty cluster is no outage, since its workers may be waiting in a batch queue.
            is_empty = not workers and self._unlisted_s < SILENCE_S
            is_out = not is_empty and not any(worker.ready for worker in workers)
            outage_s = outage_s + _TICK_S if is_out else 0
        if self._unlisted_s >= SILENCE_S:
            raise JobError(f"the Dask scheduler has not answered for {self._unlisted_s} s")
        raise JobError(f"no worker of the cluster could play for {OUTAGE_S} s:{self._problems()}")

    def _problems(self) -> str:
        workers = list(self._workers.values())
        lines = [f"{w.name} {w.problem or 'is starting'}" for w in workers[:_MAX_WORKERS_NAMED]]
        if more := workers[_MAX_WORKERS_NAMED:]:
            lines.append(f"and {len(more)} more")
        return "".join(f"\n  {line}" for line in lines)

    def _wake(self) -> None:
        self._changed.unpark_all()

    def _report(self, text: str) -> None:
        """Tell the user once, however often a retry fails in the same way."""
        if text not in self._reported:
            if len(self._reported) < _MAX_REPORTS_REMEMBERED:
                self._reported.add(text)
            self._notify(text)


@asynccontextmanager
async def open_cluster(
    address: str,
    pool_config: PoolConfig,
    programs: Sequence[Program],
    notify: Notify,
    *,
    use_all_threads: bool,
) -> AsyncIterator[DaskExecutor]:
    """Connect to a scheduler, and wait for a fit worker. Dask's threads may call `notify` too.

    With `use_all_threads`, as many games are played at once as the fit workers have threads.
    """
    sandbox = any(program.sandbox for program in programs)
    setup = Setup(pool_config, str(Path.cwd()), _relative_files(programs), sandbox)
    async with open_client(address, notify) as client, trio.open_nursery() as nursery:
        executor = DaskExecutor(client, setup, release.installed_files(), notify)
        nursery.start_soon(executor.run)
        threads = await executor.wait_for_workers()
        if use_all_threads:
            executor.concurrency = threads
        yield executor
        with trio.move_on_after(_FINISH_S):
            await executor.end()
        for name in executor.unfinished_workers():
            notify(f"{name} did not confirm the end of the event within {_FINISH_S} s")
        nursery.cancel_scope.cancel()


def _relative_files(programs: Sequence[Program]) -> list[tuple[Program, str]]:
    # A build also lists files that are found from a home directory, on PATH or in our package.
    named = {
        program: name
        for program in programs
        for name, _ in build_of(program).files
        if name[0] != "/" and Path(program.directory or ".", name).is_file()
    }
    return list(named.items())


def _shown(text: str) -> str:
    """Return a worker's text, which may have several lines, so that it is safe to print."""
    lines = text.rstrip().splitlines()[:_MAX_TEXT_LINES]
    return "\n".join(printable(line, _MAX_TEXT_CHARS) for line in lines)
