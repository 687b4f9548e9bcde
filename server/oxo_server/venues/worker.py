"""A worker process: plays the jobs that come on its standard input, until that closes."""

import sys

import msgspec
import trio

from oxo_engine import GameRecord, InputError
from oxo_server.errors import JobError, first_cause
from oxo_server.events.job import Job
from oxo_server.venues import worker_pipe as notes
from oxo_server.venues.local import LocalVenue
from oxo_server.venues.venue import Housing


async def work(housing: Housing) -> None:
    pipe = notes.WorkerPipe(trio.lowlevel.FdStream(0), trio.lowlevel.FdStream(1))
    stored: dict[int, trio.Event] = {}

    async def play(job: Job) -> None:
        async def store(record: GameRecord) -> None:
            stored[job.number] = trio.Event()
            pipe.send(notes.Finished(job.number, record))
            await stored[job.number].wait()

        try:
            await venue.play(job, store)
            pipe.send(notes.Announced(job.number))
        except* (JobError, InputError) as errors:
            pipe.send(notes.Failed(str(first_cause(errors))))

    def on_note(note: notes.Note) -> None:
        if isinstance(note, notes.Play):
            nursery.start_soon(play, note.job)
        elif isinstance(note, notes.Stored):
            stored.pop(note.number).set()

    async with housing.open_pool() as pool, trio.open_nursery() as nursery:
        venue = LocalVenue(pool, housing.concurrency, lambda text: pipe.send(notes.Said(text)))
        nursery.start_soon(pipe.deliver)
        await pipe.receive(on_note)
        nursery.cancel_scope.cancel()


if __name__ == "__main__":
    trio.run(work, msgspec.json.decode(sys.argv[1], type=Housing))
