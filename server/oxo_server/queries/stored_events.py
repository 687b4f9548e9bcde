"""What a server says of a stored event: its state, and its saved standings.

The standings are saved only now and then, so an event that was killed may have stored more games
than they count. They may also be missing or damaged. Each of these is said in a warning, and none
keeps the event out of a list.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

from oxo_protocol import queries
from oxo_server.errors import StorageError
from oxo_server.storage.database import MAX_EVENT, Database
from oxo_server.storage.entrant_names import EventOutline, read_outline, shown_names
from oxo_server.storage.event_lock import is_running
from oxo_server.storage.players import LADDER, LOBBY
from oxo_server.storage.snapshots import SnapshotHeader, read_header, read_snapshot

_MAX_PLAYERS_NAMED = 2
# A watched ladder leaves a batch with no games whenever it finds that there is nothing to play.
_IS_EMPTY_BATCH = (
    f"kind = '{LADDER}' AND NOT EXISTS (SELECT 1 FROM event_sizes WHERE event = id)"
    " AND NOT EXISTS (SELECT 1 FROM bulletins WHERE event = id)"
)
_IS_SHOWN = f"kind != '{LOBBY}' AND id NOT IN hidden"

_Part = TypeVar("_Part")


def latest_events(
    database: Database, before: int | None, limit: int, *, ladders: bool
) -> list[queries.EventSummary]:
    left_out = _IS_EMPTY_BATCH if ladders else f"kind = '{LADDER}'"
    rows = database.select(
        f"SELECT id FROM events WHERE id < ? AND {_IS_SHOWN} AND NOT ({left_out})"
        " ORDER BY id DESC LIMIT ?",
        *(before or MAX_EVENT, limit),
    )
    readers = [_EventReader(database, event) for (event,) in list(rows)]
    return [reader.summary(reader.attempt(read_header)) for reader in readers]


def read_event(database: Database, event: int) -> queries.Event | None:
    """Return the event with all its rows, or None if there is none to show."""
    if not list(database.select(f"SELECT 1 FROM events WHERE id = ? AND {_IS_SHOWN}", event)):
        return None
    reader = _EventReader(database, event)
    snapshot = reader.attempt(read_snapshot)
    about = reader.summary(snapshot)
    if snapshot is None:
        limit = reader.outline().shared_limits or ""
        message = f"This event has no stored standings.{_advice(about)}"
        missing = queries.ResultWarning("standings", message)
        return queries.Event(about, limit, [], warnings=(missing, *reader.problems))
    return queries.Event(
        *(about, snapshot.limit, snapshot.rows, snapshot.match, snapshot.sprt),
        distinct=snapshot.distinct,
        warnings=(*_warnings_of_lag(about), *reader.problems, *snapshot.warnings),
        tuning=snapshot.tuning,
        aborted=snapshot.aborted or 0,
        forfeited=snapshot.forfeited,
        causes=snapshot.causes,
        conditions=snapshot.conditions,
    )


def _warnings_of_lag(about: queries.EventSummary) -> list[queries.ResultWarning]:
    if about.state == "running" or about.games >= about.stored:
        return []
    message = f"These standings count only {about.games:,} of the {about.stored:,} stored games."
    return [queries.ResultWarning("standings", message + _advice(about))]


def _advice(about: queries.EventSummary) -> str:
    if about.format == LADDER:
        return " The ladder's ratings count all its games."
    if about.state == "running":
        return ""
    return f" `oxo resume --event {about.event}` brings them up to date."


class _Progress(NamedTuple):
    """What the tables say of an event, apart from its standings."""

    started: str
    finished: int
    stored: int


class _EventReader:
    """Reads the parts of one event. A part that cannot be read is left out, and noted."""

    def __init__(self, database: Database, event: int) -> None:
        self.problems: list[queries.ResultWarning] = []
        self._database, self._event = database, event
        self._outline: EventOutline | None = None
        # A runner saves its standings, marks its event finished and unlocks it. We read these in
        # the opposite order, so an event that ends meanwhile looks neither stopped nor behind.
        self._is_running = self.attempt(lambda db, event: is_running(db.path, event))
        (row,) = database.select(
            "SELECT started, finished, coalesce(games, 0) FROM events"
            " LEFT JOIN event_sizes ON event = id WHERE id = ?",
            event,
        )
        self._progress = _Progress(*row)

    def attempt(self, read: Callable[[Database, int], _Part]) -> _Part | None:
        try:
            return read(self._database, self._event)
        except StorageError as error:
            message = f"A part of this event cannot be read: {error.cause}."
            self.problems.append(queries.ResultWarning("unreadable", message))
            return None

    def outline(self) -> EventOutline:
        self._outline = self._outline or self.attempt(read_outline) or EventOutline()
        return self._outline

    def summary(self, header: SnapshotHeader | None) -> queries.EventSummary:
        started, finished, stored = self._progress
        if header is None:
            header = self._header_from_settings()
            # Release 0.1.0 saved no standings for a batch ladder, and never marked one finished.
            finished = finished or (header.format == LADDER and 0 < self.outline().games <= stored)
        states = {True: "running", False: "stopped", None: "unknown"}
        return queries.EventSummary(
            event=self._event,
            format=header.format,
            rules=header.rules,
            players=header.players[:_MAX_PLAYERS_NAMED],
            entrants=len(header.players),
            games=header.games,
            started=started,
            finished=bool(finished),
            state="finished" if finished else states[self._is_running],
            stored=max(stored, header.games),
        )

    def _header_from_settings(self) -> SnapshotHeader:
        outline, is_batch = self.outline(), self._database.kind_of(self._event) == LADDER
        names = [entrant.name for entrant in outline.entrants]
        return SnapshotHeader(
            version=SnapshotHeader.VERSION,
            format=LADDER if is_batch else outline.format or "event",
            rules=[rules.name for rules in outline.rules],
            players=shown_names(self._database, self._event, names),
            games=self._progress.stored,
        )
