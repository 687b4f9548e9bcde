"""A worker process: plays the jobs that come on its standard input, until that closes."""

import sys

import msgspec
import trio

from oxo_engine import GameRecord, InputError
from oxo_server.errors import JobError, first_cause
from oxo_server.executors import worker_messages as messages
from oxo_server.executors.base import PoolConfig
from oxo_server.executors.local import LocalExecutor
from oxo_server.launch.helper import MessagePipe
from oxo_server.model.job import Job


async def work(pool_config: PoolConfig) -> None:
    pipe = MessagePipe[messages.Note].to_parent(messages.decode)
    stored: dict[int, trio.Event] = {}

    async def play(job: Job) -> None:
        async def store(record: GameRecord) -> None:
            stored[job.number] = trio.Event()
            pipe.send(messages.Finished(job.number, record))
            await stored[job.number].wait()

        try:
            await executor.play(job, store)
            pipe.send(messages.Announced(job.number))
        except* (JobError, InputError) as errors:
            pipe.send(messages.Failed(str(first_cause(errors))))

    def on_note(note: messages.Note) -> None:
        if isinstance(note, messages.Play):
            nursery.start_soon(play, note.job)
        elif isinstance(note, messages.Stored):
            stored.pop(note.number).set()

    async with pool_config.open_pool() as pool, trio.open_nursery() as nursery:
        executor = LocalExecutor(
            pool, pool_config.concurrency, lambda text: pipe.send(messages.Said(text))
        )
        nursery.start_soon(pipe.deliver)
        async for note in pipe:
            on_note(note)
        nursery.cancel_scope.cancel()


if __name__ == "__main__":
    trio.run(work, msgspec.json.decode(sys.argv[1], type=PoolConfig))
