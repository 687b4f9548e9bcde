"""Playing jobs on a Dask cluster.

Dask may run a task twice or lose it with its worker. Neither matters: a task only returns a
record, and the runner stores one for each job.
"""

import logging
import math
import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any, TypeVar

import msgspec
import trio

from oxo_engine import GameRecord
from oxo_protocol.text import printable
from oxo_server.errors import JobError
from oxo_server.executors import dask_worker
from oxo_server.executors.base import PoolConfig
from oxo_server.launch.bot import Notify
from oxo_server.model.job import Job
from oxo_server.referee.referee import Store

CONNECT_S = 10
MOST_TRIES = 10  # For one game.
_RENEW_S = 1.0
_PARTING_S = 0.4

_Answer = TypeVar("_Answer")


class DaskExecutor:
    def __init__(self, client: Any, pool_config: PoolConfig, notify: Notify) -> None:
        self.concurrency = pool_config.concurrency
        self._client = client
        self._pool_config = pool_config
        self._notify = notify
        self._deserted = False
        self._run = secrets.token_hex(8)

    async def play(self, job: Job, store: Store) -> None:
        from distributed import KilledWorker

        for attempt in range(MOST_TRIES):
            ticket = f"oxo-{self._run}-{job.number}.{attempt}"
            try:
                line, worker = await _in_thread(partial(self._submit, ticket, job))
            except (KilledWorker, dask_worker.LapsedError):
                continue
            except JobError:
                raise
            except Exception as error:
                raise JobError(f"the cluster failed: {_describe(error)}") from None
            await store(GameRecord.from_json(line))
            await self._tell(dask_worker.announce, ticket, workers=[worker])
            return
        raise JobError(f"game {job.game_id} was lost with its worker {MOST_TRIES} times")

    async def keep_residents(self) -> None:
        async def renew() -> None:
            answers = await self._tell(dask_worker.renew, dask_worker.LEASE_S)
            self.note_workers(len(answers))

        async with trio.open_nursery() as nursery:
            # Each in a task of its own: a worker that hangs must not starve the others' leases.
            while True:
                nursery.start_soon(renew)
                await trio.sleep(_RENEW_S)

    def note_workers(self, count: int) -> None:
        if not count and not self._deserted:
            self._notify("no worker of the cluster answers; waiting for one")
        self._deserted = not count

    async def dismiss_residents(self) -> None:
        await self._tell(dask_worker.renew, 0)

    def _submit(self, ticket: str, job: Job) -> tuple[bytes, str]:
        arguments = (self._run, self._pool_config, ticket, msgspec.msgpack.encode(job))
        line, worker = self._client.submit(dask_worker.play, *arguments, key=ticket).result()
        return line, worker

    async def _tell(
        self, function: Callable[..., None], argument: object, workers: list[str] | None = None
    ) -> list[str]:
        """Returns the workers that were told. One that cannot be is gone, and its bots too."""
        with suppress(Exception):
            run = partial(self._client.run, workers=workers, on_error="ignore")
            return list(await _in_thread(partial(run, function, self._run, argument)))
        return []


@asynccontextmanager
async def open_cluster(
    address: str, pool_config: PoolConfig, notify: Notify, *, fill: bool
) -> AsyncIterator[DaskExecutor]:
    """With `fill`, as many games are played at once as the workers have threads."""
    client = await _in_thread(partial(_connect, address))
    try:
        executor = DaskExecutor(client, pool_config, notify)
        while not (threads := await _in_thread(client.nthreads)):
            executor.note_workers(0)
            await trio.sleep(_RENEW_S)
        if fill:
            executor.concurrency = sum(threads.values())
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(executor.keep_residents)
                yield executor
                nursery.cancel_scope.cancel()
        finally:
            with trio.move_on_after(_PARTING_S, shield=True):
                await executor.dismiss_residents()
    finally:
        with trio.move_on_after(_PARTING_S, shield=True):
            await _in_thread(client.close)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
        from distributed.comm.addressing import resolve_address
    except ImportError:
        raise JobError("--dask needs the cluster extra: pip install 'oxo-arena[cluster]'") from None
    # It logs a traceback for each fault that we recover from or report ourselves.
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    try:
        resolve_address(address)  # Given a malformed one, a Client hangs on its way out.
        connect: Callable[..., Any] = Client
        return connect(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise JobError(f"cannot reach Dask at {printable(address)}: {_describe(error)}") from None


async def _in_thread(function: Callable[[], _Answer]) -> _Answer:
    limiter = trio.CapacityLimiter(math.inf)
    return await trio.to_thread.run_sync(function, abandon_on_cancel=True, limiter=limiter)


def _describe(error: Exception) -> str:
    return printable(f"{type(error).__name__}: {error}", 400)
