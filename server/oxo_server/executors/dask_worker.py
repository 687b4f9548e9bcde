"""The side of a cluster that runs inside each Dask worker.

Bots must outlast single tasks, so each run of an event has a `_GameLoop` on each worker: a thread
with a trio event loop and a pool of bots. A loop ends in one of two ways, and either way every call
that is waiting for it gets an answer:

- Its lease expires. The runner keeps renewing the lease, so no bot outlives a runner that was
  killed. Calls raise a LeaseExpiredError, and the next game starts a new loop.
- It fails. Every call for that run, then or later, raises a JobError with the cause.

The functions at the end are what the runner has Dask call.
"""

import asyncio
import logging
import math
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

import msgspec
import trio

from oxo_engine import GameRecord, InputError
from oxo_server.errors import JobError, first_cause
from oxo_server.executors.base import PoolConfig, describe_error
from oxo_server.executors.local import LocalExecutor
from oxo_server.model.job import Job

LEASE_S = 5.0

log = logging.getLogger(__name__)
_loops: dict[str, "_GameLoop"] = {}
"""By run id. A loop that has failed stays here, to give its cause, until its run ends."""
_loops_lock = threading.Lock()


class LeaseExpiredError(Exception):
    """The worker did not hear from the runner in time, and stopped its bots."""


class _Game:
    """One job's progress, shared between Dask's threads and the loop."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.record: Future[bytes] = Future()
        self.stored = trio.Event()
        self.announced: Future[None] = Future()


class _GameLoop:
    """Plays one run's games on this worker. Its public methods may be called from any thread."""

    def __init__(self, run_id: str, pool_config: PoolConfig, address: str) -> None:
        self.ended_by: Exception | None = None
        self._run_id = run_id
        self._pool_config = pool_config
        self._address = address
        self._lock = threading.Lock()  # Guards `ended_by` and `_games`.
        self._games: dict[str, _Game] = {}
        self._new_games, self._inbox = trio.open_memory_channel[_Game](math.inf)
        self._lease = trio.CancelScope()
        self._token: trio.lowlevel.TrioToken | None = None
        self._started = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()
        self._started.wait()

    def play(self, key: str, job: Job) -> Future[bytes]:
        with self._lock:
            if self.ended_by:
                raise self.ended_by
            # Dask may run a task twice, and then both calls share one game.
            if key not in self._games:
                self._games[key] = _Game(job)
                self._call_soon(self._new_games.send_nowait, self._games[key])
            return self._games[key].record

    async def announce(self, key: str) -> None:
        with self._lock:
            if self.ended_by:
                raise self.ended_by
            if (game := self._games.get(key)) is None:
                raise LeaseExpiredError  # The game was played by an earlier loop.
        self._call_soon(game.stored.set)
        # Without the shield, cancelling this call would cancel a future that the loop will set.
        await asyncio.shield(asyncio.wrap_future(game.announced))
        with self._lock:
            del self._games[key]

    def set_lease(self, seconds: float) -> None:
        self._call_soon(setattr, self._lease, "relative_deadline", seconds)

    def _call_soon(self, function: Callable[..., object], *arguments: Any) -> None:
        # If the loop has ended, `_run` gives the reason to whoever waits for it.
        with suppress(trio.RunFinishedError):
            if self._token:
                self._token.run_sync_soon(function, *arguments)

    def _run(self) -> None:
        ended_by: Exception = LeaseExpiredError()
        try:
            trio.run(self._serve)
        except BaseException as error:
            ended_by = JobError(self._explain(error))
        else:
            with _loops_lock:
                if _loops.get(self._run_id) is self:
                    del _loops[self._run_id]
        with self._lock:
            self.ended_by = ended_by
            for game in self._games.values():
                for future in (game.record, game.announced):
                    if not future.done():
                        future.set_exception(ended_by)
        self._started.set()

    def _explain(self, error: BaseException) -> str:
        cause = first_cause(error)
        if isinstance(cause, JobError | InputError):
            return str(cause)
        log.error("the event loop that plays the games crashed", exc_info=error)
        if isinstance(cause, trio.TrioInternalError) and cause.__cause__:
            cause = first_cause(cause.__cause__)
        return (
            f"the event loop of worker {self._address} crashed: {describe_error(cause)}\n"
            "The traceback is in that worker's log."
        )

    async def _serve(self) -> None:
        self._token = trio.lowlevel.current_trio_token()
        self._started.set()
        async with self._pool_config.open_pool() as pool:
            executor = LocalExecutor(pool, self._pool_config.concurrency, log.warning)
            with self._lease:
                self._lease.relative_deadline = LEASE_S
                async with trio.open_nursery() as nursery:
                    async for game in self._inbox:
                        nursery.start_soon(self._play, executor, game)

    async def _play(self, executor: LocalExecutor, game: _Game) -> None:
        async def store(record: GameRecord) -> None:
            game.record.set_result(record.to_json())
            await game.stored.wait()

        await executor.play(game.job, store)
        game.announced.set_result(None)


def play(run_id: str, pool_config: PoolConfig, key: str, packed_job: bytes) -> tuple[bytes, str]:
    """Play a game, and return its record and this worker's address. `announce` must follow."""
    from distributed import get_worker

    worker = get_worker()
    with _loops_lock:
        if (loop := _loops.get(run_id)) is None:
            own_config = msgspec.structs.replace(pool_config, concurrency=worker.state.nthreads)
            loop = _loops[run_id] = _GameLoop(run_id, own_config, worker.address)
    job = msgspec.msgpack.decode(packed_job, type=Job)
    return loop.play(key, job).result(), worker.address


async def announce(run_id: str, key: str) -> None:
    """Tell the bots the result of a game that is stored. Return once they can play another."""
    if (loop := _loops.get(run_id)) is None:
        raise LeaseExpiredError
    await loop.announce(key)


def renew_lease(run_id: str) -> None:
    if loop := _loops.get(run_id):
        if isinstance(loop.ended_by, JobError):
            raise loop.ended_by
        loop.set_lease(LEASE_S)


def end_run(run_id: str) -> None:
    with _loops_lock:
        loop = _loops.pop(run_id, None)
    if loop:
        loop.set_lease(0)
