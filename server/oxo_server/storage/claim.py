"""Making sure that only one runner plays an event."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oxo_server.errors import StorageError


class ClaimedError(StorageError):
    """Another process is running the event."""


@contextmanager
def claim_event(database: Path, event: int) -> Iterator[None]:
    """The system drops the lock with the process, however that ends."""
    # Not on the database itself: closing any descriptor of it would drop SQLite's own locks.
    path = Path(f"{database.resolve()}-event{event}.lock")
    try:
        file = path.open("a")
    except OSError as error:
        raise StorageError(f"cannot write to {path}: {error.strerror}") from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise ClaimedError(f"event {event} in {database} is still running") from None
        try:
            yield
        finally:
            path.unlink(missing_ok=True)
