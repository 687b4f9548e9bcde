"""Running a contest again, so that only the games of new and changed entrants are played.

Each run with another field or other settings is a new event. A stored game is carried over into it
if its schedule has the very same job: the same two programs, seats, opening, dice and limits. No
game is copied, so none is rated twice, and the games of earlier versions stay where they are.
"""

import hashlib
from collections.abc import Iterator
from contextlib import ExitStack
from itertools import count, islice

import msgspec
from msgspec.structs import replace

from oxo_protocol.text import listed, name_key
from oxo_server.events.schedule import Schedule
from oxo_server.formats import format_for
from oxo_server.model.event import Entrant, Event
from oxo_server.model.job import Job
from oxo_server.model.tally import Tally
from oxo_server.storage.database import Database
from oxo_server.storage.event_lock import lock_event
from oxo_server.storage.league import league_of
from oxo_server.storage.players import EVENT

_PAIRED_BY_RESULTS = ("swiss", "knockout")
_SETTINGS = {
    "rules": "game",
    "seed": "seed",
    "openings": "openings",
    "repeat": "games on each opening",
    "limits": "limits",
    "margin_ms": "margin",
    "timeout_s": "timeout",
    "paired_dice": "dice",
    "sandbox": "sandbox",
}
"""The fields that make every game another game, and what users call them."""


def contest_runs(database: Database) -> list[int]:
    """Return the events that are runs of a contest, the latest first."""
    query = "SELECT id FROM events WHERE kind = ? AND json_extract(settings, '$.is_contest')"
    return [run for (run,) in database.select(f"{query} ORDER BY id DESC", EVENT)]


class Contest:
    """One run of a contest, beside the earlier runs in its database."""

    def __init__(self, event: Event, database: Database, *, keeps_seed: bool) -> None:
        """With `keeps_seed`, the last run's seed replaces the event's."""
        self._database = database
        self._runs = contest_runs(database)
        self._hidden = league_of(database).hidden
        self._last = self._settings_of(self._runs[0]) if self._runs else None
        if self._last and keeps_seed:
            event = replace(event, seed=self._last.seed)
        self.notes: list[str] = []
        """What the user should know of how this run follows from the last."""
        if self._last and not _changed(self._last, event):
            entrants = (self._as_before(entrant, self._last) for entrant in event.entrants)
            event = replace(event, entrants=tuple(entrants))
        self.event = self._numbered(event)

    def open(self, locks: ExitStack) -> int:
        """Return the id of the event to play, whose lock is put on the stack."""
        database, last, event = self._database, self._last, self.event
        if last and _essence(last) == _essence(event) and self._runs[0] not in self._hidden:
            locks.enter_context(lock_event(database.path, run := self._runs[0]))
            # The builds may have moved, and an entrant may fail in other words.
            database.update_settings(run, event.to_json())
            self.notes.append(f"Nothing has changed since event {run}.")
            return run
        carried = list(self._games_to_carry())
        if last:
            self._explain(last, len(carried))

        def before_commit(run: int) -> None:
            locks.enter_context(lock_event(database.path, run))
            database.carry_over(run, carried)

        return database.add_event(EVENT, event.to_json(), before_commit)

    def _as_before(self, entrant: Entrant, last: Event) -> Entrant:
        """Keep a version that started last time from losing its played games by failing now."""
        key = (entrant.name, entrant.program, entrant.limit)
        for before in last.entrants if entrant.failure and entrant.program.submission else ():
            if not before.failure and (before.name, before.program, before.limit) == key:
                self.notes.append(f"{entrant.name} started in the last run, so it keeps its games.")
                return before
        return entrant

    def _numbered(self, event: Event) -> Event:
        earlier = self._last.entrants if self._last else ()
        known = {name_key(e.stored_name): e.number for e in earlier if e.number is not None}
        fresh = count(max(known.values(), default=-1) + 1)
        entrants = []
        for entrant in event.entrants:
            number = known.pop(name_key(entrant.stored_name), None)
            entrants.append(replace(entrant, number=next(fresh) if number is None else number))
        return replace(event, entrants=tuple(entrants))

    def _games_to_carry(self) -> Iterator[tuple[int, int]]:
        """Yield the number of each job that has been played before, and the row of its game."""
        if self.event.format in _PAIRED_BY_RESULTS:
            return
        present = {entrant.identity for entrant in self.event.entrants}
        stored: dict[bytes, int] = {}
        for run in self._runs:
            earlier = self._settings_of(run)
            stayed = [entrant.identity in present for entrant in earlier.entrants]
            if (
                run in self._hidden
                or earlier.format in _PAIRED_BY_RESULTS
                or _changed(earlier, self.event)
                or sum(stayed) < 2
            ):
                continue
            rows = dict(self._database.rows_of(run))
            for job in islice(_jobs(earlier), max(rows, default=0)):
                if job.number in rows and all(stayed[player] for player in job.players):
                    stored.setdefault(_key(job), rows[job.number])
        for job in _jobs(self.event):
            if not stored:
                return
            if row := stored.pop(_key(job), None):
                yield job.number, row

    def _explain(self, last: Event, carried: int) -> None:
        before = {name_key(entrant.stored_name): entrant.identity for entrant in last.entrants}
        now = {name_key(entrant.stored_name): entrant for entrant in self.event.entrants}
        groups = {
            "New": [e.name for key, e in now.items() if key not in before],
            "Changed": [
                e.name for key, e in now.items() if before.get(key, e.identity) != e.identity
            ],
            "Gone": [e.name for e in last.entrants if name_key(e.stored_name) not in now],
        }
        if settings := _changed(last, self.event):
            groups["Changed"] = [f"the {setting}" for setting in settings]
        changes = [f"{title}: {listed(names)}." for title, names in groups.items() if names]
        if self.event.format in _PAIRED_BY_RESULTS:
            outcome = f"A {self.event.format} pairs by results, so it starts afresh."
        else:
            outcome = f"Games carried over: {carried:,}."
        run = f"event {self._runs[0]}{', which is hidden' * (self._runs[0] in self._hidden)}"
        self.notes.append(" ".join([f"The last run was {run}.", *changes, outcome]))

    def _settings_of(self, run: int) -> Event:
        return Event.from_json(self._database.settings_of(run))


def _changed(earlier: Event, event: Event) -> list[str]:
    return [name for key, name in _SETTINGS.items() if getattr(earlier, key) != getattr(event, key)]


def _essence(event: Event) -> tuple[Event, list[tuple[str, str]]]:
    """Return what decides an event's games, without what depends on this machine."""
    return replace(event, entrants=()), [(e.name, e.identity) for e in event.entrants]


def _jobs(event: Event) -> Iterator[Job]:
    (stage,) = format_for(event, Tally(len(event.entrants))).stages()
    return Schedule(event, 0).jobs(stage)


def _key(job: Job) -> bytes:
    # The bots' seeds are derived from who they are and from the game's place in their pairing.
    parts = ([entrant.identity for entrant in job.entrants], job.seeds, job.rules.name, job.opening)
    return hashlib.sha256(msgspec.json.encode(parts)).digest()
