"""Using the database from trio, without blocking the event loop."""

from collections.abc import Callable
from typing import TypeVar

import trio

from oxo_engine import GameRecord
from oxo_server.errors import StorageError
from oxo_server.storage.database import Database

_T = TypeVar("_T")


class _Batch:
    """The records that will share one commit."""

    def __init__(self) -> None:
        self.records: list[GameRecord] = []
        self.begun: list[GameRecord] = []
        self.written = trio.Event()
        self.failure: StorageError | None = None


class AsyncDatabase:
    """Runs calls to a `Database` in a thread, one at a time.

    A commit waits for the disk, so the games that end during one commit all share the next.
    """

    def __init__(self, database: Database) -> None:
        self._database = database
        self._in_use = trio.Lock()
        self._batch = _Batch()

    async def store(self, record: GameRecord) -> None:
        """Return once the record would survive a power cut. Cancelling does not lose it."""
        self._batch.records.append(record)
        await self._commit(self._batch)

    async def store_placeholder(self, record: GameRecord) -> None:
        """Store the record that a game in play is to get if the server dies before it ends."""
        self._batch.begun.append(record)
        await self._commit(self._batch)

    async def call(self, function: Callable[[Database], _T]) -> _T:
        async with self._in_use:
            return await trio.to_thread.run_sync(function, self._database)

    async def _commit(self, batch: _Batch) -> None:
        with trio.CancelScope(shield=True):
            # The task that added the batch's first record writes it. The others only wait.
            if len(batch.records) + len(batch.begun) == 1:
                await self._write(batch)
            await batch.written.wait()
        if batch.failure:
            raise StorageError(str(batch.failure), batch.failure.cause)

    async def _write(self, batch: _Batch) -> None:
        async with self._in_use:
            self._batch = _Batch()
            # An unexpected error goes to this task. The others must not take it for a success.
            batch.failure = StorageError("the write was cut short")
            try:
                await trio.to_thread.run_sync(self._database.add_games, batch.records, batch.begun)
                batch.failure = None
            except StorageError as error:
                batch.failure = error
            finally:
                batch.written.set()
