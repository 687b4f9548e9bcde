"""Which events are running: a lock file for each, and cleaning up after a server that died.

An event is held by whoever has locked the file that has the lock's name. Only the holder unlinks
that file, and does so before it unlocks it. Release 0.1.0 uses the same names and `flock`.

The file is empty until someone asks the holder to stop. That needs no process id, so a request
cannot reach the wrong process.
"""

import fcntl
import glob
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Literal, TextIO

from oxo_engine import GameRecord
from oxo_server.errors import StorageError
from oxo_server.storage.database import Database
from oxo_server.storage.file_watch import file_id
from oxo_server.storage.players import LOBBY

_READER_WAIT_S, _RETRY_S = 2.0, 0.005


class EventLockedError(StorageError):
    """Another process is running the event."""


@contextmanager
def lock_event(database: Path, event: int) -> Iterator[None]:
    """Hold the event's lock for the block. The system releases it if the process dies."""
    path = _lock_path(database, event)
    try:
        file = _open_locked(path)
    except BlockingIOError:
        raise EventLockedError(f"event {event} in {database} is still running") from None
    with file:
        try:
            yield
        finally:
            # A file that stays behind holds nothing, and the next holder removes it.
            with suppress(OSError):
                if file_id(path) == file_id(file.fileno()):
                    path.unlink()


@contextmanager
def new_locked_event(database: Database, kind: str, settings: str) -> Iterator[int]:
    """Add an event, and hold its lock from before any other process can see it."""
    with ExitStack() as stack:
        yield database.add_event(
            kind, settings, lambda event: stack.enter_context(lock_event(database.path, event))
        )


def running_events(database: Path) -> list[int]:
    resolved, events = database.resolve(), []
    for path in resolved.parent.glob(f"{glob.escape(resolved.name)}-event*.lock"):
        if found := re.search(r"-event([0-9]+)\.lock$", path.name):
            events += [int(found[1])] if is_running(database, int(found[1])) else []
    return sorted(events)


def is_running(database: Path, event: int) -> bool:
    with _opened(_lock_path(database, event), "r") as file:
        return file is not None and _is_locked(file)


def stop_event(database: Path, event: int) -> None:
    """Ask the event's holder to stop, and wait until it has let go."""
    with _opened(_lock_path(database, event), "r+") as file:
        if file:
            print("stop", file=file, flush=True)
            fcntl.flock(file, fcntl.LOCK_SH)


def is_asked_to_stop(database: Path, event: int) -> bool:
    try:
        return _lock_path(database, event).stat().st_size > 0
    except OSError:
        return False  # Nobody can ask through a file that has gone.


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


def _lock_path(database: Path, event: int) -> Path:
    # We lock a separate file, since closing any descriptor of the database drops SQLite's locks.
    return Path(f"{database.resolve()}-event{event}.lock")


@contextmanager
def _opened(path: Path, mode: Literal["r", "r+"]) -> Iterator[TextIO | None]:
    """Open another process's lock file, or give None if its event has just ended."""
    try:
        with ExitStack() as stack:
            file = None
            with suppress(FileNotFoundError):
                file = stack.enter_context(path.open(mode))
            yield file
    except OSError as error:
        cause = f"its lock file cannot be used ({error.strerror})"
        raise StorageError(f"cannot use {path}: {error.strerror}", cause) from None


def _is_locked(file: TextIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False


def _lock(file: TextIO) -> None:
    """Take the lock, or raise a BlockingIOError if another process holds the event."""
    deadline = time.monotonic() + _READER_WAIT_S
    while True:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        except BlockingIOError:
            # Whoever asks whether the event is running shares the lock for a moment, so we wait.
            if _is_locked(file) or time.monotonic() > deadline:
                raise
        fcntl.flock(file, fcntl.LOCK_UN)
        time.sleep(_RETRY_S)


def _open_locked(path: Path) -> TextIO:
    while True:
        with ExitStack() as stack:
            try:
                file = stack.enter_context(path.open("a"))
            except OSError as error:
                raise StorageError(f"cannot write to {path}: {error.strerror}") from None
            try:
                _lock(file)
            except BlockingIOError:
                raise
            except OSError as error:
                advice = "keep the database on a file system that has `flock`, such as a local disk"
                raise StorageError(f"cannot lock {path}: {error.strerror}; {advice}") from None
            # The last holder may have unlinked the file since we opened it.
            if file_id(path) == file_id(file.fileno()):
                file.truncate(0)  # A holder that was killed may have been asked to stop.
                stack.pop_all()
                return file
