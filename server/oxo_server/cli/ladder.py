"""`oxo ladder`."""

from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from typing import Annotated

import trio
from cyclopts import Group, Parameter
from msgspec.structs import replace

from oxo_bots import HOUSE_BOTS
from oxo_engine import GameRecord, InputError
from oxo_protocol.text import closest_name, tidy_version
from oxo_server.cli.events.display import Display
from oxo_server.cli.events.flags import FormatFlags, GameFlags, RunFlags
from oxo_server.cli.events.setup import Draft
from oxo_server.cli.events.venue import housing_for, open_venue
from oxo_server.cli.ratings import print_boards
from oxo_server.cli.signals import until_signal
from oxo_server.errors import JobError, first_cause
from oxo_server.events.event import Entrant
from oxo_server.events.nominee import Nominee, parse_bot
from oxo_server.ladder.batch import Batch
from oxo_server.ladder.board import Board
from oxo_server.launch.pool import BotPool
from oxo_server.storage.archive import Archive
from oxo_server.storage.database import DEFAULT_PATH, LADDER, Database
from oxo_server.storage.results import Player, meetings


@Parameter(name="*", group=Group("The games", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class LadderFlags(GameFlags):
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
    nominees = [parse_bot(text, HOUSE_BOTS) for text in bots]
    if any(nominee.program.kind == "remote" for nominee in nominees):
        raise InputError("remote: bots play on the ladder of `oxo serve`")
    _Run(nominees, games, run).play()


class _Run:
    def __init__(self, nominees: list[Nominee], games: GameFlags, flags: RunFlags) -> None:
        self._nominees = nominees
        self._draft = Draft("round-robin", nominees, games, FormatFlags())
        self._flags = flags
        self._housing = housing_for(flags, self._draft.programs, self._draft.event.timeout_s)
        self._display = Display(for_script=bool(flags.json or flags.csv))
        self._batch: Batch | None = None

    def play(self) -> None:
        event, flags, cause = self._draft.event, self._flags, "interrupted"
        with closing(Database(flags.db or DEFAULT_PATH, create=True)) as database:
            try:
                trio.run(self._play, database)
            except* JobError as errors:
                cause = str(first_cause(errors))
            if self._batch is None:
                raise JobError(cause)
            game = event.rules[0].name
            board = Board(meetings(database, game, ladder_only=True))
        self._display.announce("")
        added = self._batch.played
        print_boards({game: board}, json=bool(flags.json), csv=bool(flags.csv), added=added)
        if added < event.games:
            raise JobError(f"{cause}; {added:,} of {event.games:,} games were added")

    async def _play(self, database: Database) -> None:
        display, housing = self._display, self._housing
        async with until_signal(), housing.open_pool() as pool:
            event = await self._draft.complete(pool, display.say)
            players = await _players(self._nominees, event.entrants, pool)
            entrants = (
                replace(e, name=p.name) for e, p in zip(event.entrants, players, strict=True)
            )
            event = replace(event, entrants=tuple(entrants))
            event_id = database.add_event(LADDER, event.to_json())
            self._batch = batch = Batch(event, event_id, players, Archive(database))
            display.announce(
                f"Event {event_id}: {event.games:,} games of {event.rules[0].name} for the ladder,"
                f" among {len(players)} bots"
            )

            def on_game(record: GameRecord) -> None:
                display.note_fault(record)
                display.log_game(record, batch.played, event.games)

            async with open_venue(event, self._flags, housing, pool, display) as venue:
                await batch.run(venue, on_game)


async def _players(
    nominees: list[Nominee], entrants: tuple[Entrant, ...], pool: BotPool
) -> list[Player]:
    """Versions of one bot keep its name, where a match would give the second a suffix."""
    own = []
    for nominee, entrant in zip(nominees, entrants, strict=True):
        version = tidy_version((await pool.identify(entrant.program)).version) or ""
        own.append(Player(closest_name(nominee.name or entrant.name), version))
    counts = Counter(player.key for player in own)
    return [
        player if counts[player.key] == 1 else player._replace(name=entrant.name)
        for player, entrant in zip(own, entrants, strict=True)
    ]
