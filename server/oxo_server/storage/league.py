"""The league: what its keeper has renamed, merged, retired, pinned and hidden.

No game and no row of `players` is ever rewritten. The `changes` table is a log that only grows, and
a `League` is what results from applying, in order, the changes that have not been undone.

A *stored* player is a name and version that games were played under. The *shown* player is what the
renames and merges make of it. A change refers to stored players, so that it still means the same
bot when an earlier rename is undone.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

import msgspec

from oxo_protocol.text import name_key, name_with_version
from oxo_server.errors import StorageError
from oxo_server.storage.database import Database
from oxo_server.storage.players import Player


class Selector(NamedTuple):
    """One version of a name, or with no version all of them, present and future."""

    name: str
    version: str | None = None

    @property
    def key(self) -> "Selector":
        return Selector(name_key(self.name), self.version)

    def covers(self, player: "Player | Selector") -> bool:
        return self.version in (None, player.version) and self.key.name == name_key(player.name)

    def __str__(self) -> str:
        return name_with_version(self.name, self.version)


class _Change(msgspec.Struct, frozen=True, tag_field="action", tag=str.lower):
    """One entry of the log. It is stored as JSON, so fields are only added."""


class Rename(_Change, frozen=True):
    """Gives a player a new name or version. With no name in `to`, it keeps its name."""

    player: Selector
    to: Selector


class Merge(_Change, frozen=True):
    """Counts a player's games as another's."""

    player: Selector
    into: Selector


class Retire(_Change, frozen=True):
    """Takes a player out of the standings and the pairing, or puts it back."""

    player: Selector
    is_retired: bool


class Pin(_Change, frozen=True):
    """Fixes a version's rating, in every table or in some. With no `elo`, it removes such pins."""

    player: Selector
    elo: float | None
    game: str | None = None
    conditions: str | None = None


class Hide(_Change, frozen=True):
    """Leaves an event's games out of the ratings and the lists, or puts them back."""

    event: int
    is_hidden: bool


class Undo(_Change, frozen=True):
    """Cancels an earlier change. Cancelling an `Undo` restores the change that it cancelled."""

    number: int
    is_inverse: bool = False
    """Whether another command made it, so that to its keeper it is a change like any other."""


Change = Rename | Merge | Retire | Pin | Hide | Undo
PinScope = tuple[str | None, str | None]
"""The game and the conditions that a pin holds for. None stands for all."""


class LogEntry(NamedTuple):
    """A change, with the words that described it when it was made."""

    number: int
    made: str
    summary: str
    change: Change


class _Move(NamedTuple):
    """A rename or a merge, in the names that were shown at that point."""

    order: int
    version: str | None
    to: Selector


class League:
    """The state after some changes. Its methods take shown players, unless they say otherwise."""

    def __init__(self, changes: Iterable[Change] = ()) -> None:
        self.hidden: set[int] = set()
        self.pins: dict[Selector, dict[PinScope, float]] = {}
        """Keyed by `Selector.key`."""
        self._retired: dict[Selector, bool] = {}
        """Keyed by `Selector.key`. A version's own entry overrides that of its name."""
        self._moves: dict[str, list[_Move]] = {}
        self._move_count = 0
        self._sources: dict[str, set[str]] = defaultdict(set)
        self._spellings: dict[str, str] = {}
        for change in changes:
            self.apply(change)

    @property
    def changed_keys(self) -> set[str]:
        """The keys of the names that a rename, a merge or a retirement has involved."""
        return {*self._moves, *self._sources, *(selector.name for selector in self._retired)}

    def shown(self, stored: Player) -> Player:
        if not self._moves:
            return stored
        name, version = self.follow(Selector(*stored))
        return Player(name, version or "")

    def follow(self, stored: Selector) -> Selector:
        """Return what the renames and merges have made of a stored name or version."""
        (name, version), after = stored, -1
        while move := self._next_move(key := name_key(name), version, after):
            name, after = move.to.name, move.order
            version = version if move.version is None else move.to.version
        return Selector(self._spellings.get(key, name), version)

    def stored_keys(self, name: str) -> set[str]:
        """Return the key of every stored name that may have a version shown under this name."""
        keys: set[str] = set()
        found = {name_key(name)}
        while found:
            keys |= found
            found = {source for key in found for source in self._sources.get(key, ())} - keys
        return keys

    def moved_versions(self, keys: Iterable[str]) -> set[str]:
        """Return the versions of these names that a rename or a merge has taken by themselves."""
        moves = (move for key in keys for move in self._moves.get(key, ()))
        return {move.version for move in moves if move.version is not None}

    def is_retired(self, player: Player | Selector) -> bool:
        if not self._retired:
            return False
        key = name_key(player.name)
        whole_name = self._retired.get(Selector(key), False)
        return self._retired.get(Selector(key, player.version), whole_name)

    def pins_in(self, game: str, conditions: str) -> dict[Player, float]:
        """Return the pinned ratings of one table, by `Player.key`. The narrowest pin holds."""
        scopes = ((None, None), (None, conditions), (game, None), (game, conditions))
        return {
            Player(key, version or ""): pins[scope]
            for (key, version), pins in self.pins.items()
            for scope in scopes
            if scope in pins
        }

    def ends_of(self, change: Rename | Merge) -> tuple[Selector, Selector]:
        """Return the shown player that the change would move now, and where to."""
        source = self.follow(change.player)
        if isinstance(change, Merge):
            return source, self.follow(change.into)
        return source, Selector(change.to.name or source.name, change.to.version)

    def apply(self, change: Change) -> None:
        match change:
            case Rename() | Merge():
                self._move(*self.ends_of(change), is_merge=isinstance(change, Merge))
            case Retire():
                player = self.follow(change.player).key
                if player.version is None:
                    self._retired = {
                        k: v for k, v in self._retired.items() if k.name != player.name
                    }
                self._retired[player] = change.is_retired
            case Pin():
                self._pin(self.follow(change.player).key, change)
            case Hide():
                (self.hidden.add if change.is_hidden else self.hidden.discard)(change.event)

    def _next_move(self, key: str, version: str | None, after: int) -> _Move | None:
        for move in self._moves.get(key, ()):
            if move.order > after and move.version in (None, version):
                return move
        return None

    def _move(self, source: Selector, target: Selector, *, is_merge: bool) -> None:
        old, new = source.key, target.key
        self._moves.setdefault(old.name, []).append(_Move(self._move_count, old.version, target))
        self._move_count += 1
        self._sources[new.name].add(old.name)
        self._spellings[new.name] = target.name
        if old == new:
            return

        def moved(key: Selector) -> Selector:
            return Selector(new.name, key.version) if old.version is None else new

        # A merge is refused if this would retire or pin a version that the target has.
        was_retired = self.is_retired(old)
        self._retired.pop(old, None)
        if not is_merge and was_retired != self.is_retired(new):
            self._retired[new] = was_retired
        for key in [key for key in self._retired if old.covers(key)]:
            self._retired.setdefault(moved(key), self._retired.pop(key))
        for key in [key for key in self.pins if old.covers(key)]:
            self.pins.setdefault(moved(key), self.pins.pop(key))

    def _pin(self, player: Selector, pin: Pin) -> None:
        """A pin replaces the player's pins in all the tables that it covers."""
        pins = {
            (game, conditions): elo
            for (game, conditions), elo in self.pins.pop(player, {}).items()
            if pin.game not in (None, game) or pin.conditions not in (None, conditions)
        }
        if pin.elo is not None:
            pins[pin.game, pin.conditions] = pin.elo
        if pins:
            self.pins[player] = pins


_cache: WeakKeyDictionary[Database, tuple[int, League]] = WeakKeyDictionary()


def revision_of(database: Database) -> int:
    """Return the number of the latest change. An undo is a change too, so it only grows."""
    ((revision,),) = database.select("SELECT coalesce(max(id), 0) FROM changes")
    return int(revision)


def league_of(database: Database) -> League:
    """Return the league as it is now. It is the same object until a change is made."""
    revision, known = revision_of(database), _cache.get(database)
    if known is None or known[0] != revision:
        changes = in_force({entry.number: entry.change for entry in read_log(database)})
        known = _cache[database] = (revision, League(changes.values()))
    return known[1]


def read_log(database: Database) -> list[LogEntry]:
    decode = msgspec.json.Decoder(Change).decode
    rows = database.select("SELECT id, made, summary, json FROM changes ORDER BY id")
    try:
        return [LogEntry(number, made, text, decode(json)) for number, made, text, json in rows]
    except msgspec.DecodeError as error:
        raise StorageError(f"the league's log is damaged: {error}") from None


def undone_by(changes: Mapping[int, Change]) -> dict[int, int]:
    """Return the number of each change that is undone, with that of the change that undid it."""
    undone: dict[int, int] = {}
    for number in sorted(changes, reverse=True):
        if number not in undone and isinstance(change := changes[number], Undo):
            undone[change.number] = number
    return undone


def in_force(changes: Mapping[int, Change]) -> dict[int, Change]:
    """Return the changes that are neither undone nor an undo, by number."""
    undone = undone_by(changes)
    return {n: c for n, c in changes.items() if n not in undone and not isinstance(c, Undo)}
