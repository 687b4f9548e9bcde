"""Finding players: the rows behind a shown name, and the player that somebody's text means."""

import re
from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches
from typing import NamedTuple

import msgspec

from oxo_engine.errors import InputError, quote
from oxo_protocol.text import listed, name_key, name_with_version, normalise_version
from oxo_server.storage.database import Database
from oxo_server.storage.league import League, Selector, league_of
from oxo_server.storage.players import EVENT, LADDER, LOBBY, TUNE, Player

ALL_KINDS = (LOBBY, EVENT, LADDER, TUNE)
LISTED_KINDS = (LOBBY, EVENT, LADDER)
"""A tuning run's players are no part of the league."""
IN_LIST = "IN (SELECT value FROM json_each(?))"
"""SQL that takes a list of any length, from `as_list`, as one value."""

_WITH_VERSION = re.compile(r"([^\[]*)\[(.*)\]", re.DOTALL)
_MAX_SUGGESTED = 10


class RosterRow(NamedTuple):
    """A row of the `players` table, and the player that it is shown as."""

    row: int
    stored: Player
    shown: Player
    game: str
    kind: str
    conditions: str
    variant: str


def as_list(values: Iterable[object]) -> str:
    return msgspec.json.encode(list(values)).decode()


def parse_selector(text: str) -> Selector:
    """Read `name` or `name [version]`. `name []` is the name's games with no version."""
    # An argument that is not UTF-8 has surrogates, which SQLite refuses.
    text = text.encode(errors="replace").decode()
    if found := _WITH_VERSION.fullmatch(text.strip()):
        return Selector(found[1].strip(), normalise_version(found[2]) or "")
    return Selector(text.strip())


class Roster:
    """The players of some kinds, under the names that a league shows."""

    def __init__(
        self,
        database: Database,
        kinds: Collection[str] = LISTED_KINDS,
        league: League | None = None,
    ) -> None:
        self.league = league or league_of(database)
        self._database = database
        self._kinds = as_list(kinds)

    def where(self, condition: str = "1", *values: object) -> list[RosterRow]:
        """Return the rows that meet an SQL condition, the oldest first."""
        rows = self._database.select(
            "SELECT id, name, version, game, kind, conditions, variant FROM players"
            f" WHERE {condition} AND kind {IN_LIST} ORDER BY id",
            *(*values, self._kinds),
        )
        return [
            RosterRow(row, stored := Player(name, version), self.league.shown(stored), *rest)
            for row, name, version, *rest in rows
        ]

    def rows_of(self, selector: Selector, game: str | None = None) -> list[RosterRow]:
        keys = self.league.stored_keys(selector.name)
        condition, values = f"key {IN_LIST} AND game = coalesce(?, game)", [as_list(keys), game]
        # A name may have thousands of versions, so we read few and work out each name's key once.
        if selector.version is not None:
            condition += f" AND version {IN_LIST}"
            values.append(as_list({selector.version, *self.league.moved_versions(keys)}))
        rows = self.where(condition, *values)
        names = {row.shown.name for row in rows}
        names = {name for name in names if name_key(name) == selector.key.name}
        return [
            row
            for row in rows
            if row.shown.name in names and selector.version in (None, row.shown.version)
        ]

    def current(self, selector: Selector, game: str | None = None) -> Selector:
        """Return the selector, or what the league has made of it if it is an old name."""
        return selector if self.rows_of(selector, game) else self.league.follow(selector)

    def versions_of(self, name: str) -> list[Player]:
        """Return the name's shown versions, the oldest first, under one spelling."""
        rows = self.rows_of(Selector(name))
        versions = dict.fromkeys(row.shown.version for row in rows)
        return [Player(rows[0].shown.name, version) for version in versions]

    def find(self, text: str, *, by_old_name: bool = True) -> Selector:
        """Return the shown player that the text names, or raise an InputError with suggestions."""
        asked = parse_selector(text)
        if found := self._existing(asked):
            return found
        if found := self._existing(self.league.follow(asked)):
            if by_old_name:
                return found
            raise InputError(f"{quote(text)} is now {found}; `oxo league log` shows why")
        if versions := self.versions_of(asked.name):
            titles = [f"{name} [{version}]" for name, version in reversed(versions)]
        elif moved := self.where("key = ?", asked.key.name):
            # Each of its versions has been given to another name.
            now = list(dict.fromkeys(name_with_version(*row.shown) for row in moved))
            raise InputError(f"{quote(text)} is now {listed(now)}; `oxo league log` shows why")
        else:
            titles = list(dict.fromkeys(row.shown.name for row in reversed(self.where())))
        raise InputError(_unknown_player(text, titles))

    def one_version(self, selector: Selector) -> Selector:
        """Narrow a name to its only version, or to the one that tables print as the bare name."""
        if selector.version is not None:
            return selector
        players = self.versions_of(selector.name)
        if len(players) == 1:
            return Selector(*players[0])
        if any(not player.version for player in players):
            return Selector(selector.name, "")
        titles = [name_with_version(*player) for player in reversed(players)]
        raise InputError(f"{selector} has several versions; give one of them: {listed(titles)}")

    def _existing(self, asked: Selector) -> Selector | None:
        if asked.version is not None and (rows := self.rows_of(asked)):
            return Selector(*rows[0].shown)
        players = self.versions_of(asked.name)
        if asked.version is None:
            return Selector(players[0].name) if players else None
        found = [p for p in players if p.version.casefold() == asked.version.casefold()]
        if len(found) > 1:
            titles = listed([name_with_version(*player) for player in found])
            raise InputError(f"these versions differ only in case, so give one exactly: {titles}")
        return Selector(*found[0]) if found else None


def _unknown_player(text: str, titles: Sequence[str]) -> str:
    by_key = {title.casefold(): title for title in titles}
    nearest = get_close_matches(text[:200].casefold(), by_key, n=1)
    hint = f"did you mean {by_key[nearest[0]]}? " if nearest else ""
    choices = ", ".join(titles[:_MAX_SUGGESTED]) or "(none)"
    more = "; `oxo players` lists the others" if len(titles) > _MAX_SUGGESTED else ""
    return f"unknown player {quote(text)}; {hint}choose from: {choices}{more}"
