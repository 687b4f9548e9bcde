"""`oxo ladder`, which adds rated games to a database's ladder: one batch, or as bots arrive."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Annotated

import trio
from cyclopts import Group, Parameter

from oxo_bots import HOUSE_BOTS
from oxo_cli.events import folder
from oxo_cli.events.builder import EventBuilder
from oxo_cli.events.display import Display
from oxo_cli.events.executor import open_executor, pool_config_for
from oxo_cli.events.flags import FormatFlags, GameFlags, RunFlags
from oxo_cli.output import describe_warning
from oxo_cli.ratings import Field, print_tables, read_tables
from oxo_cli.signals import on_stop_request, until_signal
from oxo_cli.values import ANY_CASE
from oxo_engine import GameRecord, InputError
from oxo_engine.errors import format_path
from oxo_protocol.text import name_key
from oxo_server.errors import JobError, first_cause
from oxo_server.events import snapshots
from oxo_server.events.batch_ladder import BatchLadder
from oxo_server.events.bot_spec import BotSpec, parse_bot
from oxo_server.events.contest_entrants import unbuilt_spec
from oxo_server.events.ladder_players import continuing
from oxo_server.launch.pool import BotPool
from oxo_server.model.event import Event, Seats
from oxo_server.storage import results
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.database import DEFAULT_PATH, Database
from oxo_server.storage.entrant_names import notes_on_names
from oxo_server.storage.event_lock import is_asked_to_stop, new_locked_event
from oxo_server.storage.league import revision_of
from oxo_server.storage.monitor import monitoring
from oxo_server.storage.players import LADDER
from oxo_server.submissions.entries import find_entries
from oxo_server.submissions.sources import Source
from oxo_server.submissions.watching import FolderWatch

POLL_S = 1.0


@Parameter(name="*", group=Group("The games", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class LadderFlags(GameFlags):
    """A match's flags. `--games` is a total, and the flags about pairs of games are refused."""

    games: int | None = 100
    """How many games to add, in all."""
    paired_dice: Annotated[bool | None, Parameter(show=False)] = None
    repeat: Annotated[int | None, Parameter(show=False)] = None
    seats: Annotated[Seats | None, ANY_CASE, Parameter(show=False)] = None


_NO_LADDER_FLAGS, _NO_RUN_FLAGS = LadderFlags(), RunFlags()


def ladder(
    *bots: str,
    directory: Annotated[Path | None, Parameter(name="--from")] = None,
    watch: bool = False,
    report: Path | None = None,
    games: LadderFlags = _NO_LADDER_FLAGS,
    run: RunFlags = _NO_RUN_FLAGS,
) -> None:
    """Add rated games to a lasting ladder, where they teach the ratings most.

    Parameters
    ----------
    bots
        Each a house bot, cmd:COMMAND or codingame:COMMAND. LABEL=BOT names it.
    directory
        A folder of entrants, which are built and sandboxed as in a contest.
    watch
        Go on until stopped: rate each new version in the folder, and rest when all are settled.
    report
        Write the results as a web site here, and each entrant's private page beside it.
    """
    if games.paired_dice:
        raise InputError("a ladder never shares dice between games; leave out --paired-dice")
    if games.repeat is not None:
        raise InputError("a ladder gives each game an opening of its own; leave out --repeat")
    if watch and directory is None:
        raise InputError("--watch needs a folder to watch; add --from DIR")
    if any(parse_bot(text, HOUSE_BOTS).program.kind == "remote" for text in bots):
        raise InputError("remote: bots play on the ladder of `oxo serve`")
    kind = _WatchedLadderRun if watch else _LadderRun
    kind(bots, directory, report, games, run).play()


class _LadderRun:
    """One batch of `oxo ladder`. It prints the ratings even if it is interrupted."""

    _until_settled = False

    def __init__(
        self,
        bots: Sequence[str],
        directory: Path | None,
        report: Path | None,
        games: GameFlags,
        flags: RunFlags,
    ) -> None:
        self._bots = bots
        self._directory = directory
        self._out = report
        self._games = games
        self._flags = flags
        self._private = folder.private_paths(directory, flags, report)
        self._checked = builder = self._builder([], games)
        """The flags are checked before any folder is read."""
        self._pool_config = pool_config_for(flags, builder.programs, builder.event.timeout_s)
        self._display = Display(machine_readable=bool(flags.json or flags.csv))
        self._batch: BatchLadder | None = None
        self._added = 0
        self._failed: dict[tuple[str, Source], BotSpec] = {}
        """The submissions that cannot play. Trying one again may take a whole timeout."""
        self._names_seen: set[str] = set()
        self._is_stopping = False
        self._lock = ExitStack()
        """Holds the latest batch's event, so that `oxo stop` can reach a ladder at rest too."""
        self._locked_event: int | None = None

    def play(self) -> None:
        failure = None
        path = self._flags.db or DEFAULT_PATH
        with closing(Database(path, create=True)) as database, self._lock:
            self._database, self._async_db = database, AsyncDatabase(database)
            try:
                trio.run(self._play)
            except* JobError as errors:
                failure = first_cause(errors)
            if database.loss:
                raise database.loss
            self._conclude(failure)

    def _conclude(self, failure: BaseException | None) -> None:
        cause = str(failure or ("stopped as asked" if self._is_stopping else "interrupted"))
        if (batch := self._batch) is None:
            raise JobError(cause)
        self._show(batch)
        if self._added < (wanted := batch.event.games):
            if not (failure or batch.has_two_players):
                cause = "fewer than two bots can play"
            raise JobError(f"{cause}; {self._added:,} of {wanted:,} games were added")
        if failure:
            # Every game is stored, so a failure after the last is only a warning.
            self._display.notify(cause)

    async def _play(self) -> None:
        async with (
            until_signal(),
            self._pool_config.open_pool() as pool,
            monitoring(self._async_db),
            on_stop_request(self._is_asked_to_stop, self._stop),
        ):
            await self._checked.require_sandbox(self._flags)
            await self._rate(pool)

    def _is_asked_to_stop(self) -> bool:
        event = self._locked_event
        return event is not None and is_asked_to_stop(self._database.path, event)

    def _stop(self) -> None:
        self._display.note_stopping()
        self._is_stopping = True
        if self._batch:
            self._batch.is_stopping = True

    def _add_event(self, event: Event, database: Database) -> int:
        """Store a batch's event, and pass the lock on to it."""
        with self._lock.pop_all():
            locked = new_locked_event(database, LADDER, event.to_json())
            event_id = self._lock.enter_context(locked)
            self._is_stopping |= self._is_asked_to_stop()
            self._locked_event = event_id
        return event_id

    async def _rate(self, pool: BotPool) -> None:
        entries = find_entries(self._directory, self._display.notify) if self._directory else []
        if len(entries) + len(self._bots) < 2:
            raise InputError(f"a ladder needs two bots, and {self._directory} holds too few")
        sources = await folder.take_all(entries)
        submissions = [(e.name, source) for e, source in zip(entries, sources, strict=True)]
        await self._play_batch(await self._enter(submissions, pool), pool)

    def _builder(self, submitted: Sequence[BotSpec], games: GameFlags) -> EventBuilder:
        specs = [*(parse_bot(text, HOUSE_BOTS) for text in self._bots), *submitted]
        builder = EventBuilder(
            "round-robin", specs, games, FormatFlags(), is_contest=bool(self._directory)
        )
        builder.private += self._private
        return builder

    async def _enter(self, submissions: Sequence[tuple[str, Source]], pool: BotPool) -> Event:
        """Return the event of these submissions and the bots of the command line."""
        notify = self._display.notify
        specs = {key: self._failed.get(key) or unbuilt_spec(key[0]) for key in submissions}
        builder = self._builder(list(specs.values()), self._flags_for(submissions))
        pairs = [(spec, source) for (_, source), spec in specs.items()]
        event = await folder.build_event(builder, pairs, pool, self._async_db, notify)
        self._failed = {key: spec for key, spec in specs.items() if spec.failure}
        return await self._async_db.call(lambda db: continuing(event, builder.specs, db))

    def _flags_for(self, submissions: Sequence[tuple[str, Source]]) -> GameFlags:
        """Return the flags without any `--set` for an entrant that has left the folder."""
        present = {name_key(name) for name, _ in submissions}
        self._names_seen |= present
        gone = tuple(f"{name}." for name in self._names_seen - present)
        kept = [text for text in self._games.set or () if not name_key(text).startswith(gone)]
        return replace(self._games, set=kept)

    async def _play_batch(
        self,
        event: Event,
        pool: BotPool,
        should_stop: Callable[[], bool] = lambda: False,
        after: BatchLadder | None = None,
    ) -> BatchLadder:
        """Play one batch. `after` is the one before, if it had the same entrants."""
        display, async_db = self._display, self._async_db
        event_id = await async_db.call(partial(self._add_event, event))
        batch = BatchLadder(event, event_id, async_db, until_settled=self._until_settled)
        if after:
            batch.tally.forfeits_in_a_row = after.tally.forfeits_in_a_row
        self._batch, batch.is_stopping = batch, self._is_stopping
        for note in await async_db.call(partial(notes_on_names, event=event_id)):
            display.notify(note)
        await batch.refresh()
        if batch.is_over:
            await batch.finish()
            return batch
        display.announce(
            f"Event {event_id}: {'up to ' * self._until_settled}{event.games:,} games of"
            f" {event.rules[0].name} for the ladder, among {len(event.entrants)} bots"
        )
        # They are shown again at the end, but the user may prefer to stop now.
        for warning in await batch.compare_with_ladder():
            display.notify(describe_warning(warning))

        def on_game(record: GameRecord) -> None:
            self._added += 1
            display.report_fault(record)
            display.log_game(record, batch.tally.played, event.games)

        async with (
            snapshots.saving(batch, display.notify),
            open_executor(event, self._flags, self._pool_config, pool, display) as executor,
        ):
            await batch.run(executor, on_game, should_stop)
        if batch.tally.played == event.games or not batch.is_stopping:
            await batch.finish()
        await batch.refresh()
        if (remaining := batch.remaining_field()) != event:
            await async_db.call(lambda db: db.update_settings(event_id, remaining.to_json()))
        return batch

    def _show(self, batch: BatchLadder) -> None:
        self._print_standings(batch)
        self._publish(batch)

    def _publish(self, batch: BatchLadder) -> None:
        if self._out:
            folder.publish(self._out, self._database, batch.event_id, self._display)

    def _print_standings(self, batch: BatchLadder) -> None:
        flags, game = self._flags, batch.event.rules[0].name
        tables = read_tables(self._database, [game], ladder_only=True)
        own = [table for table in tables if table.conditions == batch.conditions]
        field = Field(game, batch.conditions, {}, {})
        for index, player in enumerate(batch.players):
            if player in batch.retired:
                continue
            field.status[player] = batch.tally.status(index, batch.event.entrants[index])
            field.causes[player] = results.ladder_faults(self._database, *field[:2], player)
        self._display.announce("")
        print_tables(
            tables if flags.json or flags.csv else own,
            batch.warnings(own[0].leaderboard if own else None),
            json=bool(flags.json),
            csv=bool(flags.csv),
            field=field,
            added=self._added,
            distinct=batch.tally.distinct,
            conditions=batch.conditions,
        )


class _WatchedLadderRun(_LadderRun):
    """Plays batch after batch among the folder's present versions, until it is stopped."""

    _until_settled = True

    def _conclude(self, failure: BaseException | None) -> None:
        if self._batch:
            self._show(self._batch)
        elif self._flags.json or self._flags.csv:
            print_tables([], [], json=bool(self._flags.json), csv=bool(self._flags.csv), added=0)
        if failure:
            raise JobError(f"{failure}; {self._added:,} games were added")

    async def _rate(self, pool: BotPool) -> None:
        assert self._directory
        display, where = self._display, format_path(self._directory)
        watch = FolderWatch(self._directory, display.notify)
        present: list[tuple[str, Source]] = []
        entered = present
        revision = entered_revision = 0

        async def look() -> None:
            nonlocal present, revision
            revision = await self._async_db.call(revision_of)
            found = await trio.to_thread.run_sync(watch.poll, abandon_on_cancel=True)
            present = [(entry.name, source) for entry, source in found]

        async def keep_looking() -> None:
            while True:
                await trio.sleep(POLL_S)
                await look()

        def has_changed() -> bool:
            return present != entered or revision != entered_revision or self._is_stopping

        await look()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(keep_looking)
            while not self._is_stopping:
                entered, entered_revision = present, revision
                why = await self._rate_field(entered, pool, has_changed)
                if not has_changed():
                    display.announce(f"{why}. Waiting for changes in {where}")
                while not has_changed():
                    await trio.sleep(POLL_S / 2)
            nursery.cancel_scope.cancel()

    async def _rate_field(
        self,
        submissions: Sequence[tuple[str, Source]],
        pool: BotPool,
        has_changed: Callable[[], bool],
    ) -> str:
        """Play until the folder or the league changes, or no game is of use. Return why none is."""
        if len(submissions) + len(self._bots) < 2:
            return "There are fewer than two bots"
        try:
            event = await self._enter(submissions, pool)
        except (InputError, ExceptionGroup) as errors:
            # At the start this is the caller's mistake. Later it may be an entrant's doing.
            if self._batch is None or not isinstance(problem := first_cause(errors), InputError):
                raise
            return f"These bots cannot be rated: {problem}"
        batch = None
        while True:
            batch = await self._play_batch(event, pool, has_changed, batch)
            if not self._is_stopping:
                await self._async_db.call(partial(self._show_meanwhile, batch))
            if batch.is_over or has_changed():
                break
            event = batch.remaining_field()
        return (
            "The ratings are settled" if batch.has_two_players else "Fewer than two bots can play"
        )

    def _show_meanwhile(self, batch: BatchLadder, _: Database) -> None:
        # With --json or --csv, standard output is kept for the one result at the end.
        if not (self._flags.json or self._flags.csv):
            self._print_standings(batch)
        try:
            self._publish(batch)
        except (JobError, InputError) as error:
            self._display.announce(f"The report was not renewed, and the games go on: {error}")
