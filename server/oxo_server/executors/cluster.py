"""Playing jobs on a Dask cluster: the runner's side. dask_worker.py is the other.

Dask may run a task twice, or lose it with its worker. Neither changes the games, because a task
only returns a record, and the runner stores one for each job.

A game is played again only if its worker died or lost touch with the runner, and the user is told
of each such worker. Any other failure stops the event with its cause.
"""

import asyncio
import logging
import math
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any, TypeVar

import msgspec
import trio

from oxo_engine import GameRecord
from oxo_protocol.text import printable
from oxo_server.errors import JobError
from oxo_server.executors import dask_worker
from oxo_server.executors.base import PoolConfig, describe_error
from oxo_server.executors.dask_worker import LEASE_S, LeaseExpiredError
from oxo_server.launch.bot import Notify
from oxo_server.model.job import Job
from oxo_server.referee.referee import Store

CONNECT_S = 10
MAX_ATTEMPTS = 10  # A game that is lost this many times stops the event.
_RENEW_EVERY_S = 1.0
_SHUTDOWN_STEP_S = 0.4  # Ctrl-C must not wait long for a cluster that does not answer.
_LEASE_EXPIRED = f"a worker stopped its bots, after {LEASE_S:g} s without a word from the runner"
_NO_WORKERS = "no worker of the cluster answers; waiting for one"
# Dask gives each of these loggers a handler of its own.
_DASK_LOGGERS = ("distributed", "distributed.client", "distributed.gc")

_T = TypeVar("_T")


class DaskExecutor:
    """Plays each job as one Dask task. `renew_leases` must be running while it does."""

    def __init__(self, client: Any, pool_config: PoolConfig, notify: Notify) -> None:
        self.concurrency = pool_config.concurrency
        self._client = client
        self._pool_config = pool_config
        self._notify = notify
        self._run_id = secrets.token_hex(8)
        self._workers: set[str] = set()
        """The addresses of the workers that the scheduler is known to have."""
        self._reported: set[str] = set()

    async def play(self, job: Job, store: Store) -> None:
        from distributed import KilledWorker

        for attempt in range(MAX_ATTEMPTS):
            key = f"oxo-{self._run_id}-{job.number}.{attempt}"
            try:
                line, worker = await _in_thread(partial(self._submit, key, job))
            except KilledWorker as error:
                cause = f"worker {error.last_worker.address} died during a game"
            except LeaseExpiredError:
                cause = _LEASE_EXPIRED
            except JobError:
                raise
            except Exception as error:
                raise JobError(f"the cluster failed: {describe_error(error)}") from None
            else:
                await store(GameRecord.from_json(line))
                await self._announce(key, worker)
                return
            self._report(f"{cause}; its games are played again")
        raise JobError(f"game {job.game_id} was lost {MAX_ATTEMPTS} times. The last time, {cause}")

    async def wait_for_workers(self) -> int:
        """Return how many threads the workers have in all, once there is a worker."""
        while not (threads := await _in_thread(self._client.nthreads)):
            self._report_no_workers()
            await trio.sleep(_RENEW_EVERY_S)
        self._workers.update(threads)
        return int(sum(threads.values()))

    async def renew_leases(self) -> None:
        """Keep this run's bots alive on every worker, until cancelled."""
        async with trio.open_nursery() as nursery:
            # A renewal waits for every worker, so one that hangs must not delay the next renewal.
            while True:
                nursery.start_soon(self._renew_once)
                await trio.sleep(_RENEW_EVERY_S)

    async def end_run(self) -> None:
        """Have every worker stop this run's bots."""
        await self._call(dask_worker.end_run)

    def _submit(self, key: str, job: Job) -> tuple[bytes, str]:
        arguments = (self._run_id, self._pool_config, key, msgspec.msgpack.encode(job))
        line, worker = self._client.submit(dask_worker.play, *arguments, key=key).result()
        return line, worker

    async def _announce(self, key: str, worker: str) -> None:
        # Dask keeps trying to reach a dead worker for 30 s. The game is stored, so we can go on.
        with trio.move_on_after(LEASE_S) as wait:
            await self._call(dask_worker.announce, key, workers=[worker])
        if wait.cancelled_caught:
            self._report(f"worker {worker} did not confirm a result within {LEASE_S:g} s")

    async def _renew_once(self) -> None:
        known = set(self._workers)
        answers = await self._call(dask_worker.renew_lease)
        if answers is not None:
            # Dask reruns a lost worker's tasks without a word, so only this shows the loss.
            for worker in known - answers.keys():
                self._workers.discard(worker)
                self._report(f"worker {worker} has left the cluster; its games are played again")
            self._workers.update(answers)
        if not answers or all(isinstance(answer, Exception) for answer in answers.values()):
            self._report_no_workers()
        else:
            self._reported.discard(_NO_WORKERS)  # A later outage is reported again.

    async def _call(
        self, function: Callable[..., object], *arguments: object, workers: list[str] | None = None
    ) -> dict[str, object] | None:
        """Call a function on workers. Return their answers, or None if the scheduler gave none.

        A worker's JobError is raised. Other failures are only reported, because a worker that is
        out of reach stops its own bots, and `play` finds out if a game was lost.
        """
        run = partial(self._client.run, workers=workers, on_error="return")
        try:
            answers = dict(await _in_thread(partial(run, function, self._run_id, *arguments)))
        except Exception as error:
            self._report(f"cannot reach the Dask scheduler: {describe_error(error)}")
            return None
        for worker, answer in answers.items():
            if isinstance(answer, JobError):
                raise answer
            if isinstance(answer, LeaseExpiredError):
                self._report(f"{_LEASE_EXPIRED}; they did not hear their last result")
            elif isinstance(answer, Exception):
                topic = f"a call to worker {worker} failed: {type(answer).__name__}"
                self._report(f"a call to worker {worker} failed: {describe_error(answer)}", topic)
        return answers

    def _report_no_workers(self) -> None:
        self._report(_NO_WORKERS)

    def _report(self, text: str, topic: str | None = None) -> None:
        """Tell the user once. Texts with the same `topic` count as repeats of each other."""
        if (topic or text) not in self._reported:
            self._reported.add(topic or text)
            self._notify(text)


class _DaskLogHandler(logging.Handler):
    """Shows Dask's own warnings as notices: one line each, and once for each place that logs."""

    def __init__(self, notify: Notify) -> None:
        super().__init__(logging.WARNING)
        self._notify = notify
        self._seen: set[tuple[str, int]] = set()

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info and record.exc_info[1]
        if isinstance(error, asyncio.CancelledError):
            return  # A client that is closing logs the cancellation of its own tasks.
        if (place := (record.pathname, record.lineno)) not in self._seen:
            self._seen.add(place)
            cause = f" ({describe_error(error)})" if error else ""
            self._notify(f"Dask: {printable(record.getMessage(), 400)}{cause}")


@asynccontextmanager
async def open_cluster(
    address: str, pool_config: PoolConfig, notify: Notify, *, use_all_threads: bool
) -> AsyncIterator[DaskExecutor]:
    """Connect to a scheduler, and wait for a worker. Dask's threads may call `notify` too.

    With `use_all_threads`, as many games are played at once as the workers have threads.
    """
    client = await _in_thread(partial(_connect, address, notify))
    try:
        executor = DaskExecutor(client, pool_config, notify)
        threads = await executor.wait_for_workers()
        if use_all_threads:
            executor.concurrency = threads
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(executor.renew_leases)
                yield executor
                nursery.cancel_scope.cancel()
        finally:
            # A worker that misses this call stops its bots when its lease expires.
            with trio.move_on_after(_SHUTDOWN_STEP_S, shield=True):
                await executor.end_run()
    finally:
        with trio.move_on_after(_SHUTDOWN_STEP_S, shield=True):
            await _in_thread(client.close)


def _connect(address: str, notify: Notify) -> Any:
    try:
        from distributed import Client
        from distributed.comm.addressing import resolve_address
    except ImportError as error:
        advice = "--dask needs the cluster extra: pip install 'oxo-arena[cluster]'"
        raise JobError(f"{advice} ({describe_error(error)})") from None
    handler = _DaskLogHandler(notify)
    for logger in map(logging.getLogger, _DASK_LOGGERS):
        logger.handlers, logger.propagate = [handler], False
    try:
        resolve_address(address)  # Given a malformed address, a Client would hang as it closed.
        connect: Callable[..., Any] = Client
        return connect(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        cause = describe_error(error)
        raise JobError(f"cannot reach Dask at {printable(address)}: {cause}") from None


async def _in_thread(function: Callable[[], _T]) -> _T:
    # Each game in play blocks a thread, so trio's default limit of 40 threads would cap the games.
    limiter = trio.CapacityLimiter(math.inf)
    return await trio.to_thread.run_sync(function, abandon_on_cancel=True, limiter=limiter)
