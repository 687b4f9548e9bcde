"""Opening the database, and storing and reading events and their games."""

import re
import sqlite3
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from oxo_engine import GameRecord, RecordError
from oxo_server.errors import StorageError
from oxo_server.storage import schema
from oxo_server.storage.players import EVENT, PlayerRow, digest_of, players_of

DEFAULT_PATH = Path("oxo.db")
LOCK_WAIT_S = 5.0  # Our own writers hold the lock for milliseconds.
_PLAYER_CACHE_SIZE = 4096
MAX_EVENT = 2**63 - 1
_GAME_ID = re.compile(r"([0-9]{1,18})-([0-9]{1,18})")


class Result(NamedTuple):
    """The part of a game's record that standings need."""

    winner: int | None
    reason: str
    score: tuple[int, int]
    digest: int = 0
    cause: str | None = None

    @classmethod
    def of(cls, record: GameRecord) -> "Result":
        score = record.score or (0, 0)
        return cls(record.winner, record.reason, score, digest_of(record), record.cause)


def game_id(event: int, number: int) -> str:
    return f"{event}-{number}"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _event_and_number(record: GameRecord) -> tuple[int, int]:
    event, number = record.game_id.split("-")
    return int(event), int(number)


class Database:
    """One connection to a database file. Every failure is raised as a StorageError.

    Calls block, and must not overlap. From trio, use `AsyncDatabase`.
    """

    def __init__(self, path: Path, *, create: bool = False, wait_s: float = LOCK_WAIT_S) -> None:
        self.path = path
        self._player_row = lru_cache(_PLAYER_CACHE_SIZE)(self._find_or_add_player)
        self.kind_of = lru_cache(_PLAYER_CACHE_SIZE)(self._kind_of)
        with self._translating_errors("open"):
            if not create and not path.exists():
                raise StorageError("there is no such file")
            if path.is_dir():
                raise StorageError("it is a directory")
            if create:
                path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                path.absolute(), timeout=wait_s, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._connection.close()

    def add_event(self, kind: str, settings: str) -> int:
        with self._translating_errors("write to"), self._transaction():
            return self._insert(
                "INSERT INTO events (kind, started, settings) VALUES (?, ?, ?)",
                (kind, now(), settings),
            )

    def add_games(self, records: Iterable[GameRecord], begun: Iterable[GameRecord] = ()) -> None:
        """Commit all the records to the disk, or none of them.

        `begun` holds placeholders for games in play. Each is deleted when its game is added.
        """
        with self._translating_errors("write to"), self._transaction():
            for record in begun:
                values = (*_event_and_number(record), record.to_json().decode())
                self._insert("INSERT INTO begun VALUES (?, ?, ?)", values)
            for record in records:
                self._add_game(record)

    def finish_event(self, event: int) -> None:
        """Mark the event as finished, unless it still has placeholders for games in play."""
        self.change(
            "UPDATE events SET finished = 1 WHERE id = ? AND id NOT IN (SELECT event FROM begun)",
            event,
        )

    def copy_to(self, path: Path) -> None:
        # A backup in one step is one read transaction, which neither blocks nor waits for writers.
        with self._translating_errors("copy"), closing(sqlite3.connect(path)) as copy:
            self._connection.backup(copy)

    def events(self) -> list[tuple[int, bool]]:
        """Return each match's or tournament's id and whether it is finished, the latest first."""
        query = "SELECT id, finished FROM events WHERE kind = ? ORDER BY id DESC"
        return [(event, bool(finished)) for event, finished in self.select(query, EVENT)]

    def settings_of(self, event: int) -> str:
        return self._event_column(event, "settings")

    def records_from(self, event: int, number: int, limit: int) -> dict[int, GameRecord]:
        """Return up to `limit` of the event's games, from game `number` on, keyed by number."""
        rows = self.select(
            "SELECT number, json FROM games JOIN records USING (id)"
            " WHERE event = ? AND number >= ? ORDER BY number LIMIT ?",
            *(event, number, limit),
        )
        try:
            return {number: GameRecord.from_json(json) for number, json in rows}
        except RecordError as error:
            raise StorageError(f"a game of event {event} is damaged: {error}") from None

    def exported_games(self, event: int | None = None) -> Iterator[bytes]:
        """Yield each record's JSON, by event and number, whatever order the games ended in."""
        for (json,) in self.select(
            "SELECT CAST(json AS BLOB) FROM games JOIN records USING (id)"
            " WHERE event BETWEEN ? AND ? ORDER BY event, number",
            *((0, MAX_EVENT) if event is None else (event, event)),
        ):
            yield json

    def record(self, game_id: str) -> GameRecord | None:
        if found := _GAME_ID.fullmatch(game_id.strip()):
            for (json,) in self.select(
                "SELECT json FROM games JOIN records USING (id) WHERE event = ? AND number = ?",
                *map(int, found.groups()),
            ):
                return GameRecord.from_json(json)
        return None

    def latest_game_id(self) -> str | None:
        for row in self.select("SELECT event, number FROM games ORDER BY id DESC LIMIT 1"):
            return game_id(*row)
        return None

    def select(self, query: str, *values: object) -> Iterator[Any]:
        with self._translating_errors("read"):
            yield from self._connection.execute(query, values)

    def change(self, statement: str, *values: object) -> int:
        """Run one statement in a transaction of its own, and return how many rows it changed."""
        with self._translating_errors("write to"), self._transaction():
            return self._connection.execute(statement, values).rowcount

    def _add_game(self, record: GameRecord) -> None:
        place = _event_and_number(record)
        players = list(map(self._player_row, players_of(record, self.kind_of(place[0]))))
        result = (record.winner, record.reason, record.started, *(record.score or (None, None)))
        row = self._insert(
            "INSERT INTO games"
            " (event, number, player0, player1, winner, reason, started, score0, score1, cause,"
            " digest) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*place, *players, *result, record.cause, digest_of(record)),
        )
        for player, build in zip(players, record.builds or (None, None), strict=True):
            if build and record.reason != "aborted":
                self._insert("INSERT OR REPLACE INTO builds VALUES (?, ?, ?)", (player, build, row))
        self._insert("INSERT INTO records VALUES (?, ?)", (row, record.to_json().decode()))
        self._connection.execute("DELETE FROM begun WHERE event = ? AND number = ?", place)

    def _find_or_add_player(self, player: PlayerRow) -> int:
        found = self._connection.execute(
            "SELECT id FROM players"
            " WHERE key = ? AND game = ? AND kind = ? AND conditions = ? AND version = ?",
            player[:5],
        ).fetchone()
        if found:
            return int(found[0])
        return self._insert(
            "INSERT INTO players (key, game, kind, conditions, version, variant, name)"
            " VALUES (?, ?, ?, ?, ?, ?, ?)",
            player,
        )

    def _kind_of(self, event: int) -> str:
        return self._event_column(event, "kind")

    def _event_column(self, event: int, column: str) -> str:
        if 0 < event <= MAX_EVENT:
            for (value,) in self.select(f"SELECT {column} FROM events WHERE id = ?", event):
                return str(value)
        raise StorageError(f"{self.path} holds no event {event}")

    def _prepare(self) -> None:
        version = schema.version_of(self._connection)
        self._connection.execute("PRAGMA synchronous = FULL")
        if version < schema.VERSION:
            try:
                self._turn_on_wal()
                with self._transaction():
                    schema.upgrade(self._connection)
            except sqlite3.OperationalError as error:
                if not (version and error.sqlite_errorname.startswith("SQLITE_READONLY")):
                    raise
                self._read_upgraded_copy()
        self._connection.execute("PRAGMA foreign_keys = ON")

    def _read_upgraded_copy(self) -> None:
        """Switch to a temporary copy, since an older file that is read-only must still open."""
        print(f"{self.path} is read-only, so a temporary copy is upgraded", file=sys.stderr)
        with closing(self._connection) as original:
            self._connection = sqlite3.connect("", isolation_level=None, check_same_thread=False)
            original.backup(self._connection)
        with self._transaction():
            schema.upgrade(self._connection)
        self._connection.execute("PRAGMA query_only = ON")

    def _turn_on_wal(self) -> None:
        # If two processes create the file at once, SQLite fails one of them without waiting.
        deadline = time.monotonic() + LOCK_WAIT_S
        while True:
            try:
                self._connection.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _insert(self, statement: str, values: tuple[object, ...]) -> int:
        return self._connection.execute(statement, values).lastrowid or 0

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self._connection.execute("BEGIN IMMEDIATE")
        try:
            with self._connection:
                yield
        except BaseException:
            self._player_row.cache_clear()  # The rollback has removed any new players.
            raise

    @contextmanager
    def _translating_errors(self, action: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, StorageError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise StorageError(f"cannot {action} {self.path}: {cause}", str(cause)) from None
