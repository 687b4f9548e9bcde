"""Letting connections in, within the limits, and keeping one client's trouble from the rest."""

from collections import Counter, deque
from ssl import SSLContext

import trio

from oxo_protocol import ProtocolError
from oxo_protocol.origins import Origins
from oxo_server.lobby.client import Client
from oxo_server.lobby.lobby import SHUTDOWN, Lobby
from oxo_server.lobby.settings import Limits
from oxo_server.monitoring import metrics
from oxo_server.monitoring.logs import log
from oxo_server.transport.link import FLUSH_S

_COOLING_S = 1.0  # A closed connection counts for this long, which limits the rate of new ones.


class Door:
    def __init__(self, lobby: Lobby, limits: Limits, tls: SSLContext | None) -> None:
        self.inside: set[Client] = set()
        self.tls = tls
        self._lobby = lobby
        self._limits = limits
        self._origins = Origins(limits.trusted)
        self._by_origin: Counter[str] = Counter()
        self._cooling: deque[tuple[float, str]] = deque()
        metrics.CONNECTIONS.set_function(self.inside.__len__)

    async def admit(self, socket_fd: int, address: str, *, browser: bool = False) -> None:
        tls = None if browser else self.tls
        client = Client(socket_fd, address, self._lobby.handle, self._limits, tls)
        client.is_browser = browser
        origin = self._origins.of(address)
        if refusal := self._refusal(origin):
            log.debug("turned_away", address=address, why=refusal)
            client.turn_away(ProtocolError("limit", refusal))
            await client.run()
            return
        self.inside.add(client)
        if origin:
            self._by_origin[origin] += 1
        try:
            await client.run()
        except Exception:
            # trio would end the whole server for it.
            log.exception("client_dropped_by_our_fault", name=client.name)
        finally:
            self.inside.remove(client)
            if origin:
                self._cooling.append((trio.current_time() + _COOLING_S, origin))
            how = "stopped reading" if client.link.overflowed else "disconnected"
            self._lobby.remove(client, how, may_return=True)

    async def close(self) -> None:
        for client in self.inside:
            client.dismiss(SHUTDOWN)
        with trio.move_on_after(FLUSH_S):
            while self.inside:
                await trio.sleep(0.01)

    def _refusal(self, origin: str | None) -> str | None:
        while self._cooling and self._cooling[0][0] <= trio.current_time():
            _, cooled = self._cooling.popleft()
            self._by_origin[cooled] -= 1
            if not self._by_origin[cooled]:
                del self._by_origin[cooled]
        limits = self._limits
        if len(self.inside) >= limits.connections:
            return f"the server holds at most {limits.connections} connections"
        if origin and self._by_origin[origin] >= limits.connections_per_address:
            return f"an address may have at most {limits.connections_per_address} connections"
        return None
