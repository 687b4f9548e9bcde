"""The ladder of `oxo ladder`, which adds a batch of rated games between bots that it launches."""

import time
from collections.abc import Callable, Iterator

import trio
from msgspec.structs import replace

from oxo_engine import GameRecord
from oxo_protocol.queries import ResultWarning
from oxo_protocol.text import listed, name_with_version
from oxo_server.duty_cycle import DutyCycle
from oxo_server.events.audit import Audit, advice_on_repeats
from oxo_server.events.ladder_players import rated_as
from oxo_server.events.schedule import Schedule
from oxo_server.executors.base import Executor
from oxo_server.formats.base import Stage
from oxo_server.model.event import Event
from oxo_server.model.job import Job
from oxo_server.model.tally import MAX_FORFEITS_IN_A_ROW, Tally
from oxo_server.ratings.leaderboard import Leaderboard, fit_ladder
from oxo_server.ratings.pairing import BatchPairer, Candidate
from oxo_server.referee.seat import Fault
from oxo_server.storage import results
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.conditions import rated_version
from oxo_server.storage.database import Database, Result
from oxo_server.storage.league import league_of
from oxo_server.storage.players import Player

_REST_FACTOR = 9  # After a ratings fit, we wait this many times its duration before the next.
_MIN_GAMES = 10  # A batch is not stopped sooner, or a folder that keeps changing would get none.
# A bot that wins or loses everything, or repeats itself, stays provisional however long it plays.
MAX_GAMES_TO_SETTLE = 200


class BatchLadder:
    """Plays `event.games` games, and pairs each from the ratings so far.

    The pairings depend on the order in which results arrive, so a batch cannot be resumed. An
    entrant that cannot play, or is retired, is not paired. With `until_settled`, each game has a
    player whose rating is not settled, and the batch ends early when there is none.
    """

    def __init__(
        self, event: Event, event_id: int, async_db: AsyncDatabase, *, until_settled: bool = False
    ) -> None:
        rules = event.rules[0]
        self.tally = Tally(len(event.entrants))
        self.conditions, self._stored = rated_as(event)
        self.players = self._stored
        """Each entrant's player, as the league showed it at the last `refresh`."""
        self.retired: set[Player] = set()
        self.event = event
        self.event_id = event_id
        self.is_stopping = False
        """Set this to start no more games. Those in play are still finished and stored."""
        self._game = rules.name
        self._audit = Audit(event, self.tally)
        self._changes: list[ResultWarning] = []
        self.async_db = async_db
        # The event's id is mixed in, or runs with one seed would repeat their openings and dice.
        self._schedule = Schedule(replace(event, seed=f"{event.seed}:{event_id}"), event_id)
        self._indexes = {
            Candidate(player, takes_openings=entrant.takes_openings): index
            for index, (player, entrant) in enumerate(
                zip(self.players, event.entrants, strict=True)
            )
            if not entrant.failure
        }
        self._until_settled = until_settled
        self._unsettled = list(self._indexes)
        self._pairer = BatchPairer(list(self._indexes))
        self._fit_duty = DutyCycle(_REST_FACTOR)
        self._refresh_at = 0.0

    @property
    def has_two_players(self) -> bool:
        return len({candidate.player for candidate in self._field()}) >= 2

    @property
    def is_over(self) -> bool:
        """Whether more games are impossible, or of no use. `refresh` brings this up to date."""
        return not self.has_two_players or (self._until_settled and not self._unsettled)

    async def refresh(self) -> None:
        self._drop_non_starters()
        await self.async_db.call(self._refresh)

    async def finish(self) -> None:
        await self.async_db.call(lambda database: database.finish_event(self.event_id))

    def remaining_field(self) -> Event:
        """Return the event, with a `failure` for each entrant that has stopped starting."""
        entrants = list(self.event.entrants)
        for index in set(range(len(entrants))) - set(self._indexes.values()):
            failure = Fault("disconnect", self.tally.status(index, entrants[index]), "start")
            entrants[index] = replace(entrants[index], failure=entrants[index].failure or failure)
        return replace(self.event, entrants=tuple(entrants))

    async def compare_with_ladder(self) -> list[ResultWarning]:
        """Return warnings of how this batch differs from the ladder so far. Call this first."""
        self._changes = await self.async_db.call(
            lambda database: [*self._new_conditions(database), *self._new_builds(database)]
        )
        return self._changes

    def warnings(self, leaderboard: Leaderboard | None) -> list[ResultWarning]:
        found = self._changes + self._audit.warnings()
        if self.retired:
            names = listed([name_with_version(*player) for player in sorted(self.retired)])
            found.append(ResultWarning("retired", f"A retired version gets no games: {names}."))
        # A batch may repeat the games of earlier batches, and none of its own.
        if leaderboard and all(warning.code != "repeats" for warning in found):
            found += leaderboard.warnings_of_repeats(advice_on_repeats(self.event), self.players)
        return [*found, *leaderboard.warnings_of_fit()] if leaderboard else found

    async def run(
        self,
        executor: Executor,
        on_game: Callable[[GameRecord], None],
        should_stop: Callable[[], bool] = lambda: False,
    ) -> None:
        playing = trio.Semaphore(executor.concurrency)

        async def play(job: Job) -> None:
            async def store(record: GameRecord) -> None:
                record = job.labelled(record)
                await self.async_db.store(record)
                self.tally.add(job, Result.of(record))
                self._audit.add(job, record)
                on_game(record)

            await executor.play(job, store)
            playing.release()

        async with trio.open_nursery() as nursery:
            for _ in range(self.event.games):
                await playing.acquire()
                self._drop_non_starters()
                if time.monotonic() >= self._refresh_at:
                    await self.refresh()
                gives_way = self.tally.played >= _MIN_GAMES and should_stop()
                if self.is_over or self.is_stopping or gives_way:
                    break
                nursery.start_soon(play, self._next_job())

    def _field(self) -> list[Candidate]:
        return [candidate for candidate in self._indexes if candidate.player not in self.retired]

    def _drop_non_starters(self) -> None:
        # A forfeit teaches the ratings nothing, so such a bot would be chosen for every game.
        for candidate, index in list(self._indexes.items()):
            if self.tally.forfeits_in_a_row[index] >= MAX_FORFEITS_IN_A_ROW:
                del self._indexes[candidate]
                self._pairer.set_field(self._field())
                self._unsettled = [other for other in self._unsettled if other is not candidate]

    def _next_job(self) -> Job:
        pair = self._pairer.next_pair(self._unsettled if self._until_settled else ())
        first, second = (self._indexes[candidate] for candidate in pair)
        (job,) = self._schedule.jobs(Stage("", [(first, second)], 1))
        return replace(job, rated=True)

    def _refresh(self, database: Database) -> None:
        with self._fit_duty.working():
            league, spellings = league_of(database), dict[Player, Player]()
            shown = map(league.shown, self._stored)
            self.players = [spellings.setdefault(player.key, player) for player in shown]
            self.retired = set(filter(league.is_retired, self.players))
            leaderboard = fit_ladder(database, self._game, self.conditions, intervals=False)
            for candidate, index in self._indexes.items():
                candidate.player = self.players[index]
                versions = results.ladder_versions(database, self._game, candidate.player.name)
                candidate.update(leaderboard.estimate_of(candidate.player, versions))
            self._pairer.set_field(self._field())
            rows = [(c, leaderboard.standings.get(c.player.key)) for c in self._field()]
            self._unsettled = [
                candidate
                for candidate, row in rows
                if row is None or (row.provisional and row.games < MAX_GAMES_TO_SETTLE)
            ]
        self._refresh_at = time.monotonic() + self._fit_duty.take_rest_s()

    def _new_conditions(self, database: Database) -> Iterator[ResultWarning]:
        tables = results.rating_tables(database, self._game, ladder_only=True)
        if tables and self.conditions not in tables:
            yield ResultWarning(
                "limits",
                f"These games are at {self.conditions}, and the ladder's earlier games were at"
                f" {listed(tables, '; ')}. They are rated apart, in a table of their own.",
            )
            return
        for entrant, player in zip(self.event.entrants, self.players, strict=True):
            entries = results.ladder_entries(database, self._game, player.name)
            others = [
                f"{name_with_version(player.name, entry.shown.version)} at {entry.conditions}"
                for entry in entries
                if entry.stored.version == rated_version(entrant.version, entry.variant)
            ]
            own = f"{name_with_version(*player)} at {self.conditions}"
            if others and own not in others:
                message = f"{own} is rated apart from {listed(others, '; ')}."
                yield ResultWarning("limits", f"{message} Their limits or options differ.")

    def _new_builds(self, database: Database) -> Iterator[ResultWarning]:
        for entrant, player in zip(self.event.entrants, self.players, strict=True):
            known = results.latest_build(database, self._game, player)
            if known and entrant.build and known != entrant.build.fingerprint:
                yield ResultWarning(
                    "build",
                    f"{name_with_version(*player)} is a new build: its command, or a file that it"
                    " names, has changed since its last game. Its rating mixes the builds. To rate"
                    " this one apart, give it a new version or label.",
                )
