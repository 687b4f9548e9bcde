"""Adding games between launched bots to a lasting ladder."""

import time
from collections.abc import Callable, Sequence

import trio
from msgspec.structs import replace

from oxo_engine import GameRecord
from oxo_server.events.event import Event
from oxo_server.events.job import Job
from oxo_server.events.schedule import Schedule
from oxo_server.formats.base import Stage
from oxo_server.ladder.board import Board
from oxo_server.ladder.pairing import Contender, Rota
from oxo_server.storage.archive import Archive
from oxo_server.storage.database import Database
from oxo_server.storage.results import Player, ladder_versions, meetings
from oxo_server.venues.venue import Venue

_REST = 9  # After a fit, so many times as long before the next.


class Batch:
    def __init__(
        self, event: Event, event_id: int, players: Sequence[Player], archive: Archive
    ) -> None:
        """`players` are the event's entrants, as the ladder knows them."""
        self.played = 0
        self._event = event
        self._game = event.rules[0].name
        self._archive = archive
        # With one seed, every night's run would have the same openings and dice.
        self._schedule = Schedule(replace(event, seed=f"{event.seed}:{event_id}"), event_id)
        self._places = {Contender(player): place for place, player in enumerate(players)}
        self._rota = Rota(list(self._places))
        self._refresh_at = 0.0

    async def run(self, venue: Venue, on_game: Callable[[GameRecord], None]) -> None:
        playing = trio.Semaphore(venue.concurrency)

        async def store(record: GameRecord) -> None:
            await self._archive.store(record)
            self.played += 1
            on_game(record)

        async def play(job: Job) -> None:
            await venue.play(job, store)
            playing.release()

        async with trio.open_nursery() as nursery:
            for _ in range(self._event.games):
                await playing.acquire()
                if time.monotonic() >= self._refresh_at:
                    await self._archive.call(self._refresh)
                nursery.start_soon(play, self._next_job())

    def _next_job(self) -> Job:
        first, second = (self._places[contender] for contender in self._rota.next_pair())
        (job,) = self._schedule.jobs(Stage("", [(first, second)], 1))
        return replace(job, rated=True)

    def _refresh(self, database: Database) -> None:
        started = time.monotonic()
        board = Board(meetings(database, self._game, ladder_only=True))
        for contender in self._places:
            versions = ladder_versions(database, self._game, contender.player.name)
            contender.take_on(board.form_of(contender.player, versions))
        self._refresh_at = time.monotonic() + _REST * (time.monotonic() - started)
