"""Putting a server together, and taking it down.

`Server` is the logic. It opens no file, socket or process, and reads only trio's clock, so a test
can run one in memory. `open_server` gives it the real database and processes.
"""

from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, closing
from ssl import SSLContext
from typing import NamedTuple

import trio

from oxo_engine import Limit, read_boards
from oxo_engine.game import Layout
from oxo_server.errors import DatabaseLostError, StorageError
from oxo_server.launch.pool import BotPool, open_pool
from oxo_server.monitoring.logs import log
from oxo_server.queries.client import Ask, QueryClient
from oxo_server.serve.connections import ConnectionManager
from oxo_server.serve.house_bots import AddressShares, HouseBotPool
from oxo_server.serve.ladder import Anchor, LadderServices, read_anchors
from oxo_server.serve.ladders import Ladders
from oxo_server.serve.live_games import GameStore, LiveGames
from oxo_server.serve.lobby import SHUTDOWN, Lobby
from oxo_server.serve.matchmaker import Matchmaker
from oxo_server.serve.reviews import Reviews
from oxo_server.serve.seeks import SeekValidator
from oxo_server.serve.sessions import Sessions
from oxo_server.serve.settings import Settings
from oxo_server.serve.timeouts import TimeoutSweeper
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.database import Database
from oxo_server.storage.event_lock import abort_interrupted_games, new_locked_event
from oxo_server.storage.monitor import monitor
from oxo_server.storage.players import LOBBY
from oxo_server.transport import stalls
from oxo_server.transport.tls import server_context

MAX_IDLE_HOUSE_BOTS = 8
_MIN_LOGGED_STALL_S = 1.0
_READER_LOCK_WAIT_S = 0.02  # The reader runs on the event loop, so it must give up quickly.


class ServerConfig(NamedTuple):
    """A server's settings, with what they name read and checked."""

    settings: Settings
    house_bots: Collection[str]
    boards: Mapping[str, Layout]
    anchors: Sequence[Anchor]
    tls: SSLContext | None


def load_config(settings: Settings, house_bots: Collection[str]) -> ServerConfig:
    """Raise an InputError for whatever is wrong with the settings, before anything is written."""
    boards = read_boards(settings.boards) if settings.boards else {}
    anchors = read_anchors(settings.ladder.anchors, house_bots)
    return ServerConfig(settings, house_bots, boards, anchors, _read_certificate(settings))


class Server:
    """All the parts of a running server. The caller brings its connections to `connections`.

    Its games belong to `event` in `storage`. `reader` is the same database, for quick lookups.
    """

    def __init__(
        self,
        config: ServerConfig,
        nursery: trio.Nursery,
        *,
        storage: GameStore,
        event: int,
        reader: Database,
        pool: BotPool,
        ask: Ask,
    ) -> None:
        self.failure: StorageError | None = None
        self.failed = trio.Event()
        """This is set with `failure` if the database is lost. The caller must then `shut_down`."""
        self._settings = settings = config.settings
        limits, names = settings.limits, config.house_bots
        self._games = games = LiveGames(nursery, storage, event, settings)
        sessions = Sessions(reader, names, settings.grace)
        house_bots = HouseBotPool(
            pool, limits.house_processes, limits.searching_processes, AddressShares(limits)
        )
        matchmaker = Matchmaker(nursery, games, house_bots, settings.timeout)
        # The ladders have a quota of their own, so that guests cannot take their anchors.
        quota = settings.ladder.anchor_processes
        services = LadderServices(
            nursery, games, HouseBotPool(pool, quota, quota), ask, settings.ladder, config.anchors
        )
        ladders = Ladders(services, reader, limits.versions)
        validator = SeekValidator(config.boards, Limit.from_tc(settings.tc), names, sessions.online)
        reviews = Reviews(nursery, house_bots, games, ask, limits)
        lobby = Lobby(sessions, games, matchmaker, ladders, validator, ask, reviews, names)
        self._lobby = lobby
        self.connections = ConnectionManager(lobby, limits)
        self.connections.tls = config.tls
        nursery.start_soon(TimeoutSweeper(self.connections, lobby, sessions, games, settings).run)

    async def drain(self) -> None:
        """Start no more games, and give those in play some time to end."""
        self._lobby.close()
        log.info("draining", games=len(self._games.referees), seconds=self._settings.drain)
        with stalls.move_on_after(self._settings.drain):
            await self._games.wait_until_empty()

    async def shut_down(self) -> None:
        """Abort the games in play, store them, and disconnect everyone."""
        log.info("stopping", games_aborted=len(self._games.referees))
        self._lobby.close()
        self._games.abort_all(SHUTDOWN)
        await self._games.wait_until_empty()
        await self.connections.close()

    def reload_certificate(self) -> None:
        """Use the certificate as it now is on the disk, or raise an InputError and keep the old."""
        self.connections.tls = _read_certificate(self._settings)


@asynccontextmanager
async def open_server(config: ServerConfig) -> AsyncIterator[Server]:
    """Run a server on its database during the block, which should end with `shut_down`."""
    path = config.settings.db
    with ExitStack() as stack:
        database = stack.enter_context(closing(Database(path, create=True)))
        if aborted := abort_interrupted_games(database):
            log.warning("cut_games_aborted", games=aborted)
        event = stack.enter_context(new_locked_event(database, LOBBY, "{}"))
        reader = Database(path, read_only=True, wait_s=_READER_LOCK_WAIT_S)
        stack.enter_context(closing(reader))
        async with (
            open_pool(config.settings.timeout, MAX_IDLE_HOUSE_BOTS, warn=_log_reaper) as pool,
            trio.open_nursery() as nursery,
        ):
            stalls.watch().on_stall = _log_stall
            queries = QueryClient(path.absolute())
            nursery.start_soon(queries.run)
            storage = AsyncDatabase(database)
            server = Server(
                config,
                nursery,
                storage=storage,
                event=event,
                reader=reader,
                pool=pool,
                ask=queries.ask,
            )
            nursery.start_soon(_monitor_database, storage, server)
            yield server
            nursery.cancel_scope.cancel()
        if server.failure:
            raise server.failure
        try:
            database.finish_event(event)
        except DatabaseLostError:
            raise
        except StorageError as error:
            # The next server to start on this database finishes the event.
            log.warning("event_not_finished", cause=str(error))


async def _monitor_database(storage: AsyncDatabase, server: Server) -> None:
    try:
        await monitor(storage)
    except StorageError as error:
        log.error("database_lost", cause=str(error))
        server.failure = error
        server.failed.set()


def _log_reaper(text: str) -> None:
    log.error("reaper_failed", cause=text)


def _log_stall(seconds: float) -> None:
    if seconds >= _MIN_LOGGED_STALL_S:
        log.warning("stalled", seconds=round(seconds, 1))


def _read_certificate(settings: Settings) -> SSLContext | None:
    return server_context(settings.tls_cert, settings.tls_key) if settings.tls_cert else None
