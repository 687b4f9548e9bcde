"""Saving what an open connection holds, once its files have been deleted, moved or replaced.

Nothing here overwrites a file, or removes one that is not the connection's own.
"""

import os
import sqlite3
import tempfile
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex

from oxo_server.errors import DatabaseLostError, StorageError
from oxo_server.storage.backup import draft_copy, publish
from oxo_server.storage.file_watch import Change, FileWatch

_MAX_STEM_CHARS = 40  # With what we add, the name must still fit the file system.
_FAILURES = (OSError, sqlite3.Error, StorageError)


def rescue(connection: sqlite3.Connection, watch: FileWatch, change: Change) -> DatabaseLostError:
    """Copy the database to a new file, and return the error that says what happened and where."""
    path = watch.path
    name = f"{path.stem[:_MAX_STEM_CHARS]}-rescued-{datetime.now(UTC):%Y%m%d-%H%M%S}-{token_hex(2)}"
    notes: list[str] = []
    is_overwritten, log = watch.is_overwritten(), None
    try:
        if is_overwritten or not watch.is_ours(""):
            log = _move_log_aside(watch, path.with_name(f"{name}.wal"))
    except OSError as error:
        notes.append(f"Delete {path}-wal before anything opens {path.name}: {error.strerror}")
    saved = _save_copy(connection, path.parent, name, notes, is_overwritten=is_overwritten)
    try:
        # This completes the file itself, if it was only renamed or has only lost its `-wal`.
        if not watch.is_taken_over():
            is_busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
            if is_busy:
                notes.append("The old file may lack the latest games, since it is being read")
        if log and saved:
            log.unlink()
    except _FAILURES as error:
        notes.append(f"The old file may lack the latest games: {_cause(error)}")
    if log and not saved:
        is_whole = change != Change("-wal", "overwritten")
        what = "Its `-wal`, with the latest games," if is_whole else "The rest of its `-wal`"
        notes.append(f"{what} is kept as {log}")
    happened = f"{path}{change.ending} was {change.verb} while it was in use"
    cause = f"the database{change.ending and f' file `{change.ending}`'} was {change.verb}"
    return DatabaseLostError(". ".join([happened, *notes]), cause, saved)


def _move_log_aside(watch: FileWatch, target: Path) -> Path | None:
    """SQLite would apply our `-wal` to whichever file has the database's name, and so damage it."""
    # Another process that shares the database may be doing the same.
    with suppress(FileNotFoundError):
        if watch.is_ours("-shm"):
            Path(f"{watch.path}-shm").unlink()
    with suppress(FileNotFoundError):
        if watch.is_ours("-wal"):
            return Path(f"{watch.path}-wal").rename(target)
    return None


def _save_copy(
    connection: sqlite3.Connection,
    own_folder: Path,
    name: str,
    notes: list[str],
    *,
    is_overwritten: bool,
) -> Path | None:
    """Return a sound copy in the first folder that takes one. Add what happened to `notes`."""
    failures = []
    for folder in (own_folder, Path(), Path(os.path.expanduser("~")), None):  # noqa: PTH111
        try:
            place = (folder or Path(tempfile.gettempdir())).absolute()
            with draft_copy(connection, place) as (draft, damage):
                if is_overwritten:
                    # Even a copy that passes every check may be the other file, or a part of it.
                    damage = damage or "it may mix the old file with the new"
                target = place / f"{name}{'-damaged' if damage else ''}.db"
                publish(draft, target)
        except _FAILURES as error:
            failures.append(f"{folder or 'the temporary folder'} ({_cause(error)})")
            continue
        if failures:
            notes.append(f"No copy could be saved in {', '.join(failures)}")
        if damage:
            notes.append(f"What was left of it is saved in {target}, and is damaged: {damage}")
            return None
        notes.append(f"Everything that it held is saved in {target}")
        return target
    notes.append(f"No copy could be saved in {', '.join(failures)}")
    return None


def _cause(error: Exception) -> str:
    return str(error.strerror if isinstance(error, OSError) else error)
