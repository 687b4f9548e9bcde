"""An event's settings. They are stored so that it can be resumed, so fields are only added."""

import hashlib
from typing import Literal

import msgspec

from oxo_engine import Game, Limit, get_game
from oxo_engine.game import Layout
from oxo_server.errors import StorageError
from oxo_server.launch.commands import Build
from oxo_server.launch.program import Program
from oxo_server.referee.seat import Fault
from oxo_server.stats.sprt import Sprt
from oxo_server.stats.spsa import Spsa
from oxo_server.storage.conditions import commonest, describe_limits, describe_variant

VERSION = 1
MAX_ENTRANTS = 256
MAX_GAMES = 100_000_000  # For each pairing. An SPRT with no limit on its games has this many.

TournamentFormat = Literal["round-robin", "gauntlet", "swiss", "knockout", "tour"]
FormatName = Literal["match", "tune"] | TournamentFormat
Seats = Literal["swap", "first", "second"]


class Entrant(msgspec.Struct, frozen=True):
    """One player of an event: its unique name, how to start it, and its limit on thinking."""

    name: str
    program: Program
    limit: Limit
    player: str | None = None
    """The name that its games are stored under. Two versions of one bot share it."""
    version: str | None = None
    build: Build | None = None
    """The program as it was when the event began. A remote bot has none."""
    changed_options: tuple[tuple[str, str], ...] | None = None
    """Its options that differ from their defaults, if the defaults are known."""
    failure: Fault | None = None
    """Why it cannot play at all, in an event that goes on without it."""
    takes_openings: bool = True
    """In a contest, the games of one that does not start from the empty board."""
    number: int | None = None
    """In a contest, a number that it keeps from run to run, and so its seats too."""
    feedback: str | None = None
    """In a contest, the key of its stored feedback."""

    @property
    def identity(self) -> str:
        """A hash of all that decides how it plays, which is the same on every machine."""
        program, build = self.program, self.build and self.build.fingerprint
        settings = (self.limit, program.options, program.memory_mb, program.sandbox)
        parts = (self.stored_name, self.version, build, settings, self.failure is None)
        return hashlib.sha256(msgspec.json.encode(parts)).hexdigest()

    @property
    def stored_name(self) -> str:
        """Its `player`, or its `name` in an event of release 0.1.0, which had no other."""
        return self.player or self.name

    @property
    def limits(self) -> str:
        return describe_limits(self.limit, self.program.memory_mb)

    def variant(self, event_limits: str) -> str | None:
        options = self.program.options if self.changed_options is None else self.changed_options
        return describe_variant(self.limits, event_limits, options)


class Rules(msgspec.Struct, frozen=True):
    """The game to play. An OXO board is included, so that no file is needed to resume."""

    name: str
    layout: Layout | None

    @property
    def game(self) -> Game:
        return get_game(self.name, layout=self.layout)


class Openings(msgspec.Struct, frozen=True):
    """Where games start: after `plies` random moves, or from `lines` of a file or the book.

    With neither, they start from the empty board.
    """

    plies: int = 0
    lines: tuple[tuple[str, ...], ...] = ()
    shuffled: bool = False
    is_book: bool = False

    def __str__(self) -> str:
        if self.is_book:
            return "book"
        if self.lines:
            return f"{len(self.lines):,} from a file"
        return f"random:{self.plies}" if self.plies else "none"


class Tuning(msgspec.Struct, frozen=True):
    """What a tuning run tunes, and what is needed to write the command that tests its result."""

    name: str
    """The bot's name. The event's entrants are its plus side and its minus side."""
    spsa: Spsa
    directory: str
    """Where the run was started. The paths in `test_flags` and `settings` start from there."""
    test_flags: tuple[str, ...]
    settings: tuple[tuple[str, str], ...]
    """What `--set` gave the bot."""


class Event(msgspec.Struct, frozen=True, kw_only=True):
    """A match, tournament, tuning run or batch of ladder games, with all that decides its games."""

    version: int = VERSION
    format: FormatName
    rules: tuple[Rules, ...]
    """One game, or the four of a tour."""
    entrants: tuple[Entrant, ...]
    games: int
    """How many games each pairing plays. For a batch of ladder games, it is the total."""
    seed: str
    openings: Openings
    margin_ms: int
    timeout_s: float
    paired_dice: bool = False
    rounds: int | None = None
    tiebreaks: int = 0
    sprt: Sprt | None = None
    adjust_luck: bool = False
    limits: str | None = None
    """The limits of the players that have none of their own. Release 0.1.0 did not store them."""
    keep_going: bool = False
    """Whether a bot that does not start forfeits its game, instead of stopping the event."""
    sandbox: bool = False
    is_contest: bool = False
    """Whether its entrants come from a folder, where they may change between runs."""
    seats: Seats = "swap"
    """Whether the seats are swapped after each game, or else which one the first entrant has."""
    repeat: int | None = None
    """How many games a pairing plays from each opening, if that is not a pair or a tour."""
    skipped_openings: tuple[int, ...] = ()
    """The lines of the openings file that could not be used."""
    tuning: Tuning | None = None

    @property
    def names(self) -> list[str]:
        return [entrant.name for entrant in self.entrants]

    @property
    def shared_limits(self) -> str:
        return self.limits or commonest(entrant.limits for entrant in self.entrants)

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()

    @classmethod
    def from_json(cls, text: str) -> "Event":
        try:
            if (version := msgspec.json.decode(text, type=_Versioned).version) != VERSION:
                raise StorageError(f"the event has version {version}; this release reads {VERSION}")
            return msgspec.json.decode(text, type=cls)
        except msgspec.DecodeError as error:
            raise StorageError(f"the event's settings are damaged: {error}") from None


class _Versioned(msgspec.Struct):
    version: int
