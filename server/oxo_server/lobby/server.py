"""Putting a server together, and keeping one client's trouble from the rest."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio

from oxo_protocol import ProtocolError
from oxo_server.launch.pool import open_pool
from oxo_server.lobby.client import Client
from oxo_server.lobby.hall import Hall
from oxo_server.lobby.house import House
from oxo_server.lobby.lobby import Lobby
from oxo_server.lobby.matchmaker import Matchmaker
from oxo_server.lobby.settings import Settings
from oxo_server.storage.archive import Archive
from oxo_server.storage.database import LOBBY, Database
from oxo_server.transport.link import FLUSH_S
from oxo_server.transport.listening import listening

MOST_IDLE_HOUSE_BOTS = 8
_SHUTDOWN = "the server is shutting down"

log = logging.getLogger(__name__)


@asynccontextmanager
async def open_server(
    host: str, port: int, database: Database, settings: Settings
) -> AsyncIterator[str]:
    """Serve, and yield the address. On leaving, games are aborted and clients are told."""
    event = database.add_event(LOBBY, "{}")
    async with (
        open_pool(settings.timeout_s, MOST_IDLE_HOUSE_BOTS) as pool,
        trio.open_nursery() as nursery,
    ):
        hall = Hall(nursery, Archive(database).store, event, settings.margin_ms)
        matchmaker = Matchmaker(nursery, hall, House(settings.house, pool), settings.timeout_s)
        lobby = Lobby(settings, hall, matchmaker)
        door = _Door(lobby, settings)
        async with listening(host, port, door.admit) as address:
            yield address
            await lobby.close(_SHUTDOWN)
            await door.close()
        nursery.cancel_scope.cancel()


class _Door:
    def __init__(self, lobby: Lobby, settings: Settings) -> None:
        self._lobby = lobby
        self._settings = settings
        self._inside: set[Client] = set()

    async def admit(self, socket_fd: int) -> None:
        client = Client(socket_fd, self._lobby.handle)
        self._inside.add(client)
        try:
            if len(self._inside) > (most := self._settings.most_connections):
                _turn_away(client, f"the server holds at most {most} connections")
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._await_id, client)
                await client.run()
                nursery.cancel_scope.cancel()
        except Exception:
            # trio would end the whole server for it.
            log.exception("dropped %s after a fault of ours", client.name or "a client")
        finally:
            self._inside.remove(client)
            self._lobby.remove(client)

    async def close(self) -> None:
        for client in self._inside:
            client.dismiss(_SHUTDOWN)
        with trio.move_on_after(FLUSH_S):
            while self._inside:
                await trio.sleep(0.01)

    async def _await_id(self, client: Client) -> None:
        await trio.sleep(self._settings.timeout_s)
        if client.identity is None:
            _turn_away(client, f"`id` must come within {self._settings.timeout_s:g} s")


def _turn_away(client: Client, why: str) -> None:
    client.send(ProtocolError("limit", why).to_message())
    client.dismiss(why)
