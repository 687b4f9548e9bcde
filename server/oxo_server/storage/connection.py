"""Setting up SQLite connections: durable commits, WAL mode, and files that cannot be written."""

import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from oxo_server.errors import StorageError
from oxo_server.storage import schema

LOCK_WAIT_S = 5.0  # Our own writers hold the lock for milliseconds.
JOURNALS = ("-wal", "-journal")
"""SQLite applies a file with one of these endings to the database that it is named after."""


def connect(path: Path, wait_s: float, *, read_only: bool = False) -> sqlite3.Connection:
    if read_only:
        uri = f"{path.as_uri()}?mode=ro"
        return sqlite3.connect(uri, wait_s, isolation_level=None, check_same_thread=False, uri=True)
    return sqlite3.connect(path, timeout=wait_s, isolation_level=None, check_same_thread=False)


def prepare(connection: sqlite3.Connection) -> None:
    """Refuse a foreign file, upgrade an older one, and make commits durable."""
    version = schema.version_of(connection)
    # On macOS, a commit or a checkpoint stays in the drive's cache without the last two.
    for setting in ("synchronous = FULL", "fullfsync = ON", "checkpoint_fullfsync = ON"):
        connection.execute(f"PRAGMA {setting}")
    if version < schema.VERSION:
        turn_on_wal(connection)
        _upgrade(connection)
    connection.execute("PRAGMA foreign_keys = ON")


def turn_on_wal(connection: sqlite3.Connection) -> bool:
    """Put the file in WAL mode, where no reader holds up a writer. Return whether it can be."""
    # If two processes do this at once, SQLite fails one of them without waiting.
    deadline = time.monotonic() + LOCK_WAIT_S
    while True:
        try:
            (mode,) = connection.execute("PRAGMA journal_mode = WAL").fetchone()
            break
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                raise
            if time.monotonic() > deadline:
                cause = "it cannot be put in WAL mode while another program is using it"
                raise StorageError(cause) from None
            time.sleep(0.01)
    schema.version_of(connection)  # SQLite opens the `-wal` and the `-shm` at the next read.
    return bool(mode == "wal")


def needs_write_access(error: sqlite3.Error) -> bool:
    return error.sqlite_errorname.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN"))


def open_temporary_copy(path: Path) -> sqlite3.Connection:
    """Return a read-only, upgraded copy of a file that SQLite cannot read without writing.

    That is an older file, or one in WAL mode whose `-shm` cannot be made. SQLite's `immutable`
    would open the latter in place, but would miss the games in its `-wal`.
    """
    copy = sqlite3.connect("", isolation_level=None, check_same_thread=False)
    try:
        with _copied_files(path) as files, closing(sqlite3.connect(files)) as original:
            original.backup(copy)
        if schema.version_of(copy) < schema.VERSION:
            _upgrade(copy)
        copy.execute("PRAGMA query_only = ON")
    except BaseException:
        copy.close()
        raise
    return copy


@contextmanager
def _copied_files(path: Path) -> Iterator[Path]:
    def versions() -> dict[str, tuple[int, int]]:
        files = {end: Path(f"{path}{end}") for end in ("", *JOURNALS)}
        found = {end: file.stat() for end, file in files.items() if file.exists()}
        return {end: (file.st_size, file.st_mtime_ns) for end, file in found.items()}

    with tempfile.TemporaryDirectory(prefix="oxo-") as folder:
        copy, before = Path(folder, "copy"), versions()
        for ending in before:
            try:
                shutil.copyfile(f"{path}{ending}", f"{copy}{ending}")
            except OSError as error:
                cause = f"{path.name}{ending} cannot be copied to {Path(folder).parent}"
                raise StorageError(f"it is read-only, and {cause}: {error.strerror}") from None
        if versions() != before:
            raise StorageError("it is read-only, and changed while it was being copied; try again")
        yield copy


def _upgrade(connection: sqlite3.Connection) -> None:
    connection.execute("BEGIN IMMEDIATE")
    with connection:
        schema.upgrade(connection)
