"""Playing an event's jobs, or those of them that are not stored yet.

Starting and resuming are the same thing: walk the schedule, tally each game that the database
has, and play each that it lacks.
"""

from collections.abc import Callable

import trio
from msgspec.structs import replace

from oxo_engine import GameRecord
from oxo_protocol.queries import ResultWarning
from oxo_server.events.audit import Audit, advice_on_repeats
from oxo_server.events.match_statistics import MatchStatistics
from oxo_server.events.schedule import Schedule
from oxo_server.events.search_statistics import SearchStatistics
from oxo_server.events.tuning import TuningState
from oxo_server.executors.base import Executor
from oxo_server.formats import format_for
from oxo_server.formats.base import Stage
from oxo_server.model.event import Event
from oxo_server.model.job import Job
from oxo_server.model.tally import Tally
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.database import Result

_PAGE_SIZE = 100  # We read this many stored games at a time.

LuckOf = Callable[[GameRecord], float]
"""Returns by how much a game's rolls favoured the first seat. It is called in a thread."""


class Runner:
    """Plays one match, tournament or tuning run, and keeps its tally.

    A game is counted only once it is stored. In an SPRT, games are stored in the order of the
    schedule, so the test stops at the same game however many were played at once.
    """

    def __init__(self, event: Event, event_id: int, async_db: AsyncDatabase) -> None:
        self.event = event
        self.event_id = event_id
        self.tally = Tally(len(event.entrants))
        self.format = format_for(event, self.tally)
        self.schedule = Schedule(event, event_id)
        self.stage = ""
        self.already_stored = 0
        """How many of the counted games were already in the database."""
        self.finished = False
        self.match = MatchStatistics(event, self.tally)
        self.search = SearchStatistics(event.names) if event.format == "match" else None
        self.tuning = TuningState(event, self.tally) if event.tuning else None
        self.is_stopping = False
        """Set this to start no more games. Those in play are still finished and stored."""
        self.luck_of: LuckOf | None = None
        """An event that adjusts for luck needs this before it is run."""
        self.async_db = async_db
        self._audit = Audit(event, self.tally)
        self._measuring_luck = trio.Lock()
        self._page: dict[int, GameRecord] | None = {}
        """The next stored games, by job number. It is None once there are no more."""

    def warnings(self) -> list[ResultWarning]:
        found = self.match.warnings(advice_on_repeats(self.event)) + self._audit.warnings()
        return found + self.tuning.warnings() if self.tuning else found

    async def run(self, executor: Executor, on_game: Callable[[GameRecord], None]) -> bool:
        """Play the games, and return whether they were played to the end, so `finish` is due."""
        if self.event.sprt:
            # The first call imports SciPy, which must not happen while a bot's clock runs.
            self.event.sprt.llr([1] * 5)
        stages = self.format.stages()
        # Pairing a large Swiss round takes seconds, and must not hold up Ctrl-C.
        while stage := await trio.to_thread.run_sync(next, stages, None, abandon_on_cancel=True):
            if not await self._run_stage(stage, executor, on_game):
                return False
        return True

    async def finish(self) -> None:
        await self.async_db.call(lambda database: database.finish_event(self.event_id))
        self.finished = True

    async def recount(self) -> None:
        """Tally the stored games, without playing anything."""
        for stage in self.format.stages():
            has_gaps = False
            for job in self.schedule.jobs(stage):
                has_gaps |= not await self._count_if_stored(job)
                if self._page is None:
                    break
            if has_gaps:
                break  # The next stage's pairings depend on the games that are missing.
        events = await self.async_db.call(lambda database: dict(database.events()))
        self.finished = events[self.event_id]

    async def _run_stage(
        self, stage: Stage, executor: Executor, on_game: Callable[[GameRecord], None]
    ) -> bool:
        self.stage = stage.title
        playing = trio.Semaphore(executor.concurrency)
        # In an SPRT, finished games wait for a slow earlier one. This limits how many can pile up.
        unstored = trio.Semaphore(2 * executor.concurrency)
        last_stored = trio.Event()
        last_stored.set()

        async def play(job: Job, earlier_stored: trio.Event, stored: trio.Event) -> None:
            async def store(record: GameRecord) -> None:
                record = await self._with_luck(job.labelled(record))
                if self.event.sprt:
                    # Another game may start while this one waits for its turn to be stored.
                    playing.release()
                    await earlier_stored.wait()
                with trio.CancelScope(shield=True):
                    await self.async_db.store(record)
                self._count(job, record)
                on_game(record)
                # Once an SPRT is over no later game is stored: each waits to be cancelled below.
                if not self.match.is_over:
                    stored.set()

            await executor.play(job, store)
            if self.match.is_over and self.tally.played == job.number:
                nursery.cancel_scope.cancel()
            if not self.event.sprt:
                playing.release()
            unstored.release()

        is_cut_short = False
        async with trio.open_nursery() as nursery:
            for job in self.schedule.jobs(stage):
                if await self._count_if_stored(job):
                    continue
                if self.match.is_over:
                    break
                ready = await self.tuning.with_values(job) if self.tuning else job
                await unstored.acquire()
                await playing.acquire()
                if is_cut_short := self.is_stopping:
                    break
                earlier_stored, last_stored = last_stored, trio.Event()
                nursery.start_soon(play, ready, earlier_stored, last_stored)
        return self.match.is_over or not is_cut_short

    async def _with_luck(self, record: GameRecord) -> GameRecord:
        if not self.event.adjust_luck or record.reason == "aborted" or record.forfeit:
            return record
        assert self.luck_of
        async with self._measuring_luck:
            return replace(record, luck=await trio.to_thread.run_sync(self.luck_of, record))

    def _count(self, job: Job, record: GameRecord) -> None:
        result = Result.of(record)
        self.tally.add(job, result)
        self.format.add(job, result)
        self.match.add(job, record)
        self._audit.add(job, record)
        if self.search:
            self.search.add(job, record)
        if self.tuning:
            self.tuning.add(job, record)

    async def _count_if_stored(self, job: Job) -> bool:
        """Count the job's game if it is stored, and return whether it was."""
        if self._page == {}:
            self._page = await self.async_db.call(
                lambda database: (
                    database.records_from(self.event_id, job.number, _PAGE_SIZE) or None
                )
            )
        if not self._page or job.number not in self._page:
            return False
        self.already_stored += 1
        self._count(job, self._page.pop(job.number))
        return True
