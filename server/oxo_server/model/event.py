"""Everything that decides an event's games. It is stored, so that the event can be resumed."""

from typing import Literal

import msgspec

from oxo_engine import Game, Limit, get_game
from oxo_engine.game import Layout
from oxo_server.errors import StorageError
from oxo_server.launch.program import Program
from oxo_server.stats.sprt import Sprt

VERSION = 1
MAX_ENTRANTS = 256
MAX_GAMES = 100_000_000  # For each pairing.

TournamentFormat = Literal["round-robin", "gauntlet", "swiss", "knockout", "tour"]
FormatName = Literal["match"] | TournamentFormat


class Entrant(msgspec.Struct, frozen=True):
    name: str
    program: Program
    limit: Limit


class Rules(msgspec.Struct, frozen=True):
    name: str
    layout: Layout | None

    @property
    def game(self) -> Game:
        return get_game(self.name, layout=self.layout)


class Openings(msgspec.Struct, frozen=True):
    """Either so many random plies, or the lines of a file or of the game's own book."""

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


class Event(msgspec.Struct, frozen=True, kw_only=True):
    version: int = VERSION
    format: FormatName
    rules: tuple[Rules, ...]
    """One game, or the four of a tour."""
    entrants: tuple[Entrant, ...]
    games: int
    """For each pairing."""
    seed: str
    openings: Openings
    margin_ms: int
    timeout_s: float
    paired_dice: bool = False
    rounds: int | None = None
    tiebreaks: int = 0
    sprt: Sprt | None = None

    @property
    def names(self) -> list[str]:
        return [entrant.name for entrant in self.entrants]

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
