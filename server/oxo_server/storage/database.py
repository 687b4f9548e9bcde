"""One database file. Calls block, and must not overlap; `Archive` makes them from trio."""

import re
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from oxo_engine import GameRecord
from oxo_server.errors import StorageError
from oxo_server.storage import schema

DEFAULT_PATH = Path("oxo.db")
LOCK_WAIT_S = 5.0  # Our own writers hold the lock for milliseconds.
MAX_EVENT = 2**63 - 1
_GAME_ID = re.compile(r"([0-9]{1,18})-([0-9]{1,18})")

# The kinds of event.
LOBBY = "lobby"
EVENT = "event"


class Result(NamedTuple):
    """As much of a record as standings need."""

    winner: int | None
    reason: str
    score: tuple[int, int]

    @classmethod
    def of(cls, record: GameRecord) -> "Result":
        return cls(record.winner, record.reason, record.score or (0, 0))


def game_id(event: int, number: int) -> str:
    return f"{event}-{number}"


class Database:
    def __init__(self, path: Path, *, create: bool = False) -> None:
        self.path = path
        with self._explaining("open"):
            if not create and not path.exists():
                raise StorageError("there is no such file")
            if path.is_dir():
                raise StorageError("it is a directory")
            if create:
                path.parent.mkdir(parents=True, exist_ok=True)
            self._connection = sqlite3.connect(
                path.absolute(), timeout=LOCK_WAIT_S, isolation_level=None, check_same_thread=False
            )
            try:
                self._prepare()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        self._connection.close()

    def add_event(self, kind: str, settings: str) -> int:
        started = datetime.now(UTC).isoformat(timespec="seconds")
        with self._explaining("write to"), self._transaction():
            return self._insert(
                "INSERT INTO events (kind, started, settings) VALUES (?, ?, ?)",
                (kind, started, settings),
            )

    def add_games(self, records: Iterable[GameRecord]) -> None:
        """All of them, on the disk, or none."""
        with self._explaining("write to"), self._transaction():
            for record in records:
                event, number = map(int, record.game_id.split("-"))
                result = (record.winner, record.reason, *(record.score or (None, None)))
                row = self._insert(
                    "INSERT INTO games"
                    " (event, number, game, player0, player1, winner, reason, score0, score1)"
                    " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (event, number, record.game, *record.players, *result),
                )
                self._insert("INSERT INTO records VALUES (?, ?)", (row, record.to_json().decode()))

    def finish_event(self, event: int) -> None:
        with self._explaining("write to"), self._transaction():
            self._connection.execute("UPDATE events SET finished = 1 WHERE id = ?", (event,))

    def events(self) -> list[tuple[int, bool]]:
        """Each match's or tournament's id and whether it is finished, the latest first."""
        query = "SELECT id, finished FROM events WHERE kind = ? ORDER BY id DESC"
        return [(event, bool(finished)) for event, finished in self._select(query, EVENT)]

    def settings_of(self, event: int) -> str:
        if 0 < event <= MAX_EVENT:
            for (settings,) in self._select("SELECT settings FROM events WHERE id = ?", event):
                return str(settings)
        raise StorageError(f"{self.path} holds no event {event}")

    def results_from(self, event: int, number: int, most: int) -> dict[int, Result]:
        """The event's next stored results, by number."""
        rows = self._select(
            "SELECT number, winner, reason, score0, score1 FROM games"
            " WHERE event = ? AND number >= ? ORDER BY number LIMIT ?",
            *(event, number, most),
        )
        return {row[0]: Result(row[1], row[2], (row[3] or 0, row[4] or 0)) for row in rows}

    def meetings(self) -> Iterator[tuple[str, str, str, int, int, int]]:
        """Game, first seat, second seat, and the first's wins, draws and losses, if rated."""
        return self._select(
            "SELECT game, player0, player1,"
            " sum(winner IS 0), sum(winner IS NULL), sum(winner IS 1) FROM games NOT INDEXED"
            " WHERE reason != 'aborted' AND event NOT IN (SELECT id FROM events WHERE kind = ?)"
            " GROUP BY game, player0, player1",
            LOBBY,
        )

    def exported_games(self, event: int | None = None) -> Iterator[bytes]:
        """Each record's JSON, by event and number, whatever order they finished in."""
        for (json,) in self._select(
            "SELECT CAST(json AS BLOB) FROM games JOIN records USING (id)"
            " WHERE event BETWEEN ? AND ? ORDER BY event, number",
            *((0, MAX_EVENT) if event is None else (event, event)),
        ):
            yield json

    def record(self, game_id: str) -> GameRecord | None:
        if found := _GAME_ID.fullmatch(game_id.strip()):
            for (json,) in self._select(
                "SELECT json FROM games JOIN records USING (id) WHERE event = ? AND number = ?",
                *map(int, found.groups()),
            ):
                return GameRecord.from_json(json)
        return None

    def latest_game_id(self) -> str | None:
        for row in self._select("SELECT event, number FROM games ORDER BY id DESC LIMIT 1"):
            return game_id(*row)
        return None

    def _select(self, query: str, *values: object) -> Iterator[Any]:
        with self._explaining("read"):
            yield from self._connection.execute(query, values)

    def _prepare(self) -> None:
        version = schema.version_of(self._connection)
        self._connection.execute("PRAGMA foreign_keys = ON")
        self._connection.execute("PRAGMA synchronous = FULL")
        if version < schema.VERSION:
            self._turn_on_wal()
            with self._transaction():
                schema.upgrade(self._connection)

    def _turn_on_wal(self) -> None:
        # Of two processes that create the file together, SQLite fails one rather than wait.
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
        with self._connection:
            yield

    @contextmanager
    def _explaining(self, action: str) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, StorageError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise StorageError(f"cannot {action} {self.path}: {cause}") from None
