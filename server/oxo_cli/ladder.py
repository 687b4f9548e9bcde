"""`oxo ladder`, which adds a batch of rated games to the ladder in a database."""

from contextlib import closing
from dataclasses import dataclass
from typing import Annotated

import trio
from cyclopts import Group, Parameter

from oxo_bots import HOUSE_BOTS
from oxo_cli.events.builder import EventBuilder
from oxo_cli.events.display import Display
from oxo_cli.events.executor import open_executor, pool_config_for
from oxo_cli.events.flags import FormatFlags, GameFlags, RunFlags
from oxo_cli.output import describe_warning
from oxo_cli.ratings import print_tables, read_tables
from oxo_cli.signals import until_signal
from oxo_engine import GameRecord, InputError
from oxo_server.errors import JobError, first_cause
from oxo_server.events.batch_ladder import BatchLadder
from oxo_server.events.bot_spec import BotSpec, parse_bot
from oxo_server.events.ladder_players import continuing
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.database import DEFAULT_PATH, Database
from oxo_server.storage.monitor import monitoring
from oxo_server.storage.players import LADDER


@Parameter(name="*", group=Group("The games", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class LadderFlags(GameFlags):
    """A match's flags, except that `--games` is a total and `--paired-dice` is refused."""

    games: int | None = 100
    """How many games to add, in all."""
    paired_dice: Annotated[bool | None, Parameter(show=False)] = None


_NO_LADDER_FLAGS, _NO_RUN_FLAGS = LadderFlags(), RunFlags()


def ladder(
    *bots: str, games: LadderFlags = _NO_LADDER_FLAGS, run: RunFlags = _NO_RUN_FLAGS
) -> None:
    """Add rated games to a lasting ladder, where they teach the ratings most.

    Parameters
    ----------
    bots
        Each a house bot, cmd:COMMAND or codingame:COMMAND. LABEL=BOT names it.
    """
    if games.paired_dice:
        raise InputError("a ladder never shares dice between games; leave out --paired-dice")
    specs = [parse_bot(text, HOUSE_BOTS) for text in bots]
    if any(spec.program.kind == "remote" for spec in specs):
        raise InputError("remote: bots play on the ladder of `oxo serve`")
    _LadderRun(specs, games, run).play()


class _LadderRun:
    """One run of `oxo ladder`. It prints the ratings even if it is interrupted."""

    def __init__(self, specs: list[BotSpec], games: GameFlags, flags: RunFlags) -> None:
        self._specs = specs
        self._builder = EventBuilder("round-robin", specs, games, FormatFlags())
        self._flags = flags
        self._pool_config = pool_config_for(
            flags, self._builder.programs, self._builder.event.timeout_s
        )
        self._display = Display(machine_readable=bool(flags.json or flags.csv))
        self._batch: BatchLadder | None = None

    def play(self) -> None:
        event, flags, cause = self._builder.event, self._flags, "interrupted"
        with closing(Database(flags.db or DEFAULT_PATH, create=True)) as database:
            try:
                trio.run(self._play, database)
            except* JobError as errors:
                cause = str(first_cause(errors))
                if self._batch and self._batch.tally.played == event.games:
                    # Every game is stored, so a failure after the last is only a warning.
                    self._display.notify(cause)
            if database.loss:
                raise database.loss
            if self._batch is None:
                raise JobError(cause)
            tables = read_tables(database, [event.rules[0].name], ladder_only=True)
        self._display.announce("")
        batch, added = self._batch, self._batch.tally.played
        own = [table for table in tables if table.conditions == batch.conditions]
        print_tables(
            tables if flags.json or flags.csv else own,
            batch.warnings(own[0].leaderboard if own else None),
            json=bool(flags.json),
            csv=bool(flags.csv),
            added=added,
            distinct=batch.tally.distinct,
            conditions=batch.conditions,
        )
        if added < event.games:
            raise JobError(f"{cause}; {added:,} of {event.games:,} games were added")

    async def _play(self, database: Database) -> None:
        display, pool_config = self._display, self._pool_config
        async with until_signal(), pool_config.open_pool() as pool:
            event = await self._builder.build(pool, display.notify)
            event = continuing(event, self._specs, database)
            event_id = database.add_event(LADDER, event.to_json())
            async_db = AsyncDatabase(database)
            self._batch = batch = BatchLadder(event, event_id, async_db)
            display.announce(
                f"Event {event_id}: {event.games:,} games of {event.rules[0].name} for the ladder,"
                f" among {len(event.entrants)} bots"
            )
            # They are shown again at the end, but the user may prefer to stop now.
            for warning in await batch.compare_with_ladder():
                display.notify(describe_warning(warning))

            def on_game(record: GameRecord) -> None:
                display.report_fault(record)
                display.log_game(record, batch.tally.played, event.games)

            async with (
                monitoring(async_db),
                open_executor(event, self._flags, pool_config, pool, display) as executor,
            ):
                await batch.run(executor, on_game)
