"""Building an `Event` from flags. Whatever is wrong is refused here, before any game starts."""

import re
import sys
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from oxo_cli.events.flags import FormatFlags, GameFlags, RunFlags
from oxo_cli.values import DEFAULT_GAME, MAX_MARGIN_MS, MAX_TIMEOUT_S, within
from oxo_engine import Game, InputError, get_game, read_boards
from oxo_engine.clock import DEFAULT_MARGIN_MS
from oxo_engine.errors import format_path
from oxo_protocol.text import listed, name_key
from oxo_server.events.bot_spec import BotSpec, limit_from
from oxo_server.events.entrants import EntrantResolver, try_an_opening
from oxo_server.formats.knockout import DEFAULT_TIEBREAKS
from oxo_server.formats.round_robin import TOUR_GAMES
from oxo_server.formats.swiss import max_rounds
from oxo_server.launch.bot import Notify
from oxo_server.launch.pool import BotPool
from oxo_server.launch.sandbox import require_sandbox
from oxo_server.model.event import (
    MAX_ENTRANTS,
    MAX_GAMES,
    Entrant,
    Event,
    FormatName,
    Openings,
    Rules,
    Seats,
)
from oxo_server.model.opening_file import builtin_book, read_openings
from oxo_server.model.openings import MAX_PLIES
from oxo_server.paths import path_from
from oxo_server.referee.scoresheet import DEFAULT_TIMEOUT_S
from oxo_server.seeds import checked_seed, random_seed
from oxo_server.stats.sprt import Sprt
from oxo_server.storage.conditions import commonest, describe_limits

MAX_TIEBREAKS = 1000
_MAX_SKIPS_SHOWN = 100
_MOVES_IN_A_GAME = 30  # Each side makes about this many in a nested game.
_FAR_MORE_THAN_CODINGAME_MS = 300


class EventBuilder:
    """Builds an event in two steps.

    The constructor checks the flags, and leaves `event` without entrants. `build` adds those, for
    which it has to start the bots.
    """

    def __init__(
        self,
        format_name: FormatName,
        specs: Sequence[BotSpec],
        flags: GameFlags,
        format_flags: FormatFlags,
        sprt: Sprt | None = None,
        adjust_luck: bool = False,
        *,
        is_contest: bool = False,
    ) -> None:
        fewest = 0 if is_contest else 1 if format_name == "tune" else 2
        within("the number of bots", len(specs), fewest, MAX_ENTRANTS)
        self.programs = [spec.program for spec in specs]
        remotes = [name_key(str(program)) for program in self.programs if program.kind == "remote"]
        if len(set(remotes)) < len(remotes):
            raise InputError("each remote: bot needs a name of its own")
        self.specs = specs
        self.private: list[Path] = []
        """The organiser's files and folders, which the sandbox must hide."""
        self._assignments = flags.set or []
        shared = {key: getattr(flags, key) for key in ("tc", "movetime", "nodes", "memory")}
        self._shared = {key: str(value) for key, value in shared.items() if value is not None}
        self._limits = describe_limits(limit_from(self._shared), flags.memory)

        games = _games(format_name, flags)
        for flag, given in (("--paired-dice", flags.paired_dice), ("--adjust-luck", adjust_luck)):
            if given and not games[0].has_dice:
                raise InputError(f"{flag} is for OXO; {games[0].name} has no dice")
        has_codingame = any(program.kind == "codingame" for program in self.programs)
        self._skipped: dict[int, str] = {}
        """Why each unusable line of the openings file was left out, by its number."""
        openings = _openings(
            flags, games, self._skipped, from_empty_board=has_codingame and not is_contest
        )
        seats = _seats(format_name, flags, is_contest=is_contest)
        self.event = Event(
            format=format_name,
            rules=tuple(Rules(game.name, game.layout) for game in games),
            entrants=(),
            games=_games_for_each_pairing(format_name, flags.games, sprt),
            seed=random_seed() if flags.seed is None else checked_seed(flags.seed),
            openings=openings,
            margin_ms=_within_or_default(
                "margin", flags.margin, DEFAULT_MARGIN_MS, 0, MAX_MARGIN_MS
            ),
            timeout_s=within(
                "timeout",
                DEFAULT_TIMEOUT_S if flags.timeout is None else flags.timeout,
                *(0.001, MAX_TIMEOUT_S),
            ),
            paired_dice=bool(flags.paired_dice),
            rounds=_rounds(format_name, format_flags.rounds, len(specs)),
            tiebreaks=_tiebreaks(format_name, format_flags.tiebreaks),
            sprt=sprt,
            adjust_luck=adjust_luck,
            keep_going=is_contest or bool(flags.keep_going),
            sandbox=is_contest if flags.sandbox is None else flags.sandbox,
            is_contest=is_contest,
            seats=seats,
            repeat=_repeat(flags.repeat, seats, games, openings),
            skipped_openings=tuple(sorted(self._skipped)),
        )

    async def require_sandbox(self, flags: RunFlags) -> None:
        """Stop here if the event is to be sandboxed, and cannot be."""
        self.private += flags.private_paths().values()
        if self.event.sandbox:
            await require_sandbox(self.private)

    async def build(self, pool: BotPool, notify: Notify) -> Event:
        """Start the bots. A sandboxed event must have passed `require_sandbox`."""
        for line, reason in islice(self._skipped.items(), _MAX_SKIPS_SHOWN):
            notify(f"Line {line} of the openings file is skipped: {reason}")
        resolver = EntrantResolver(
            *(self.specs, self._shared, [rules.name for rules in self.event.rules], pool),
            keep_going=self.event.keep_going,
            private=self.private if self.event.sandbox else None,
            notify=notify,
        )
        entrants = await resolver.resolve(self._assignments)
        for entrant, spec in zip(entrants, self.specs, strict=True):
            if entrant.failure:
                notify(
                    "\n  | ".join([f"{entrant.name} {entrant.failure.detail}", *spec.start_output])
                )
            elif paths := entrant.program.own_files:
                notify(f"{entrant.name} sees {listed([format_path(Path(p)) for p in paths])}")
        in_use = [entrant.limits for entrant in entrants]
        limits = self._limits if self._limits in in_use else commonest(in_use)
        event = replace(self.event, entrants=entrants, limits=limits)
        _note_unequal_time(entrants, notify)
        if event.is_contest:
            return await _with_openings_for_each(event, pool, notify)
        for entrant in entrants:
            if event.openings != Openings() and (fault := await try_an_opening(entrant, pool)):
                notify(
                    f"{entrant.name} cannot be given an opening, so every game starts from the"
                    f" empty board: it {fault.detail}"
                )
                event = replace(event, openings=Openings())
        return event


async def _with_openings_for_each(event: Event, pool: BotPool, notify: Notify) -> Event:
    """Take the openings only from the games of entrants that cannot use them.

    One entrant must not change the others' games. A CodinGame program gets none, because it could
    abort any game whose opening it disliked.
    """
    entrants = []
    for entrant in event.entrants:
        refuses = (
            event.openings != Openings()
            and not entrant.failure
            and (entrant.program.kind == "codingame" or bool(await try_an_opening(entrant, pool)))
        )
        if refuses:
            notify(f"{entrant.name} takes no openings, so its games start from the empty board")
        entrants.append(replace(entrant, takes_openings=not refuses))
    return replace(event, entrants=tuple(entrants))


def _note_unequal_time(entrants: Sequence[Entrant], notify: Notify) -> None:
    """Say so before the games if a CodinGame program's opponent may take far more time than it."""
    blind = [entrant.name for entrant in entrants if entrant.program.kind == "codingame"]
    for entrant in entrants:
        limit = entrant.limit
        clock_ms = limit.time_ms and limit.time_ms / _MOVES_IN_A_GAME + limit.inc_ms
        move_ms = min(filter(None, (clock_ms, limit.movetime_ms)), default=0)
        if blind and entrant.name not in blind and move_ms > _FAR_MORE_THAN_CODINGAME_MS:
            notify(
                f"{listed(blind)} cannot see the clock, and CodinGame gives 100 ms a move, but"
                f" {entrant.name} has {limit}. For equal time, give --tc codingame."
            )
            return


def _within_or_default(
    name: str, value: int | None, default: int, minimum: int, maximum: int
) -> int:
    return default if value is None else within(name, value, minimum, maximum)


def _games(format_name: FormatName, flags: GameFlags) -> list[Game]:
    boards = read_boards(flags.boards) if flags.boards else None
    game = get_game(flags.game or DEFAULT_GAME, boards=boards)
    if format_name == "tour":
        if flags.game and game.name not in TOUR_GAMES:
            raise InputError(f"a tour plays {', '.join(TOUR_GAMES)}; leave out --game")
        return [get_game(name, boards=boards) for name in TOUR_GAMES]
    if boards and game.layout is None:
        raise InputError(f"--boards is for OXO; add, say, --game {TOUR_GAMES[0]}")
    return [game]


def _games_for_each_pairing(format_name: FormatName, games: int | None, sprt: Sprt | None) -> int:
    default = MAX_GAMES if sprt else {"match": 10, "tour": len(TOUR_GAMES)}.get(format_name, 2)
    games = _within_or_default("games", games, default, 1, MAX_GAMES)
    if format_name == "tour" and games % len(TOUR_GAMES):
        raise InputError(f"a tour has {len(TOUR_GAMES)} games, so games must be a multiple of it")
    return games


def _openings(
    flags: GameFlags, games: list[Game], skipped: dict[int, str], *, from_empty_board: bool
) -> Openings:
    """Read `--openings`, and note each line that is `skipped`.

    With `from_empty_board`, the default is none rather than the book.
    """
    game, text = games[0], flags.openings
    if text is None:
        text = "book" if not from_empty_board and builtin_book(game) else "none"
    word = text.strip().lower()
    if word == "book":
        if not builtin_book(game):
            raise InputError(f"{game.name} has no book; use none, random:PLIES or a file")
        return Openings(lines=builtin_book(game), shuffled=True, is_book=True)
    if word == "none":
        return Openings()
    if found := re.fullmatch(r"random:\s*([0-9]{1,9})", word):
        return Openings(within("an opening's plies", int(found[1]), 0, MAX_PLIES))
    path = path_from(text)
    if not path.exists():
        raise InputError(
            "openings takes book, none, random:PLIES or a file;"
            f" there is no file {format_path(path)}"
        )

    def show_progress(line: int) -> None:
        print(f"Reading {format_path(path)}: line {line:,}", file=sys.stderr, flush=True)

    # In a tour, every line has to be legal on every board.
    lines, *_ = [
        read_openings(path, game, flags.notation or "oxo", skipped.__setitem__, show_progress)
        for game in games
    ]
    return Openings(lines=lines, shuffled=bool(flags.shuffle))


def _seats(format_name: FormatName, flags: GameFlags, *, is_contest: bool) -> Seats:
    if flags.seats is None or flags.seats == "swap":
        return "swap"
    if format_name not in ("match", "gauntlet") or is_contest:
        raise InputError("--seats is for a match or a gauntlet; other events swap the seats")
    if flags.paired_dice:
        raise InputError("with fixed seats, --paired-dice would only play each game twice")
    return flags.seats


def _repeat(repeat: int | None, seats: Seats, games: list[Game], openings: Openings) -> int | None:
    if repeat is None:
        return None if seats == "swap" else 1
    if len(games) > 1:
        raise InputError("a tour's four games share one opening; leave out --repeat")
    if openings.plies and games[0].has_dice:
        raise InputError("a random opening depends on its game's dice, so it cannot be repeated")
    if within("repeat", repeat, 1, MAX_GAMES) % 2 and repeat > 1 and seats == "swap":
        raise InputError(
            "repeat must be 1 or even, so that both bots play both sides equally often"
        )
    return None if repeat == 2 else repeat


def _rounds(format_name: FormatName, rounds: int | None, players: int) -> int | None:
    if rounds is None:
        return None
    if format_name != "swiss":
        raise InputError("rounds is for a Swiss; for more games in other formats, raise games")
    return within(f"with {players} bots and no repeats, rounds", rounds, 1, max_rounds(players))


def _tiebreaks(format_name: FormatName, tiebreaks: int | None) -> int:
    if format_name == "knockout":
        return _within_or_default("tiebreaks", tiebreaks, DEFAULT_TIEBREAKS, 0, MAX_TIEBREAKS)
    if tiebreaks is not None:
        raise InputError("tiebreaks is for a knockout")
    return 0
