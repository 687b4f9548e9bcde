"""The flags that choose stored games, and other values that name the league's players."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Group, Parameter

from oxo_cli.values import within
from oxo_engine.errors import InputError, quote
from oxo_protocol.text import listed
from oxo_server.storage.database import Database
from oxo_server.storage.game_filter import GameFilter
from oxo_server.storage.league import league_of
from oxo_server.storage.roster import LISTED_KINDS, Roster

MAX_PIN_ELO = 10_000

Texts = Annotated[list[str] | None, Parameter(json_list=False)]
_GROUP = Group("Which games (a flag that is given again adds a choice)", sort_key=1)


@Parameter(name="*", group=_GROUP)
@dataclass(frozen=True, kw_only=True)
class ScopeFlags:
    """The flags that choose games by where they were played. A field's docstring is its help."""

    event: list[int] | None = None
    """Only this event's games, even if it is hidden. A game's id starts with its event."""
    game: str | None = None
    """Only this game, such as ultimate."""
    hidden: bool = False
    """Include the hidden events."""

    def read(self, database: Database) -> GameFilter:
        return GameFilter.read(
            Roster(database), events=self.event or (), game=self.game, hidden=self.hidden
        )


@Parameter(name="*", group=_GROUP)
@dataclass(frozen=True, kw_only=True)
class FilterFlags(ScopeFlags):
    """The flags that choose games by their players and results too."""

    player: Texts = None
    """Only this player's games: NAME for all its versions, or "NAME [VERSION]"."""
    opponent: Texts = None
    """Only the games against this player."""
    result: Texts = None
    """win, loss or draw for the player, or aborted."""
    cause: Texts = None
    """How the game ended, such as line, time, crash or forfeit."""

    def read(self, database: Database, kinds: Collection[str] = LISTED_KINDS) -> GameFilter:
        """Return the filter, whose players must have games in events of these kinds."""
        return GameFilter.read(
            Roster(database, kinds),
            players=self.player or (),
            opponents=self.opponent or (),
            events=self.event or (),
            results=self.result or (),
            causes=self.cause or (),
            game=self.game,
            hidden=self.hidden,
        )


NO_SCOPE, NO_FILTERS = ScopeFlags(), FilterFlags()


def hidden_note(database: Database, chosen: GameFilter) -> str | None:
    """Return a sentence on the events that the filter leaves out for being hidden, if any."""
    hidden = sorted(league_of(database).hidden)
    if chosen.hidden or chosen.events or not hidden:
        return None
    return f"Hidden events are left out: {listed(list(map(str, hidden)))}. --hidden includes them."


def read_pin(text: str) -> tuple[str, float]:
    """Split PLAYER=ELO. A version may have an equals sign of its own."""
    player, _, number = text.rpartition("=")
    try:
        elo = float(number)
    except ValueError:
        elo = None
    if elo is None or not player.strip():
        raise InputError(f"a pin is PLAYER=ELO, like greedy=1000, not {quote(text)}")
    return player, within("a pinned rating", elo, -MAX_PIN_ELO, MAX_PIN_ELO)
