"""Making changes to the league: checking each against the stored players, and logging it."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager

import msgspec

from oxo_engine.errors import InputError, unknown_name_message
from oxo_protocol.text import name_key
from oxo_server.storage.database import Database, now
from oxo_server.storage.league import (
    Change,
    Hide,
    League,
    LogEntry,
    Merge,
    Pin,
    Rename,
    Retire,
    Selector,
    Undo,
    in_force,
    read_log,
    undone_by,
)
from oxo_server.storage.names import registration_of
from oxo_server.storage.players import LOBBY
from oxo_server.storage.roster import Roster, parse_selector


@contextmanager
def editing(database: Database) -> Iterator["LeagueEditor"]:
    """Store all the changes that the block makes, or none. Nobody else writes meanwhile."""
    with database.transaction() as connection:
        editor = LeagueEditor(database)
        yield editor
        for number, made, summary, change in editor.added:
            json = msgspec.json.encode(change).decode()
            connection.execute(
                "INSERT INTO changes VALUES (?, ?, ?, ?)", (number, made, summary, json)
            )
        database.set_hidden(editor.roster.league.hidden)


class LeagueEditor:
    """Adds changes to the log. One that is wrong, or would do nothing, raises an InputError.

    Players are given as people type them, under the names that are shown now.
    """

    def __init__(self, database: Database) -> None:
        self.added: list[LogEntry] = []
        self._database = database
        self._log = {entry.number: entry for entry in read_log(database)}
        self.roster = Roster(database, league=League(in_force(self._changes()).values()))

    def rename(self, old: str, new: Selector, reserved: Collection[str] | None) -> None:
        """`reserved` has the keys of the house bots. With None, no name is protected."""
        source = self._find(old)
        if (source.version, new.version) != (None, None):
            source, new = self.roster.one_version(source), Selector(new.name, new.version or "")
        keeps_name = source.version is not None and source.key.name == new.key.name
        new = Selector(source.name, new.version) if keeps_name else new
        if source == new:
            raise InputError(f"{source} has that name already")
        change = Rename(self._stored(source), Selector("" if keeps_name else new.name, new.version))
        if problem := _problem_with(change, self.roster):
            raise InputError(problem)
        self._check_owners(source, new, reserved)
        summary = f"rename {_exactly(source)} to {_exactly(new)}"
        if earlier := self._rename_reversed_by(source, new):
            self._add(Undo(earlier, is_inverse=True), summary)
        else:
            self._add(change, summary)

    def merge(self, player: str, into: str, reserved: Collection[str] | None) -> None:
        source, target = self._find(player), self._find(into)
        if (source.version, target.version) != (None, None):
            source, target = map(self.roster.one_version, (source, target))
        if source.key == target.key:
            raise InputError(f"{source} cannot be merged into itself")
        change = Merge(self._stored(source), self._stored(target))
        if problem := _problem_with(change, self.roster):
            raise InputError(problem)
        self._check_owners(source, target, reserved)
        self._add(change, f"merge {_exactly(source)} into {_exactly(target)}")

    def unmerge(self, player: str) -> None:
        """Undo the latest merge of this player into another."""
        asked, league, found = parse_selector(player), League(), None
        for number, change in in_force(self._changes()).items():
            if isinstance(change, Merge):
                source = league.follow(change.player)
                if _folded(asked).covers(_folded(source)):
                    found = number
            league.apply(change)
        if found is None:
            raise InputError(
                f"{asked} has not been merged into another player; see `oxo league log`"
            )
        if conflict := self._conflict_with_undoing(found):
            raise InputError(conflict)
        self._add(Undo(found, is_inverse=True), f"unmerge {asked}")

    def retire(self, player: str, *, is_retired: bool) -> None:
        selector, league = self._find(player), self.roster.league
        covered = [selector, *(Selector(*row.shown) for row in self.roster.rows_of(selector))]
        if all(league.is_retired(each) == is_retired for each in covered):
            raise InputError(f"{selector} is {'retired already' if is_retired else 'not retired'}")
        verb = "retire" if is_retired else "unretire"
        self._add(Retire(self._stored(selector), is_retired), f"{verb} {_exactly(selector)}")

    def pin(self, player: str, elo: float, game: str | None, conditions: str | None) -> None:
        selector = self.roster.one_version(self._find(player))
        rows = [row for row in self.roster.rows_of(selector, game) if row.kind != LOBBY]
        if not rows:
            raise InputError(f"{selector} has no rating{f' in {game}' if game else ''} to pin")
        tables = list(dict.fromkeys(row.conditions for row in rows))
        if conditions is not None and conditions not in tables:
            raise InputError(unknown_name_message("conditions", conditions, tables))
        summary = f"pin {selector} to {elo:g}{_describe_scope(game, conditions)}"
        self._add(Pin(self._stored(selector), elo, game, conditions), summary)

    def unpin(self, player: str, game: str | None, conditions: str | None) -> None:
        asked, where = self._find(player), _describe_scope(game, conditions)
        pinned = [
            Selector(asked.name, key.version)
            for key, pins in self.roster.league.pins.items()
            if asked.covers(key)
            and any(game in (None, own) and conditions in (None, at) for own, at in pins)
        ]
        if not pinned:
            raise InputError(f"{asked} has no pin{where and f' that holds only{where}'}")
        for selector in pinned:
            change = Pin(self._stored(selector), None, game, conditions)
            self._add(change, f"unpin {selector}{where}")

    def hide(self, event: int, *, is_hidden: bool) -> None:
        if event not in {number for (number,) in self._database.select("SELECT id FROM events")}:
            raise InputError(f"there is no event {event}; `oxo events --hidden` lists them")
        if (event in self.roster.league.hidden) == is_hidden:
            raise InputError(f"event {event} is {'hidden already' if is_hidden else 'not hidden'}")
        self._add(Hide(event, is_hidden), f"{'hide' if is_hidden else 'unhide'} event {event}")

    def undo(self, number: int | None) -> None:
        """Undo a change, or the latest that is in force. Undoing an undo restores its change."""
        before = self._changes()
        if number is None and (number := _latest(before)) is None:
            raise InputError("there is no change to undo")
        if number not in before:
            raise InputError(f"there is no change {number}; `oxo league log` lists them")
        if by := undone_by(before).get(number):
            raise InputError(f"change {number} was undone already, by change {by}")
        summary = f"undo {number}: {self._log[number].summary}"
        if isinstance(change := before[number], Undo):
            if isinstance(first := before[change.number], Undo):
                raise InputError(f"change {number} restored change {first.number}; undo that")
            summary = f"redo {change.number}: {self._log[change.number].summary}"
        if conflict := self._conflict_with_undoing(number):
            raise InputError(conflict)
        self._add(Undo(number), summary)

    def _conflict_with_undoing(self, number: int) -> str | None:
        before = self._changes()
        known = self._problems(before)
        for other, problem in self._problems(before | {max(before) + 1: Undo(number)}).items():
            if other not in known:
                advice = f"; undo change {other} first" if other in in_force(before) else ""
                return (
                    f"change {other} ({self._log[other].summary}) would not hold, since"
                    f" {problem.partition(';')[0]}{advice}"
                )
        return None

    def _rename_reversed_by(self, source: Selector, new: Selector) -> int | None:
        """Return a rename whose undoing has the effect of this one, and frees the name too."""
        changes = in_force(self._changes())
        rows = [row.stored for row in self.roster.rows_of(source)]
        is_whole_name = source.version is None
        for number, rename in reversed(changes.items()):
            if not isinstance(rename, Rename) or (rename.player.version is None) != is_whole_name:
                continue
            without = League(change for other, change in changes.items() if other != number)
            is_back = all(new.covers(p) and p.name == new.name for p in map(without.shown, rows))
            if is_back and not self._conflict_with_undoing(number):
                return number
        return None

    def _find(self, text: str) -> Selector:
        # An old name may now stand for far more games than the keeper has in mind.
        return self.roster.find(text, by_old_name=False)

    def _stored(self, shown: Selector) -> Selector:
        """Return a stored player that is shown as this one: itself, if it can be."""
        stored = [
            Selector(row.stored.name, None if shown.version is None else row.stored.version)
            for row in self.roster.rows_of(shown)
        ]
        follow = self.roster.league.follow
        found = [each for each in dict.fromkeys(stored) if follow(each).key == shown.key]
        return min(found, key=lambda each: each.key != shown.key, default=shown)

    def _check_owners(
        self, source: Selector, target: Selector, reserved: Collection[str] | None
    ) -> None:
        """Refuse to pass a rating to or from a name that belongs to somebody."""
        if reserved is None or source.key.name == target.key.name:
            return
        league, advice = self.roster.league, "add --force if they are the same bot"
        if target.key.name in reserved:
            raise InputError(f"{target.name} is a house bot; {advice}")
        for side in (target, source):
            for key in sorted(league.stored_keys(side.name)):
                plays_as_it = league.follow(Selector(key)).key.name == side.key.name
                if plays_as_it and (owner := registration_of(self._database, key)):
                    raise InputError(
                        f"{owner.name} is a registered name, and whoever has its token would share"
                        f" one rating with {source if side is target else target}; {advice}"
                    )

    def _problems(self, changes: Mapping[int, Change]) -> dict[int, str]:
        """Replay a log, and return what would be wrong with making each of its changes today."""
        roster, problems = Roster(self._database, league=League()), {}
        for number, change in in_force(changes).items():
            if problem := _problem_with(change, roster):
                problems[number] = problem
            roster.league.apply(change)
        return problems

    def _changes(self) -> dict[int, Change]:
        return {number: entry.change for number, entry in self._log.items()}

    def _add(self, change: Change, summary: str) -> None:
        number = max(self._log, default=0) + 1
        self._log[number] = entry = LogEntry(number, now(), summary, change)
        self.added.append(entry)
        if isinstance(change, Undo):
            self.roster.league = League(in_force(self._changes()).values())
        else:
            self.roster.league.apply(change)


def _problem_with(change: Change, roster: Roster) -> str | None:
    if isinstance(change, Hide | Undo):
        return None
    league = roster.league
    for stored in (change.player, change.into) if isinstance(change, Merge) else (change.player,):
        if not roster.rows_of(shown := league.follow(stored)):
            return f"there is no player {shown}"
    if not isinstance(change, Rename | Merge):
        return None
    source, target = league.ends_of(change)
    if isinstance(change, Merge):
        return _clash(source, target, roster)
    if target.key != source.key and roster.rows_of(target):
        return f"{target} exists already; to join the two, use `oxo league merge`"
    # Games that are played under an old name follow it, so no other player can have that name.
    versions = {row.shown.version for row in roster.rows_of(source) if source.version is None}
    for asked in (Selector(target.name), target, *(Selector(target.name, v) for v in versions)):
        now_shown = league.follow(asked)
        if now_shown.key != asked.key and not source.covers(now_shown):
            return f"{asked} is an old name of {now_shown}; choose another"
    return None


def _clash(source: Selector, target: Selector, roster: Roster) -> str | None:
    """Say so if a merge would pin or retire a version that the target has already."""
    league = roster.league
    for version in dict.fromkeys(row.shown.version for row in roster.rows_of(target)):
        stays = Selector(target.name, version)
        goes = Selector(source.name, version) if source.version is None else source
        if (pins := league.pins.get(goes.key)) and league.pins.get(stays.key) != pins:
            return f"{goes} is pinned, and {stays} would be too; unpin the first"
        is_shared = source.version is None and roster.rows_of(goes)
        if is_shared and league.is_retired(goes) != league.is_retired(stays):
            return f"only one of {goes} and {stays} is retired; retire or unretire one first"
    return None


def _latest(changes: Mapping[int, Change]) -> int | None:
    """Return the latest change that still holds, other than those made by `undo`."""
    undone = undone_by(changes)
    held = (n for n, c in changes.items() if not isinstance(c, Undo) or c.is_inverse)
    return max((number for number in held if number not in undone), default=None)


def _exactly(selector: Selector) -> str:
    """Tell a name's games with no version from the whole name, which tables need not do."""
    return f"{selector.name} []" if selector.version == "" else str(selector)


def _folded(selector: Selector) -> Selector:
    return Selector(name_key(selector.name), selector.version and selector.version.casefold())


def _describe_scope(game: str | None, conditions: str | None) -> str:
    return (f" in {game}" if game else "") + (f" at {conditions}" if conditions else "")
