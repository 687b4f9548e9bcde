"""Using the database from trio, without blocking the event loop."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import trio

from oxo_engine import GameRecord
from oxo_server.errors import StorageError
from oxo_server.storage.database import Database
from oxo_server.transport.poller import current_poller

_T = TypeVar("_T")

# With this many games in play, one of them will end soon. A placeholder then waits a moment to
# share that game's commit, which halves the commits, and keeps results from queueing behind it.
_MANY_GAMES = 100
_PLACEHOLDER_WAIT_S = 0.05


class _Batch:
    """The records that will share one commit."""

    def __init__(self) -> None:
        self.records: list[GameRecord] = []
        self.begun: list[GameRecord] = []
        self.has_writer = False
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
        self._in_play: set[str] = set()

    async def store(self, record: GameRecord) -> None:
        """Return once the record would survive a power cut. Cancelling does not lose it."""
        self._in_play.discard(record.game_id)
        self._batch.records.append(record)
        await self._commit(self._batch)

    async def store_placeholder(self, record: GameRecord) -> None:
        """Store the record that a game in play is to get if the server dies before it ends."""
        self._in_play.add(record.game_id)
        batch = self._batch
        batch.begun.append(record)
        if len(self._in_play) >= _MANY_GAMES:
            with trio.move_on_after(_PLACEHOLDER_WAIT_S, shield=True):
                await batch.written.wait()
        await self._commit(batch)

    async def call(self, function: Callable[[Database], _T]) -> _T:
        async with self._in_use:
            return await trio.to_thread.run_sync(function, self._database)

    async def _commit(self, batch: _Batch) -> None:
        # The first task to come writes the batch. The others only wait.
        if not batch.has_writer:
            batch.has_writer = True
            await self._write(batch)
        elif not batch.written.is_set():
            with trio.CancelScope(shield=True):
                await batch.written.wait()
        if batch.failure:
            raise StorageError(str(batch.failure), batch.failure.cause)

    async def _write(self, batch: _Batch) -> None:
        # Even a free lock would cost a pass of trio's scheduler, which delays the result.
        if self._in_use.locked():
            with trio.CancelScope(shield=True):
                await self._in_use.acquire()
        else:
            self._in_use.acquire_nowait()
        self._batch = _Batch()
        # An unexpected error goes to this task. The others must not take it for a success.
        batch.failure = StorageError("the write was cut short")
        try:
            add = partial(self._database.add_games, batch.records, batch.begun)
            await current_poller().run_in_thread(add)
            batch.failure = None
        except StorageError as error:
            batch.failure = error
        finally:
            batch.written.set()
            self._in_use.release()
