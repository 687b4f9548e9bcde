"""Putting a server together, and taking it down."""

from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import ExitStack, asynccontextmanager, closing, suppress
from ssl import SSLContext

import trio

from oxo_engine import Limit, read_boards
from oxo_engine.game import Layout
from oxo_server.errors import StorageError
from oxo_server.ladder.anchors import read_anchors
from oxo_server.ladder.live import Ladders
from oxo_server.ladder.rounds import Resources
from oxo_server.launch.pool import BotPool, open_pool
from oxo_server.library.desk import Desk
from oxo_server.lobby.door import Door
from oxo_server.lobby.hall import Hall
from oxo_server.lobby.house import House
from oxo_server.lobby.lobby import SHUTDOWN, Lobby
from oxo_server.lobby.matchmaker import Matchmaker
from oxo_server.lobby.patrol import Patrol
from oxo_server.lobby.roll import Roll
from oxo_server.lobby.settings import Settings
from oxo_server.lobby.wishes import WishReader
from oxo_server.monitoring.logs import log
from oxo_server.storage.archive import Archive
from oxo_server.storage.claim import claim_event
from oxo_server.storage.database import LOBBY, Database
from oxo_server.storage.recovery import abort_cut_games
from oxo_server.transport.tls import server_context

MOST_IDLE_HOUSE_BOTS = 8
_LOOP_LOCK_WAIT_S = 0.02


class Server:
    """Whatever is wrong with the settings is raised before anything is written."""

    def __init__(self, settings: Settings, house_bots: Collection[str]) -> None:
        self._settings = settings
        self._house_bots = house_bots
        self._boards: Mapping[str, Layout] = read_boards(settings.boards) if settings.boards else {}
        self._anchors = read_anchors(settings.ladder.anchors, house_bots)
        self._tls = self._read_certificate()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Door]:
        """Connections are the caller's to bring to the door. It should end with `shut_down`."""
        path = self._settings.db
        with ExitStack() as held:
            database = held.enter_context(closing(Database(path, create=True)))
            if cut := abort_cut_games(database):
                log.warning("cut_games_aborted", games=cut)
            event = database.add_event(LOBBY, "{}")
            held.enter_context(claim_event(path, event))
            reader = held.enter_context(closing(Database(path, wait_s=_LOOP_LOCK_WAIT_S)))
            async with (
                open_pool(self._settings.timeout, MOST_IDLE_HOUSE_BOTS) as pool,
                trio.open_nursery() as nursery,
            ):
                self._hall = Hall(nursery, Archive(database), event, self._settings)
                self._assemble(nursery, pool, reader)
                yield self._door
                nursery.cancel_scope.cancel()
            with suppress(StorageError):  # The next start does it.
                database.finish_event(event)

    async def drain(self) -> None:
        """Start no more games, and give those in play some time to end."""
        self._lobby.close()
        log.info("draining", games=len(self._hall.tables), seconds=self._settings.drain)
        with trio.move_on_after(self._settings.drain):
            await self._hall.wait_until_empty()

    async def shut_down(self) -> None:
        log.info("stopping", games_aborted=len(self._hall.tables))
        self._lobby.close()
        self._hall.abort_all(SHUTDOWN)
        await self._hall.wait_until_empty()
        await self._door.close()

    def renew_certificate(self) -> None:
        self._door.tls = self._read_certificate()

    def _read_certificate(self) -> SSLContext | None:
        settings = self._settings
        return server_context(settings.tls_cert, settings.tls_key) if settings.tls_cert else None

    def _assemble(self, nursery: trio.Nursery, pool: BotPool, reader: Database) -> None:
        settings, limits = self._settings, self._settings.limits
        hall, bots = self._hall, self._house_bots
        roll, desk = Roll(reader, bots, settings.grace), Desk(settings.db.absolute())
        house = House(pool, limits.house_processes, limits.searching_processes)
        # The ladders have processes of their own, so that guests cannot take their anchors.
        anchors = House(pool, *[settings.ladder.anchor_processes] * 2)
        resources = Resources(nursery, hall, anchors, desk, settings.ladder, self._anchors)
        self._lobby = Lobby(
            roll,
            hall,
            Matchmaker(nursery, hall, house, settings.timeout),
            Ladders(resources, reader, limits.versions),
            WishReader(self._boards, Limit.from_tc(settings.tc), bots, roll.present),
            desk,
            bots,
        )
        self._door = Door(self._lobby, limits, self._tls)
        nursery.start_soon(desk.run)
        nursery.start_soon(Patrol(self._door, self._lobby, roll, hall, settings).run)
