"""A lock file for each running event, so that only one process plays it."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oxo_server.errors import StorageError


class EventLockedError(StorageError):
    """Another process is running the event."""


@contextmanager
def claim_event(database: Path, event: int) -> Iterator[None]:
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
