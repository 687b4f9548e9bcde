"""The games that are being played on a server, and who watches them."""

import logging
import os
from collections.abc import Callable
from itertools import count

import trio

from oxo_engine import Game, Limit
from oxo_engine.dice import SECRET_BYTES
from oxo_engine.errors import quote
from oxo_protocol import ProtocolError
from oxo_server.errors import StorageError
from oxo_server.referee.plan import Plan
from oxo_server.referee.seat import Seat
from oxo_server.referee.table import Store, Table
from oxo_server.seeds import derive
from oxo_server.storage.database import game_id

log = logging.getLogger(__name__)


class Hall:
    def __init__(self, nursery: trio.Nursery, store: Store, event: int, margin_ms: int) -> None:
        self.tables: dict[str, Table] = {}
        self._nursery = nursery
        self._store = store
        self._game_ids = (game_id(event, number) for number in count(1))
        self._margin_ms = margin_ms
        self._watched: dict[Seat, Table] = {}
        self._emptied = trio.Event()

    def open_table(
        self,
        seats: tuple[Seat, Seat],
        game: Game,
        limit: Limit,
        seed: str | None,
        release: Callable[[Seat], None],
    ) -> None:
        """Start a game. Each seat is passed to `release` once it has the result."""
        plan = Plan(
            game_id=next(self._game_ids),
            game=game,
            secret=os.urandom(SECRET_BYTES) if seed is None else derive(seed, "dice"),
            limits=(limit, limit),
            margin_ms=self._margin_ms,
            forgiving=True,
        )
        for seat in seats:
            self.stop_watching(seat)
        self.tables[plan.game_id] = table = Table(plan, seats)
        table.begin()
        self._nursery.start_soon(self._conclude, table, release)

    def watch(self, watcher: Seat, wanted: str) -> None:
        table = self.tables.get(wanted.strip())
        if table is None:
            message = f"no game {quote(wanted)} is being played; `list` shows those that are"
            raise ProtocolError("unknown", message)
        self.stop_watching(watcher)
        self._watched[watcher] = table
        table.add_watcher(watcher)

    def stop_watching(self, watcher: Seat) -> None:
        if table := self._watched.pop(watcher, None):
            table.watchers.remove(watcher)

    async def close(self, why: str) -> None:
        """Abort every game, and wait until each is stored and announced."""
        for table in self.tables.values():
            table.abort(why)
        while self.tables:
            self._emptied = trio.Event()
            await self._emptied.wait()

    async def _conclude(self, table: Table, release: Callable[[Seat], None]) -> None:
        plan = table.plan
        try:
            record = await table.conclude(self._store)
            log.info("game %s, %s: %s", plan.game_id, plan.game.name, record.summary())
        except StorageError as error:
            log.error("game %s was aborted: %s", plan.game_id, error)
        del self.tables[plan.game_id]
        for watcher in table.watchers:
            del self._watched[watcher]
        for seat in table.seats:
            release(seat)
        if not self.tables:
            self._emptied.set()
