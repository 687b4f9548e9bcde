"""Spreading games over worker processes, so that refereeing can use every core.

This is the runner's side. worker.py holds the worker's side, and the messages between them.
"""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec
import trio
from msgspec.structs import replace

from oxo_server.errors import JobError
from oxo_server.executors import worker as messages
from oxo_server.executors.base import PoolConfig
from oxo_server.launch.bot import QUIT_S, Notify
from oxo_server.launch.helper import MessagePipe, open_helper
from oxo_server.model.job import Job
from oxo_server.referee.referee import Store

_EXIT_S = QUIT_S + 0.3  # A worker has time to dismiss its bots before it is killed.


class _Worker:
    """The runner's handle on one worker process."""

    def __init__(self, process: trio.Process, notify: Notify) -> None:
        self.pipe = MessagePipe[messages.WorkerMessage].to_helper(
            process, messages.decode_worker_message
        )
        self.playing = 0
        self._notify = notify
        self._inboxes: dict[int, trio.MemorySendChannel[messages.WorkerMessage]] = {}

    async def play(self, job: Job, store: Store) -> None:
        self._inboxes[job.number], inbox = trio.open_memory_channel[messages.WorkerMessage](1)
        self.playing += 1
        self.pipe.send(messages.Play(job))
        finished = await inbox.receive()
        assert isinstance(finished, messages.Finished)
        self.playing -= 1
        await store(finished.record)
        self.pipe.send(messages.Stored(job.number))
        await inbox.receive()
        del self._inboxes[job.number]

    def on_message(self, message: messages.WorkerMessage) -> None:
        match message:
            case messages.Finished(number) | messages.Announced(number):
                self._inboxes[number].send_nowait(message)
            case messages.Notice(text):
                self._notify(text)
            case messages.Failed(cause):
                raise JobError(cause)


class ProcessExecutor:
    """Gives each job to the worker process that has the fewest games in play."""

    def __init__(self, workers: list[_Worker], concurrency: int) -> None:
        self.concurrency = concurrency
        self._workers = workers

    async def play(self, job: Job, store: Store) -> None:
        await min(self._workers, key=lambda worker: worker.playing).play(job, store)


@asynccontextmanager
async def open_workers(
    count: int, pool_config: PoolConfig, notify: Notify
) -> AsyncIterator[ProcessExecutor]:
    """Start `count` workers. If one dies, the block ends with a JobError."""
    worker_config = replace(pool_config, concurrency=math.ceil(pool_config.concurrency / count))
    async with trio.open_nursery() as nursery:
        workers = [await nursery.start(_run_worker, worker_config, notify) for _ in range(count)]
        yield ProcessExecutor(workers, pool_config.concurrency)
        nursery.cancel_scope.cancel()


async def _run_worker(
    pool_config: PoolConfig, notify: Notify, task_status: trio.TaskStatus[_Worker]
) -> None:
    argument = msgspec.json.encode(pool_config).decode()
    async with open_helper("oxo_server.executors.worker", argument, exit_s=_EXIT_S) as process:
        worker = _Worker(process, notify)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(worker.pipe.deliver)
            task_status.started(worker)
            async for message in worker.pipe:
                worker.on_message(message)
            raise JobError(f"a worker process died, with status {await process.wait()}")
