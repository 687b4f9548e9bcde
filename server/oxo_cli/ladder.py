"""`oxo ladder`, which adds a batch of rated games to the ladder in a database."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from typing import Annotated

import trio
from cyclopts import Group, Parameter
from msgspec.structs import replace

from oxo_bots import HOUSE_BOTS
from oxo_cli.events.builder import EventBuilder
from oxo_cli.events.display import Display
from oxo_cli.events.executor import open_executor, pool_config_for
from oxo_cli.events.flags import FormatFlags, GameFlags, RunFlags
from oxo_cli.ratings import print_leaderboards
from oxo_cli.signals import until_signal
from oxo_engine import GameRecord, InputError
from oxo_protocol.text import closest_name, normalise_version
from oxo_server.errors import JobError, first_cause
from oxo_server.events.batch_ladder import BatchLadder
from oxo_server.events.bot_spec import BotSpec, parse_bot
from oxo_server.launch.pool import BotPool
from oxo_server.model.event import Entrant
from oxo_server.ratings.leaderboard import Leaderboard
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.database import DEFAULT_PATH, LADDER, Database
from oxo_server.storage.results import Player, meetings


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
                if self._batch and self._batch.played == event.games:
                    # Every game is stored, so a failure after the last is only a warning.
                    self._display.notify(cause)
            if self._batch is None:
                raise JobError(cause)
            game = event.rules[0].name
            leaderboard = Leaderboard(meetings(database, game, ladder_only=True))
        self._display.announce("")
        added = self._batch.played
        print_leaderboards(
            {game: leaderboard}, json=bool(flags.json), csv=bool(flags.csv), added=added
        )
        if added < event.games:
            raise JobError(f"{cause}; {added:,} of {event.games:,} games were added")

    async def _play(self, database: Database) -> None:
        display, pool_config = self._display, self._pool_config
        async with until_signal(), pool_config.open_pool() as pool:
            event = await self._builder.build(pool, display.notify)
            players = await _players(self._specs, event.entrants, pool)
            entrants = (
                replace(e, name=p.name) for e, p in zip(event.entrants, players, strict=True)
            )
            event = replace(event, entrants=tuple(entrants))
            event_id = database.add_event(LADDER, event.to_json())
            self._batch = batch = BatchLadder(event, event_id, players, AsyncDatabase(database))
            display.announce(
                f"Event {event_id}: {event.games:,} games of {event.rules[0].name} for the ladder,"
                f" among {len(players)} bots"
            )

            def on_game(record: GameRecord) -> None:
                display.report_fault(record)
                display.log_game(record, batch.played, event.games)

            async with open_executor(event, self._flags, pool_config, pool, display) as executor:
                await batch.run(executor, on_game)


async def _players(
    specs: list[BotSpec], entrants: tuple[Entrant, ...], pool: BotPool
) -> list[Player]:
    """Return each entrant's name and version on the ladder.

    Two versions of one bot both keep its name, whereas a match would give the second a suffix.
    """
    own = []
    for spec, entrant in zip(specs, entrants, strict=True):
        version = normalise_version((await pool.identify(entrant.program)).version) or ""
        own.append(Player(closest_name(spec.name or entrant.name), version))
    counts = Counter(player.key for player in own)
    return [
        player if counts[player.key] == 1 else player._replace(name=entrant.name)
        for player, entrant in zip(own, entrants, strict=True)
    ]
