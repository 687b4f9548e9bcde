"""Spreading games over worker processes, so that refereeing uses every core too."""

import math
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import msgspec
import trio
from msgspec.structs import replace

from oxo_server.errors import JobError
from oxo_server.events.job import Job
from oxo_server.launch.bot import QUIT_S, Say
from oxo_server.launch.helper import open_helper
from oxo_server.referee.table import Store
from oxo_server.venues import worker_pipe as notes
from oxo_server.venues.venue import Housing

_EXIT_S = QUIT_S + 0.3


class _Worker:
    def __init__(self, process: trio.Process, say: Say) -> None:
        assert process.stdin
        assert process.stdout
        self.pipe = notes.WorkerPipe(process.stdout, process.stdin)
        self.playing = 0
        self._say = say
        self._inboxes: dict[int, trio.MemorySendChannel[notes.Note]] = {}

    async def play(self, job: Job, store: Store) -> None:
        self._inboxes[job.number], inbox = trio.open_memory_channel[notes.Note](1)
        self.playing += 1
        self.pipe.send(notes.Play(job))
        finished = await inbox.receive()
        assert isinstance(finished, notes.Finished)
        self.playing -= 1
        await store(finished.record)
        self.pipe.send(notes.Stored(job.number))
        await inbox.receive()
        del self._inboxes[job.number]

    def on_note(self, note: notes.Note) -> None:
        match note:
            case notes.Finished(number) | notes.Announced(number):
                self._inboxes[number].send_nowait(note)
            case notes.Said(text):
                self._say(text)
            case notes.Failed(cause):
                raise JobError(cause)


class WorkerVenue:
    def __init__(self, workers: list[_Worker], concurrency: int) -> None:
        self.concurrency = concurrency
        self._workers = workers

    async def play(self, job: Job, store: Store) -> None:
        await min(self._workers, key=lambda worker: worker.playing).play(job, store)


@asynccontextmanager
async def open_workers(count: int, housing: Housing, say: Say) -> AsyncIterator[WorkerVenue]:
    each = replace(housing, concurrency=math.ceil(housing.concurrency / count))
    async with trio.open_nursery() as nursery:
        workers = [await nursery.start(_run_worker, each, say) for _ in range(count)]
        yield WorkerVenue(workers, housing.concurrency)
        nursery.cancel_scope.cancel()


async def _run_worker(housing: Housing, say: Say, task_status: trio.TaskStatus[_Worker]) -> None:
    argument = msgspec.json.encode(housing).decode()
    async with open_helper("oxo_server.venues.worker", argument, exit_s=_EXIT_S) as process:
        worker = _Worker(process, say)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(worker.pipe.deliver)
            task_status.started(worker)
            await worker.pipe.receive(worker.on_note)
            raise JobError(f"a worker process died, with status {await process.wait()}")
