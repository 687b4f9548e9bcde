"""A worker process, which plays the jobs that arrive on its standard input until that closes.

One game takes four messages, so that the bots hear a result only after the runner has stored it:

    runner: Play    worker: Finished    runner: Stored    worker: Announced

The worker also answers each `Ping` with `Pong`. processes.py is the runner's side.
"""

import sys

import msgspec
import trio

from oxo_engine import GameRecord, InputError
from oxo_server.errors import JobError, first_cause
from oxo_server.executors.base import PoolConfig
from oxo_server.executors.local import LocalExecutor
from oxo_server.launch.helper import MessagePipe
from oxo_server.model.job import Job


class Play(msgspec.Struct, frozen=True, tag=True):
    """The runner asks for a game."""

    job: Job


class Finished(msgspec.Struct, frozen=True, tag=True):
    """The game of the job with this number is over. Its bots have not been told."""

    number: int
    record: GameRecord


class Stored(msgspec.Struct, frozen=True, tag=True):
    """The runner has stored the game, so its bots may be told the result."""

    number: int


class Announced(msgspec.Struct, frozen=True, tag=True):
    """The bots have been told the result, and are free for another game."""

    number: int


class Notice(msgspec.Struct, frozen=True, tag=True):
    """A line for the runner to show the user."""

    text: str


class Failed(msgspec.Struct, frozen=True, tag=True):
    """A game could not be played, so the event must stop."""

    cause: str


class Ping(msgspec.Struct, frozen=True, tag=True):
    """The runner asks whether the worker still runs."""


class Pong(msgspec.Struct, frozen=True, tag=True):
    """The answer to `Ping`."""


RunnerMessage = Play | Stored | Ping
WorkerMessage = Finished | Announced | Notice | Failed | Pong
decode_runner_message = msgspec.json.Decoder(RunnerMessage).decode
decode_worker_message = msgspec.json.Decoder(WorkerMessage).decode


async def _serve(pool_config: PoolConfig) -> None:
    pipe = MessagePipe[RunnerMessage].to_parent(decode_runner_message)
    stored: dict[int, trio.Event] = {}

    def notify(text: str) -> None:
        pipe.send(Notice(text))

    async def play(job: Job) -> None:
        async def store(record: GameRecord) -> None:
            stored[job.number] = trio.Event()
            pipe.send(Finished(job.number, record))
            await stored[job.number].wait()

        try:
            await executor.play(job, store)
            pipe.send(Announced(job.number))
        except* (JobError, InputError) as errors:
            pipe.send(Failed(str(first_cause(errors))))

    async with pool_config.open_pool() as pool, trio.open_nursery() as nursery:
        executor = LocalExecutor(pool, pool_config.concurrency, notify, pin=pool_config.pin)
        nursery.start_soon(pipe.deliver)
        async for message in pipe:
            match message:
                case Play(job):
                    nursery.start_soon(play, job)
                case Stored(number):
                    stored.pop(number).set()
                case Ping():
                    pipe.send(Pong())
        nursery.cancel_scope.cancel()


if __name__ == "__main__":
    trio.run(_serve, msgspec.json.decode(sys.argv[1], type=PoolConfig))
