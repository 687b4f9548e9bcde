"""Opening the database, and storing and reading events and their games."""

import ctypes
import os
import re
import sqlite3
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from oxo_engine import GameRecord, RecordError
from oxo_server.errors import DatabaseLostError, StorageError
from oxo_server.storage.backup import back_up
from oxo_server.storage.connection import (
    LOCK_WAIT_S,
    connect,
    needs_write_access,
    open_temporary_copy,
    prepare,
    turn_on_wal,
)
from oxo_server.storage.file_watch import FileWatch, SharedDescriptors
from oxo_server.storage.integrity import find_damage
from oxo_server.storage.players import EVENT, TUNE, PlayerRow, digest_of, players_of, stored_digest
from oxo_server.storage.rescue import rescue
from oxo_server.storage.schema import IS_PLAYED, IS_VISIBLE, MEETING_TOTALS

DEFAULT_PATH = Path("oxo.db")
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
    forfeit: bool = False

    @classmethod
    def of(cls, record: GameRecord) -> "Result":
        score = record.score or (0, 0)
        return cls(
            record.winner, record.reason, score, digest_of(record), record.cause, record.forfeit
        )


def game_id(event: int, number: int) -> str:
    return f"{event}-{number}"


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


def _event_and_number(record: GameRecord) -> tuple[int, int]:
    event, number = record.game_id.split("-")
    return int(event), int(number)


class Database:
    """One connection to a database file. Every failure is raised as a StorageError.

    A write returns only once it is in a file that can be opened. If the database's files are
    deleted, moved or replaced, what it holds is saved to a new file. Every later write then raises
    a DatabaseLostError, and so does `close` if none has.

    Calls block, and must not overlap. From trio, use `AsyncDatabase`.
    """

    def __init__(
        self,
        path: Path,
        *,
        create: bool = False,
        read_only: bool = False,
        wait_s: float = LOCK_WAIT_S,
    ) -> None:
        """`read_only` is for a reader beside a running writer. It never changes a file."""
        self.path = path
        self.loss: DatabaseLostError | None = None
        self._has_raised_loss = self._is_writer = self._is_closed = False
        self._watch: FileWatch | None = None
        self._player_row = lru_cache(_PLAYER_CACHE_SIZE)(self._find_or_add_player)
        self.kind_of = lru_cache(_PLAYER_CACHE_SIZE)(self._kind_of)
        with self._translating_errors("open"):
            if not create and not path.exists():
                raise StorageError("there is no such file")
            if path.is_dir():
                raise StorageError("it is a directory")
            if create:
                path.parent.mkdir(parents=True, exist_ok=True)
            elif not path.stat().st_size:
                raise StorageError("it is empty")
            self._file = Path(os.path.realpath(path))
            self._connection = connect(self._file, wait_s, read_only=read_only)
            self._descriptors = SharedDescriptors.acquire(self._file)
            try:
                self._prepare(may_copy=not (create or read_only))
                if create:
                    self._become_writer()
            except BaseException:
                self.close()
                raise

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        with self._translating_errors("close"):
            self._notice_loss()
            if self.loss and self._watch and self._watch.is_taken_over():
                # Closing would checkpoint into another's file, and unlink the `-wal` by its name.
                # Python 3.11 cannot turn that off, so the connection is never freed, even at exit.
                ctypes.pythonapi.Py_IncRef(ctypes.py_object(self._connection))
            else:
                self._connection.close()
                self._descriptors.release()
        if not self._has_raised_loss:
            self._raise_if_lost()

    def check_files(self) -> None:
        """Raise a DatabaseLostError if the files that we write to are no longer in their place."""
        with self._translating_errors("find"):
            self._notice_loss()
        self._raise_if_lost()

    def check_writable(self) -> None:
        """Raise the error that a write would, without changing anything."""
        self.change("UPDATE events SET id = id WHERE 0")

    def check_integrity(self) -> None:
        with self._translating_errors("read"):
            if damage := find_damage(self._connection):
                raise StorageError(f"it is damaged: {damage}")

    def back_up(self, target: Path) -> None:
        with self._translating_errors("back up"):
            back_up(self._connection, target)

    def add_event(
        self, kind: str, settings: str, before_commit: Callable[[int], object] | None = None
    ) -> int:
        """Return a new event's id. `before_commit` gets it before any other process can see it."""
        with self.transaction():
            event = self._insert(
                "INSERT INTO events (kind, started, settings) VALUES (?, ?, ?)",
                (kind, now(), settings),
            )
            if before_commit:
                before_commit(event)
        return event

    def update_settings(self, event: int, settings: str) -> None:
        self.change("UPDATE events SET settings = ? WHERE id = ?", settings, event)

    def reopen_event(self, event: int, settings: str) -> None:
        """Give an event the settings of a longer one, which it has yet to finish."""
        self.change("UPDATE events SET settings = ?, finished = 0 WHERE id = ?", settings, event)

    def carry_over(self, event: int, rows: Iterable[tuple[int, int]]) -> None:
        """Give earlier games places in a new event. It is for `add_event`'s `before_commit`."""
        places = [(event, number, row) for number, row in rows]
        # A game may have been hidden since it was chosen, and its new place shows it again.
        games = ", ".join(f"{row:d}" for _, _, row in places)
        with self._recounting(games) if self._hidden_events() else nullcontext():
            self._connection.executemany("INSERT INTO carried VALUES (?, ?, ?)", places)

    def set_hidden(self, events: set[int]) -> None:
        """Hide these events and no others. Call this in a `transaction`."""
        if not (changed := ", ".join(f"{event:d}" for event in events ^ self._hidden_events())):
            return
        with self._recounting(
            f"SELECT id FROM games WHERE event IN ({changed})"
            f" UNION SELECT game FROM carried WHERE event IN ({changed})"
        ):
            self._connection.execute("DELETE FROM hidden")
            self._connection.executemany("INSERT INTO hidden VALUES (?)", zip(events))

    def add_games(self, records: Iterable[GameRecord], begun: Iterable[GameRecord] = ()) -> None:
        """Commit all the records to the disk, or none of them.

        `begun` holds placeholders for games in play. Each is deleted when its game is added.
        """
        with self.transaction():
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

    def events(self) -> list[tuple[int, bool]]:
        """Return the id of each event that can be resumed, and whether it is finished.

        These are the matches, tournaments and tuning runs. The latest comes first.
        """
        query = "SELECT id, finished FROM events WHERE kind IN (?, ?) ORDER BY id DESC"
        return [(event, bool(finished)) for event, finished in self.select(query, EVENT, TUNE)]

    def check_event(self, event: int) -> None:
        """Raise a StorageError if there is no such event."""
        self.kind_of(event)

    def settings_of(self, event: int) -> str:
        return self._event_column(event, "settings")

    def rows_of(
        self,
        event: int,
        *,
        first: int = 0,
        last: int = MAX_EVENT,
        limit: int = -1,
        reverse: bool = False,
    ) -> Iterator[tuple[int, int]]:
        """Yield the number and the row of each of an event's games, those carried over too."""
        where = "WHERE event = ? AND number BETWEEN ? AND ?"
        return self.select(
            f"SELECT number, id FROM games {where}"
            f" UNION ALL SELECT number, game FROM carried {where}"
            f" ORDER BY number {'DESC' * reverse} LIMIT ?",
            *(event, first, last) * 2,
            limit,
        )

    def records_from(self, event: int, number: int, limit: int) -> dict[int, GameRecord]:
        """Return up to `limit` of the event's games, from game `number` on, keyed by number."""
        rows = list(self.rows_of(event, first=number, limit=limit))
        try:
            return {number: GameRecord.from_json(self.json_of(row)) for number, row in rows}
        except RecordError as error:
            raise StorageError(f"a game of event {event} is damaged: {error}") from None

    def exported_games(self) -> Iterator[bytes]:
        """Yield each record's JSON, by event and number, whatever order the games ended in."""
        query = "SELECT CAST(json AS BLOB) FROM games JOIN records USING (id)"
        yield from (json for (json,) in self.select(f"{query} ORDER BY event, number"))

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
        with self.transaction():
            return self._connection.execute(statement, values).rowcount

    def json_of(self, row: int) -> bytes:
        for (json,) in self.select("SELECT CAST(json AS BLOB) FROM records WHERE id = ?", row):
            return bytes(json)
        raise StorageError(f"cannot read {self.path}: it is damaged, and a game has no record")

    def _hidden_events(self) -> set[int]:
        return {event for (event,) in self._connection.execute("SELECT event FROM hidden")}

    @contextmanager
    def _recounting(self, games: str) -> Iterator[None]:
        """Keep `meetings` true while the block hides or shows the games whose ids a query gives.

        Only they and their repeats are counted again, since every other writer has to wait.
        """
        add_totals = (
            f"WITH totals (a, b, won, drawn, lost, repeated) AS (SELECT {MEETING_TOTALS} FROM"
            f" (SELECT DISTINCT player0, player1, digest FROM games WHERE id IN ({games}))"
            " CROSS JOIN games USING (player0, player1, digest)"
            f" WHERE {IS_PLAYED} AND {IS_VISIBLE} GROUP BY player0, player1)"
            " INSERT INTO meetings SELECT a, b, :sign * won, :sign * drawn, :sign * lost,"
            " :sign * repeated FROM totals WHERE 1 ON CONFLICT (player0, player1) DO UPDATE SET"
            " wins = wins + excluded.wins, draws = draws + excluded.draws,"
            " losses = losses + excluded.losses, repeats = repeats + excluded.repeats"
        )
        self._connection.execute(add_totals, {"sign": -1})
        yield
        self._connection.execute(add_totals, {"sign": 1})
        self._connection.execute("DELETE FROM meetings WHERE wins + draws + losses = 0")

    def _add_game(self, record: GameRecord) -> None:
        place = _event_and_number(record)
        players = list(map(self._player_row, players_of(record, self.kind_of(place[0]))))
        result = (record.winner, record.reason, record.started, *(record.score or (None, None)))
        row = self._insert(
            "INSERT INTO games"
            " (event, number, player0, player1, winner, reason, started, score0, score1, cause,"
            " digest, forfeit) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*place, *players, *result, record.cause, stored_digest(record), record.forfeit),
        )
        for player, build in zip(players, record.builds or (None, None), strict=True):
            if build and record.reason != "aborted":
                values = (player, build, place[0], row)
                self._insert("INSERT OR REPLACE INTO builds VALUES (?, ?, ?, ?)", values)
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

    def _prepare(self, *, may_copy: bool) -> None:
        try:
            prepare(self._connection)
        except sqlite3.OperationalError as error:
            if not (may_copy and needs_write_access(error)):
                raise
            self._connection.close()
            self._connection = open_temporary_copy(self._file)
            self._is_writer = True  # Every write to the copy fails, so there is nothing to set up.
            print(f"{self.path} is read-only, so a temporary copy is read", file=sys.stderr)

    def _become_writer(self) -> None:
        if turn_on_wal(self._connection):
            # After a crash, the watch cannot tell who writes to the file until a checkpoint.
            self._connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
            self._watch = FileWatch(self._file, self._descriptors)
        else:
            # Out of WAL mode, SQLite itself refuses to write to a file that has moved.
            cause = "this SQLite has no shared memory for it"
            warning = f"{self.path} is not in WAL mode, since {cause}; a reader can hold up writers"
            print(warning, file=sys.stderr)
        self._is_writer = True

    def _notice_loss(self) -> None:
        if self._watch and not self.loss and (change := self._watch.find_change()):
            self.loss = rescue(self._connection, self._watch, change)

    def _raise_if_lost(self) -> None:
        if loss := self.loss:
            self._has_raised_loss = True
            # Raising one instance again and again would keep every caller's frames alive.
            raise DatabaseLostError(str(loss), loss.cause, loss.saved)

    def _insert(self, statement: str, values: tuple[object, ...]) -> int:
        return self._connection.execute(statement, values).lastrowid or 0

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """Commit all that the block writes, or none of it. No other writer runs meanwhile."""
        with self._translating_errors("write to"):
            if not self._is_writer:
                self._become_writer()
            # A commit may start a checkpoint, which would damage a file that was copied over ours.
            if self._watch and self._watch.is_overwritten():
                self._notice_loss()
            self._raise_if_lost()
            self._connection.execute("BEGIN IMMEDIATE")
            try:
                with self._connection:
                    yield self._connection
            except BaseException:
                self._player_row.cache_clear()  # The rollback has removed any new players.
                raise
            # If the files have gone, this commit is in the saved copy, and so it stands.
            self._notice_loss()
            if self.loss and not self.loss.saved:
                self._raise_if_lost()

    @contextmanager
    def _translating_errors(self, action: str) -> Iterator[None]:
        try:
            yield
        except DatabaseLostError:
            raise
        except UnicodeDecodeError:
            # SQLite's message quotes the bytes of a damaged schema.
            raise StorageError(f"cannot {action} {self.path}: its schema is damaged") from None
        except (sqlite3.Error, StorageError, OSError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise StorageError(f"cannot {action} {self.path}: {cause}", str(cause)) from None
