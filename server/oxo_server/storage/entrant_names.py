"""The names of an event's entrants, as the league shows them now."""

from collections import Counter
from collections.abc import Sequence

import msgspec

from oxo_engine import Limit
from oxo_protocol.text import name_key, name_with_version
from oxo_server.errors import StorageError
from oxo_server.storage.conditions import (
    commonest,
    describe_limits,
    describe_variant,
    rated_version,
)
from oxo_server.storage.database import Database
from oxo_server.storage.league import league_of
from oxo_server.storage.players import Player

_Options = tuple[tuple[str, str], ...]


class _Program(msgspec.Struct):
    options: _Options = ()
    memory_mb: int | None = None


class _Entrant(msgspec.Struct):
    """The fields of `model.event.Entrant` that decide which player it is."""

    name: str
    program: _Program
    limit: Limit
    player: str | None = None
    version: str | None = None
    changed_options: _Options | None = None

    @property
    def limits(self) -> str:
        return describe_limits(self.limit, self.program.memory_mb)

    def stored_as(self, shared_limits: str) -> Player:
        options = self.program.options if self.changed_options is None else self.changed_options
        variant = describe_variant(self.limits, shared_limits, options)
        return Player(self.player or self.name, rated_version(self.version, variant))


class _Rules(msgspec.Struct):
    name: str


class EventOutline(msgspec.Struct):
    """The part of an event's settings that lists need. A run of a server has none of it."""

    format: str = ""
    rules: tuple[_Rules, ...] = ()
    entrants: tuple[_Entrant, ...] = ()
    limits: str | None = None
    is_contest: bool = False
    games: int = 0

    @property
    def shared_limits(self) -> str | None:
        return self.limits or (
            commonest(e.limits for e in self.entrants) if self.entrants else None
        )

    def stored_players(self) -> dict[str, Player]:
        """Return the player that each entrant's games are stored under, by the entrant's name."""
        limits = self.shared_limits or ""
        return {entrant.name: entrant.stored_as(limits) for entrant in self.entrants}


def read_outline(database: Database, event: int) -> EventOutline:
    try:
        return msgspec.json.decode(database.settings_of(event), type=EventOutline)
    except msgspec.DecodeError as error:
        raise StorageError(f"the settings of event {event} are damaged: {error}") from None


def notes_on_names(database: Database, event: int) -> list[str]:
    """Say whose games the league counts for another player, or will not rate."""
    league = league_of(database)
    if not league.changed_keys:
        return []
    stored = read_outline(database, event).stored_players().values()
    twins = Counter(league.shown(player).key for player in stored)
    return [
        f"In the league, {name_with_version(*player)} is {name_with_version(*shown)}"
        + ", and games between the two are not rated" * (twins[shown.key] > 1)
        for player in stored
        if (shown := league.shown(player)).key != player.key
    ]


def shown_names(database: Database, event: int, names: Sequence[str]) -> list[str]:
    """Return what these entrants are called now. No two of them get the same name.

    Namesakes get their versions too, and entrants that have been merged keep their own names.
    """
    league = league_of(database)
    changed = league.changed_keys
    if not (changed and any(name_key(name.partition("[")[0]) in changed for name in names)):
        return list(names)
    stored = read_outline(database, event).stored_players()
    shown = {name: league.shown(player) for name, player in stored.items()}
    namesakes = Counter(player.key.name for player in shown.values())
    twins = Counter(player.key for player in shown.values())
    renamed = {
        name: name_with_version(*player) if namesakes[player.key.name] > 1 else player.name
        for name, player in shown.items()
        if player != stored[name] and twins[player.key] == 1
    }
    found = [renamed.get(name, name) for name in names]
    return found if len(set(found)) == len(found) else list(names)
