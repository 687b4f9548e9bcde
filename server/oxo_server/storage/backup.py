"""Copying a database that is in use."""

import os
import tempfile
from pathlib import Path

from oxo_server.errors import StorageError
from oxo_server.storage.database import Database


def back_up(database: Database, target: Path) -> None:
    """Copy the database as it is at one moment. The file appears whole or not at all."""
    if target.exists():
        raise StorageError(f"{target} exists already; give a new file's name")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".backup-", dir=target.parent) as scratch:
            partial_copy = Path(scratch, target.name)
            database.copy_to(partial_copy)
            with partial_copy.open("rb") as file:
                os.fsync(file.fileno())
            partial_copy.replace(target)
    except OSError as error:
        raise StorageError(f"cannot write to {target}: {error.strerror}") from None
