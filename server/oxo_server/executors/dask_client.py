"""The runner's use of Dask: listing the workers, and opening a channel to the relay on each.

Dask's client runs asyncio in a thread of its own, and this module joins that to trio. The relay
leans on parts of Dask that are meant for its extensions: `handlers`, and its connections.
"""

import asyncio
import hashlib
import inspect
import json
import logging
import math
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import trio

from oxo_protocol.text import printable
from oxo_server.errors import JobError
from oxo_server.executors import dask_relay, dask_worker, release
from oxo_server.executors.base import describe_error
from oxo_server.launch.bot import Notify

CONNECT_S = 10
_CLOSE_S = 0.4  # Ctrl-C must not wait long for a cluster that does not answer.
# Dask gives each of these loggers a handler of its own.
_DASK_LOGGERS = ("distributed", "distributed.client", "distributed.gc")

_T = TypeVar("_T")


class DaskError(Exception):
    """A call to the scheduler or to a worker failed."""


class Report(msgspec.Struct, frozen=True):
    """A word from the relay itself, with one of these fields. dask_relay.py describes them."""

    files: dict[str, str] | None = None
    stderr: str | None = None
    status: int | None = None
    error: str | None = None


class Channel:
    """A connection to the relay on one worker. If it breaks, its last message is an `error`."""

    def __init__(self, loop: asyncio.AbstractEventLoop) -> None:
        self._loop = loop
        self._token = trio.lowlevel.current_trio_token()
        # Neither queue needs a limit, since each end has only so many games in hand.
        self._outbox: asyncio.Queue[bytes | None] = asyncio.Queue()
        self._arrived, self._inbox = trio.open_memory_channel[bytes | Report](math.inf)

    def send(self, lines: bytes | None) -> None:
        """Queue lines for our worker process, or with None end its input."""
        self._loop.call_soon_threadsafe(self._outbox.put_nowait, lines)

    async def receive(self) -> bytes | Report:
        return await self._inbox.receive()

    async def run(self, client: Any, request: dict[str, object]) -> None:
        """Connect, and carry the messages until cancelled. This runs on Dask's loop."""
        from distributed.comm import core
        from distributed.comm.core import CommClosedError

        async def write() -> None:
            with suppress(CommClosedError):  # The reader reports this.
                while True:
                    await comm.write(await self._outbox.get())

        open_comm: Callable[..., Any] = core.connect
        try:
            comm = await open_comm(client.scheduler.address, CONNECT_S, **client.connection_args)
            try:
                await comm.write(request)
                writer = asyncio.create_task(write())
                try:
                    while True:
                        message = await comm.read()
                        is_line = isinstance(message, bytes)
                        self._deliver(message if is_line else msgspec.convert(message, Report))
                finally:
                    writer.cancel()
            finally:
                comm.abort()
        except CommClosedError:
            self._deliver(Report(error="the connection closed"))
        except Exception as error:
            self._deliver(Report(error=describe_error(error)))

    def _deliver(self, message: bytes | Report) -> None:
        with suppress(trio.RunFinishedError):
            self._token.run_sync_soon(self._arrived.send_nowait, message)


class DaskClient:
    """A connection to a scheduler.

    A call that fails raises a DaskError, or a JobError once Dask has given up reconnecting.
    """

    def __init__(self, client: Any, context: str) -> None:
        self._client = client
        source = inspect.getsource(dask_relay)
        # Runners of different releases may share a cluster, and each needs its own relay.
        self._operation = f"oxo-{hashlib.sha256(source.encode()).hexdigest()[:16]}"
        self._install_on_scheduler = _SentAsSource(source, dask_relay.install_on_scheduler.__name__)
        self._install_on_worker = _SentAsSource(source, dask_relay.install_on_worker.__name__)
        self._arguments = {
            "release_program": inspect.getsource(release),
            "module": dask_worker.__name__,
            "context": context,
        }

    async def workers(self) -> dict[str, int]:
        """Return each worker's number of threads, by its address."""
        return dict(await self._call(self._client.nthreads))

    @asynccontextmanager
    async def open_channel(self, worker: str) -> AsyncIterator[Channel]:
        client, operation = self._client, self._operation
        await self._call(partial(client.run_on_scheduler, self._install_on_scheduler, operation))
        await self._call(partial(client.run, self._install_on_worker, operation, workers=[worker]))
        request = {"op": operation, "reply": False, "worker": worker, "arguments": self._arguments}
        loop = client.loop.asyncio_loop
        channel = Channel(loop)
        running = asyncio.run_coroutine_threadsafe(channel.run(client, request), loop)
        try:
            yield channel
        finally:
            running.cancel()

    async def _call(self, function: Callable[[], _T]) -> _T:
        try:
            return await _in_thread(function)
        except Exception as error:
            if self._client.status in ("closing", "closed"):
                raise JobError("the connection to the Dask scheduler was lost") from None
            raise DaskError(describe_error(error)) from None


class _SentAsSource:
    """Unpickles as a function of a module that the other side does not have.

    Pickle would send the module's name. Cloudpickle would send bytecode, which only the same
    version of Python can run.
    """

    def __init__(self, source: str, function: str) -> None:
        self._names = {"source": source, "function": function, "module": {"__name__": "oxo_relay"}}

    def __reduce__(self) -> tuple[Any, ...]:
        return eval, ("exec(source, module) or module[function]", self._names)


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
async def open_client(address: str, notify: Notify) -> AsyncIterator[DaskClient]:
    """Connect to a scheduler. Dask's threads may call `notify` too."""
    context = json.dumps([dict(os.environ), str(Path.cwd())])
    client = await _in_thread(partial(connect, address, notify))
    try:
        yield DaskClient(client, context)
    finally:
        with trio.move_on_after(_CLOSE_S, shield=True):
            await _in_thread(client.close)


def connect(address: str, notify: Notify) -> Any:
    """Return Dask's own client, whose calls block."""
    try:
        from distributed import Client
        from distributed.comm.addressing import resolve_address
    except ImportError as error:
        advice = "--dask needs the cluster extra: in a checkout, run pip install '.[cluster]'"
        raise JobError(f"{advice} ({describe_error(error)})") from None
    handler = _DaskLogHandler(notify)
    for logger in map(logging.getLogger, _DASK_LOGGERS):
        logger.handlers, logger.propagate = [handler], False
    try:
        resolve_address(address)  # Given a malformed address, a Client would hang as it closed.
        new_client: Callable[..., Any] = Client
        return new_client(address, timeout=CONNECT_S, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        cause = describe_error(error)
        raise JobError(f"cannot reach Dask at {printable(address)}: {cause}") from None


async def _in_thread(function: Callable[[], _T]) -> _T:
    # A call to a frozen worker blocks its thread, and must not use up the 40 that trio allows.
    limiter = trio.CapacityLimiter(math.inf)
    return await trio.to_thread.run_sync(function, abandon_on_cancel=True, limiter=limiter)
