"""Which events are running: a lock file for each, and cleaning up after a server that died."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from oxo_engine import GameRecord
from oxo_server.errors import StorageError
from oxo_server.storage.database import Database
from oxo_server.storage.players import LOBBY


class EventLockedError(StorageError):
    """Another process is running the event."""


@contextmanager
def lock_event(database: Path, event: int) -> Iterator[None]:
    """Hold the event's lock for the block. The system releases it if the process dies."""
    # We lock a separate file, since closing any descriptor of the database drops SQLite's locks.
    path = Path(f"{database.resolve()}-event{event}.lock")
    try:
        file = path.open("a")
    except OSError as error:
        raise StorageError(f"cannot write to {path}: {error.strerror}") from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise EventLockedError(f"event {event} in {database} is still running") from None
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


def abort_interrupted_games(database: Database) -> int:
    """Store the placeholders of every dead server as its games, and return how many there were."""
    count = 0
    query = "SELECT id FROM events WHERE kind = ? AND NOT finished"
    for (event,) in list(database.select(query, LOBBY)):
        # If the event is locked, its server is still running and its games are left alone.
        with suppress(EventLockedError), lock_event(database.path, event):
            rows = database.select("SELECT json FROM begun WHERE event = ?", event)
            records = [GameRecord.from_json(json) for (json,) in rows]
            database.add_games(records)
            database.finish_event(event)
            count += len(records)
    return count
