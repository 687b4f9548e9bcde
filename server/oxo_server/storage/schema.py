"""The database's tables, and bringing an older file up to date."""

import sqlite3

from oxo_server.errors import StorageError

APPLICATION_ID = int.from_bytes(b"OXOA", "big")

# Step n takes a file from version n to version n + 1. A released step never changes.
_STEPS = (
    (
        """CREATE TABLE events (
            id INTEGER PRIMARY KEY,
            kind TEXT NOT NULL,
            started TEXT NOT NULL,
            settings TEXT NOT NULL,
            finished INTEGER NOT NULL DEFAULT 0
        )""",
        # Narrow, so that standings over a million games need not read their moves.
        """CREATE TABLE games (
            id INTEGER PRIMARY KEY,
            event INTEGER NOT NULL REFERENCES events,
            number INTEGER NOT NULL,
            game TEXT NOT NULL,
            player0 TEXT NOT NULL,
            player1 TEXT NOT NULL,
            winner INTEGER,
            reason TEXT NOT NULL,
            score0 INTEGER,
            score1 INTEGER,
            UNIQUE (event, number)
        )""",
        """CREATE TABLE records (
            id INTEGER PRIMARY KEY REFERENCES games,
            json TEXT NOT NULL
        )""",
    ),
)
VERSION = len(_STEPS)


def version_of(connection: sqlite3.Connection) -> int:
    """0 for an empty file. Someone else's database, or a later release's, is refused."""
    application, version, tables = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if application != APPLICATION_ID and (application or version or tables):
        raise StorageError("it is not an OXO Arena database")
    if version > VERSION:
        raise StorageError(f"it has version {version}, and this release reads up to {VERSION}")
    return int(version)


def upgrade(connection: sqlite3.Connection) -> None:
    """Call this inside a transaction, so that two processes cannot both do it."""
    for step in _STEPS[version_of(connection) :]:
        for statement in step:
            connection.execute(statement)
    connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
    connection.execute(f"PRAGMA user_version = {VERSION}")
