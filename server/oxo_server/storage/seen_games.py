"""Remembering which games an event has had, in constant memory, so that it can count repeats."""

import sqlite3
import weakref

from oxo_server.errors import StorageError

_CACHE_KB = 512


class SeenGames:
    """The digests of an event's games. SQLite moves them to a temporary file as they mount up."""

    def __init__(self) -> None:
        self._connection = connection = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, connection.close)
        connection.execute(f"PRAGMA cache_size = -{_CACHE_KB}")
        connection.execute("PRAGMA journal_mode = OFF")
        connection.execute(
            "CREATE TABLE seen (digest, first, second, PRIMARY KEY (digest, first, second))"
            " WITHOUT ROWID"
        )

    def add(self, digest: int, players: tuple[int, int] = (0, 0)) -> tuple[bool, bool]:
        """Add a game. Return whether it is new, and whether it is new for these players' seats."""
        execute = self._connection.execute
        try:
            known = execute("SELECT 1 FROM seen WHERE digest = ? LIMIT 1", (digest,)).fetchall()
            added = execute("INSERT OR IGNORE INTO seen VALUES (?, ?, ?)", (digest, *players))
        except sqlite3.Error as error:
            raise StorageError(f"cannot keep a temporary file of the games: {error}") from None
        return not known, added.rowcount == 1
