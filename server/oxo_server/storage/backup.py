"""Copying a database that is in use. A copy gets its name only when it is whole and on the disk."""

import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from oxo_server.errors import StorageError
from oxo_server.storage.connection import JOURNALS
from oxo_server.storage.integrity import find_damage, is_damage
from oxo_server.storage.sync import sync_path


def back_up(connection: sqlite3.Connection, target: Path) -> None:
    """Copy the database as it is at one moment to a new file, unless it is damaged."""
    try:
        _require_unused(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft_copy(connection, target.parent) as (draft, damage):
            if damage:
                raise StorageError(f"it is damaged, so no backup was made: {damage}")
            publish(draft, target)
    except OSError as error:
        raise StorageError(f"cannot write to {target}: {error.strerror}") from None
    except sqlite3.Error as error:
        raise StorageError(f"the copy to {target} failed: {error}") from None


@contextmanager
def draft_copy(connection: sqlite3.Connection, folder: Path) -> Iterator[tuple[Path, str | None]]:
    """Yield a hidden copy in the folder, and its damage if it has any. It is deleted afterwards."""
    with tempfile.TemporaryDirectory(prefix=".backup-", dir=folder) as scratch:
        draft = Path(scratch, "incomplete")
        with closing(sqlite3.connect(draft, isolation_level=None)) as copy:
            # A backup in one step is one read transaction, which in WAL mode blocks no writer.
            connection.backup(copy)
            try:
                # Out of WAL mode, the copy is one file that opens in a read-only folder.
                copy.execute("PRAGMA journal_mode = DELETE")
                damage = find_damage(copy)
            except sqlite3.DatabaseError as error:
                if not is_damage(error):
                    raise
                damage = str(error)
        yield draft, damage


def publish(draft: Path, target: Path) -> None:
    """Sync a draft, and give it a name that no file has."""
    sync_path(draft)
    _require_unused(target)
    try:
        # Unlike a rename, this fails if another process has just taken the name.
        target.hardlink_to(draft)
    except OSError:
        # The file system may have no hard links. Any other fault fails the rename too.
        _require_unused(target)
        draft.rename(target)
    sync_path(target.parent)


def _require_unused(target: Path) -> None:
    for ending in ("", *JOURNALS):
        if os.path.lexists(f"{target}{ending}"):
            raise StorageError(f"{target}{ending} exists already; give a new file's name")
