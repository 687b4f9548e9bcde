"""Spreading games over worker processes, so that refereeing can use every core.

This is the runner's side. worker.py holds the worker's side, and the messages between them.

A worker that dies or freezes is killed with its bots and replaced. Those of its games that had not
reached the runner are played again.
"""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import msgspec
import trio
from msgspec.structs import replace

from oxo_server.errors import JobError
from oxo_server.executors import worker as messages
from oxo_server.executors.base import PoolConfig
from oxo_server.executors.local import MAX_ATTEMPTS, play_with_replays
from oxo_server.launch.bot import QUIT_S, Notify
from oxo_server.launch.helper import MessagePipe, open_helper
from oxo_server.launch.reaper import kill_group
from oxo_server.model.job import Job
from oxo_server.referee.referee import Store
from oxo_server.transport import stalls

PING_S = 1.0
FROZEN_PINGS = 4  # A worker is frozen if it neither speaks nor uses the CPU for this many pings.
# One that uses the CPU may only be starting on a busy host, so it gets more.
MAX_SILENT_PINGS = 300
_EXIT_S = QUIT_S + 0.3  # A worker has time to dismiss its bots before it is killed.


class _Worker:
    """The runner's handle on one worker process. `run` must be running."""

    def __init__(self, process: trio.Process, notify: Notify) -> None:
        self.playing = 0
        self.has_finished_a_game = False
        self.failure: str | None = None
        """What became of the process, once it can play no more."""
        self._process = process
        self._pipe = MessagePipe[messages.WorkerMessage].to_helper(
            process, messages.decode_worker_message
        )
        self._notify = notify
        self._inboxes: dict[int, trio.MemorySendChannel[messages.WorkerMessage]] = {}
        self._has_spoken = False

    async def play(self, job: Job, store: Store) -> str | None:
        """Play and store a game. If the worker fails before the game's end, return its failure."""
        self._inboxes[job.number], inbox = trio.open_memory_channel[messages.WorkerMessage](1)
        self.playing += 1
        self._pipe.send(messages.Play(job))
        finished = await anext(inbox, None)
        self.playing -= 1
        if not isinstance(finished, messages.Finished):
            return f"its worker process {self.failure}"
        self.has_finished_a_game = True
        await store(finished.record)
        self._pipe.send(messages.Stored(job.number))
        await anext(inbox, None)
        del self._inboxes[job.number]
        return None

    async def run(self) -> None:
        """Pass on the worker's messages, and return once it has a `failure`."""
        async with trio.open_nursery() as nursery:
            nursery.start_soon(self._pipe.deliver)
            nursery.start_soon(self._kill_if_frozen)
            async for message in self._pipe:
                self._on_message(message)
            status = await self._process.wait()
            nursery.cancel_scope.cancel()
        self.failure = self.failure or f"died, with status {status}"
        for inbox in self._inboxes.values():
            inbox.close()

    def _on_message(self, message: messages.WorkerMessage) -> None:
        self._has_spoken = True
        match message:
            case messages.Finished(number) | messages.Announced(number):
                self._inboxes[number].send_nowait(message)
            case messages.Notice(text):
                self._notify(text)
            case messages.Failed(cause):
                raise JobError(cause)

    async def _kill_if_frozen(self) -> None:
        silent = idle = 0
        cpu_s = None
        while idle < FROZEN_PINGS and silent < MAX_SILENT_PINGS:
            self._has_spoken = False
            self._pipe.send(messages.Ping())
            # While the runner itself is paused, it cannot hear the answer.
            await stalls.sleep(PING_S)
            if self._has_spoken:
                silent, idle, cpu_s = 0, 0, None
            else:
                earlier_cpu_s, cpu_s = cpu_s, _cpu_seconds(self._process.pid)
                silent, idle = silent + 1, idle + 1 if cpu_s == earlier_cpu_s else 1
        self.failure = f"was frozen, and was killed after {silent * PING_S:g} s without a word"
        _kill_with_children(self._process)


class ProcessExecutor:
    """Gives each job to the worker process that has the fewest games in play."""

    def __init__(self, concurrency: int, notify: Notify) -> None:
        self.concurrency = concurrency
        self._notify = notify
        self._workers: list[_Worker] = []
        self._replaced = trio.Event()

    async def play(self, job: Job, store: Store) -> None:
        async def attempt() -> str | None:
            # Waiting for a replacement keeps its games from crowding onto the other workers.
            while any(worker.failure for worker in self._workers):
                await self._replaced.wait()
            return await min(self._workers, key=lambda worker: worker.playing).play(job, store)

        await play_with_replays(job, attempt, self._notify)

    async def keep_worker(self, config: PoolConfig, task_status: trio.TaskStatus[None]) -> None:
        """Run one more worker until cancelled, and replace it whenever it fails."""
        argument = msgspec.json.encode(config).decode()
        worker, failures = None, 0
        while True:
            async with open_helper(messages.__name__, argument, exit_s=_EXIT_S) as process:
                earlier, worker = worker, _Worker(process, self._notify)
                self._workers.append(worker)
                if earlier:
                    self._workers.remove(earlier)
                    self._replaced.set()
                    self._replaced = trio.Event()
                else:
                    task_status.started()
                await worker.run()
            failures = 1 if worker.has_finished_a_game else failures + 1
            if failures == MAX_ATTEMPTS:
                raise JobError(
                    f"{failures} worker processes failed in a row. The last {worker.failure}"
                )
            self._notify(
                f"worker process {process.pid} {worker.failure}; a new one takes its place"
            )


@asynccontextmanager
async def open_workers(
    count: int, pool_config: PoolConfig, notify: Notify
) -> AsyncIterator[ProcessExecutor]:
    """Start `count` workers. If they keep failing, the block ends with a JobError."""
    stalls.watch()
    worker_config = replace(pool_config, concurrency=math.ceil(pool_config.concurrency / count))
    executor = ProcessExecutor(pool_config.concurrency, notify)
    async with trio.open_nursery() as nursery:
        for _ in range(count):
            await nursery.start(executor.keep_worker, worker_config)
        yield executor
        nursery.cancel_scope.cancel()


def _cpu_seconds(pid: int) -> float | None:
    import psutil

    try:
        return float(sum(psutil.Process(pid).cpu_times()[:2]))
    except (psutil.NoSuchProcess, psutil.AccessDenied):
        # The end of its output reports this. macOS may deny access to a process that is exiting.
        return None


def _kill_with_children(process: trio.Process) -> None:
    """Kill a worker and its bots. Its reaper cannot be relied on, since it may be frozen too."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        children = psutil.Process(process.pid).children()
        process.kill()
        for child in children:
            kill_group(child.pid)
