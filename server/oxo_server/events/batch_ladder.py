"""The ladder of `oxo ladder`, which adds a batch of rated games between bots that it launches."""

import time
from collections.abc import Callable, Sequence

import trio
from msgspec.structs import replace

from oxo_engine import GameRecord
from oxo_server.duty_cycle import DutyCycle
from oxo_server.events.schedule import Schedule
from oxo_server.executors.base import Executor
from oxo_server.formats.base import Stage
from oxo_server.model.event import Event
from oxo_server.model.job import Job
from oxo_server.ratings.leaderboard import Leaderboard
from oxo_server.ratings.pairing import BatchPairer, Candidate
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.database import Database
from oxo_server.storage.results import Player, ladder_versions, meetings

_REST_FACTOR = 9  # After a ratings fit, we wait this many times its duration before the next.


class BatchLadder:
    """Plays `event.games` games, and pairs each from the ratings so far.

    The pairings depend on the order in which results arrive, so a batch cannot be resumed.
    """

    def __init__(
        self, event: Event, event_id: int, players: Sequence[Player], async_db: AsyncDatabase
    ) -> None:
        """`players` gives each entrant's name and version on the ladder, in the same order."""
        self.played = 0
        self._event = event
        self._game = event.rules[0].name
        self._async_db = async_db
        # The event's id is mixed in, or runs with one seed would repeat their openings and dice.
        self._schedule = Schedule(replace(event, seed=f"{event.seed}:{event_id}"), event_id)
        self._indexes = {Candidate(player): index for index, player in enumerate(players)}
        self._pairer = BatchPairer(list(self._indexes))
        self._fit_duty = DutyCycle(_REST_FACTOR)
        self._refresh_at = 0.0

    async def run(self, executor: Executor, on_game: Callable[[GameRecord], None]) -> None:
        playing = trio.Semaphore(executor.concurrency)

        async def store(record: GameRecord) -> None:
            await self._async_db.store(record)
            self.played += 1
            on_game(record)

        async def play(job: Job) -> None:
            await executor.play(job, store)
            playing.release()

        async with trio.open_nursery() as nursery:
            for _ in range(self._event.games):
                await playing.acquire()
                if time.monotonic() >= self._refresh_at:
                    await self._async_db.call(self._refresh)
                nursery.start_soon(play, self._next_job())

    def _next_job(self) -> Job:
        first, second = (self._indexes[candidate] for candidate in self._pairer.next_pair())
        (job,) = self._schedule.jobs(Stage("", [(first, second)], 1))
        return replace(job, rated=True)

    def _refresh(self, database: Database) -> None:
        with self._fit_duty.working():
            leaderboard = Leaderboard(meetings(database, self._game, ladder_only=True))
            for candidate in self._indexes:
                versions = ladder_versions(database, self._game, candidate.player.name)
                candidate.update(leaderboard.estimate_of(candidate.player, versions))
        self._refresh_at = time.monotonic() + self._fit_duty.take_rest_s()
