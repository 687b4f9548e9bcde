"""Storing an event a part at a time, with its standings, as a runner that is interrupted would."""

from contextlib import closing

import trio

from oxo_server.events import snapshots
from oxo_server.events.runner import Runner
from oxo_server.events.schedule import Schedule
from oxo_server.formats import format_for
from oxo_server.model.tally import Tally
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.database import Database
from oxo_server.storage.players import EVENT
from tests.report.stored import brief


class StoredEvent:
    """A match or a round robin whose records `play` makes of its jobs."""

    def __init__(self, db, event, play=brief):
        self._db, self._event, self._play = db, event, play
        with closing(Database(db, create=True)) as database:
            self.number = database.add_event(EVENT, event.to_json())
        (stage,) = format_for(event, Tally(len(event.entrants))).stages()
        self._jobs = iter(Schedule(event, self.number).jobs(stage))

    def add_games(self, count):
        jobs = [next(self._jobs) for _ in range(count)]
        with closing(Database(self._db)) as database:
            database.add_games(job.labelled(self._play(job)) for job in jobs)
        return self

    def save_standings(self):
        async def save(runner):
            await runner.recount()
            await snapshots.save(runner, print)

        with closing(Database(self._db)) as database:
            trio.run(save, Runner(self._event, self.number, AsyncDatabase(database)))
        return self

    def finish(self):
        with closing(Database(self._db)) as database:
            database.finish_event(self.number)
        return self
