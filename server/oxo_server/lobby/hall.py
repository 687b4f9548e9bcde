"""The games that are being played on a server, and who watches them."""

import os
from collections.abc import Callable
from contextlib import suppress
from itertools import count

import trio

from oxo_engine import Game, GameRecord, Limit
from oxo_engine.dice import SECRET_BYTES
from oxo_engine.errors import quote
from oxo_protocol import ProtocolError
from oxo_server.errors import StorageError
from oxo_server.events.openings import rolled_opening
from oxo_server.lobby.client import Client
from oxo_server.lobby.gallery import Gallery
from oxo_server.lobby.settings import Settings
from oxo_server.monitoring import metrics
from oxo_server.monitoring.logs import log
from oxo_server.referee.plan import Plan
from oxo_server.referee.seat import Seat
from oxo_server.referee.table import Table
from oxo_server.seeds import derive
from oxo_server.storage.archive import Archive
from oxo_server.storage.database import game_id

Ended = Callable[[GameRecord | None], None]
"""Called once the players have the result; with None if the game could not be stored."""


class Hall:
    def __init__(
        self, nursery: trio.Nursery, archive: Archive, event: int, settings: Settings
    ) -> None:
        self.tables: dict[str, Table] = {}
        self.on_free: list[Callable[[Client], None]] = []
        """Each is called with a client whose game has ended."""
        self._nursery = nursery
        self._archive = archive
        self._game_ids = (game_id(event, number) for number in count(1))
        self._settings = settings
        self._galleries: dict[Table, Gallery] = {}
        self._watching: dict[Client, Gallery] = {}
        self._changed = trio.Event()
        metrics.GAMES_IN_PLAY.set_function(self.tables.__len__)

    def open_table(
        self,
        seats: tuple[Seat, Seat],
        game: Game,
        limit: Limit,
        ended: Ended,
        *,
        seed: str | None = None,
        rated: bool = False,
        opening_plies: int = 0,
    ) -> None:
        secret = os.urandom(SECRET_BYTES) if seed is None else derive(seed, "dice")
        plan = Plan(
            game_id=next(self._game_ids),
            game=game,
            secret=secret,
            limits=(limit, limit),
            margin_ms=self._settings.margin,
            opening=rolled_opening(game, opening_plies, secret, os.urandom(SECRET_BYTES)),
            forgiving=not rated,
            rated=rated,
        )
        for seat in seats:
            if isinstance(seat, Client):
                self.stop_watching(seat)
        self.tables[plan.game_id] = table = Table(plan, seats)
        self._nursery.start_soon(self._play, table, ended)

    def watch(self, watcher: Client, wanted: str) -> None:
        table = self.tables.get(wanted.strip())
        if table is None:
            message = f"no game {quote(wanted)} is being played; `list` shows those that are"
            raise ProtocolError("unknown", message)
        if (gallery := self._galleries.get(table)) is None:
            gallery = self._galleries[table] = Gallery()
            table.relay = gallery.post
            self._nursery.start_soon(self._show, table, gallery)
        most = self._settings.limits.watchers
        if len(gallery.watchers) >= most and watcher not in gallery.watchers:
            raise ProtocolError("limit", f"a game may have at most {most} watchers")
        self.stop_watching(watcher)
        self._watching[watcher] = gallery
        gallery.admit(watcher)
        watcher.send(*table.so_far())

    def is_watching(self, client: Client) -> bool:
        return client in self._watching

    def stop_watching(self, watcher: Client) -> None:
        if gallery := self._watching.pop(watcher, None):
            del gallery.watchers[watcher]

    def abort_all(self, why: str) -> None:
        for table in self.tables.values():
            table.abort(why)

    async def wait_until_empty(self) -> None:
        """Until every game is stored and announced."""
        while self.tables or self._galleries:
            self._changed = trio.Event()
            await self._changed.wait()

    async def _play(self, table: Table, ended: Ended) -> None:
        # If this fails the game is played all the same: by its end the disk may have room.
        with suppress(StorageError):
            await self._archive.note_start(table.if_cut_short("the server stopped without warning"))
        table.begin()
        record = None
        try:
            record = await table.conclude(self._store)
        except StorageError as error:
            metrics.STORAGE_FAILURES.inc()
            log.error("game_not_stored", game_id=table.plan.game_id, cause=str(error))
        del self.tables[table.plan.game_id]
        ended(record)
        for seat in table.seats:
            if isinstance(seat, Client):
                for notify in self.on_free:
                    notify(seat)
        self._changed.set()

    async def _store(self, record: GameRecord) -> None:
        with metrics.STORE_SECONDS.time():
            await self._archive.store(record)
        metrics.GAMES.labels(record.game, str(record.rated).lower(), record.reason).inc()
        facts = ("game_id", "game", "players", "rated", "winner", "reason", "detail")
        log.info("game_over", **{fact: getattr(record, fact) for fact in facts})

    async def _show(self, table: Table, gallery: Gallery) -> None:
        await gallery.run()
        for watcher in list(gallery.watchers):
            self.stop_watching(watcher)
        del self._galleries[table]
        self._changed.set()
