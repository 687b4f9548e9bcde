"""Admitting connections within the limits, and keeping one client's trouble from the rest."""

from collections import Counter, deque
from ssl import SSLContext

import trio

from oxo_protocol import ProtocolError
from oxo_protocol.address import AddressGrouper
from oxo_server.monitoring import metrics
from oxo_server.monitoring.logs import log
from oxo_server.serve.client import Client
from oxo_server.serve.lobby import SHUTDOWN, Lobby
from oxo_server.serve.settings import Limits
from oxo_server.transport.link import FLUSH_S, FdLink, Link
from oxo_server.transport.tls import TlsLink

# A closed connection counts against its address for this long, which limits the rate of new ones.
_COOLDOWN_S = 1.0


class ConnectionManager:
    """Makes a `Client` of each connection, and removes it from the lobby when that closes."""

    def __init__(self, lobby: Lobby, limits: Limits) -> None:
        self.clients: set[Client] = set()
        self.tls: SSLContext | None = None
        """If this is set, new connections must speak TLS."""
        self._lobby = lobby
        self._limits = limits
        self._address_groups = AddressGrouper(limits.trusted)
        self._count_by_group: Counter[str] = Counter()
        self._cooling_down: deque[tuple[float, str]] = deque()
        metrics.CONNECTIONS.set_function(self.clients.__len__)

    async def admit(self, socket_fd: int, address: str, *, is_browser: bool = False) -> None:
        """Serve a socket until it closes. For a browser, the web process has dealt with TLS."""
        max_backlog = self._limits.backlog_kb << 10
        link = (
            TlsLink(socket_fd, self.tls, max_backlog=max_backlog)
            if self.tls and not is_browser
            else FdLink(socket_fd, socket_fd, max_backlog)
        )
        await self.serve(link, address, is_browser=is_browser)

    async def serve(self, link: Link, address: str, *, is_browser: bool = False) -> None:
        """Serve any kind of link until it closes."""
        rate = self._limits.lines_per_second
        client = Client(link, address, self._lobby.handle, rate, is_browser=is_browser)
        group = self._address_groups.of(address)
        if refusal := self._refusal(group):
            log.debug("turned_away", address=address, why=refusal)
            client.kick(ProtocolError("limit", refusal))
            await client.run()
            return
        self.clients.add(client)
        if group:
            self._count_by_group[group] += 1
        our_fault = False
        try:
            await client.run()
        except Exception:
            # A bug that one client triggers would otherwise end the whole server.
            log.exception("client_dropped_by_our_fault", name=client.name)
            our_fault = True
        finally:
            self.clients.remove(client)
            if group:
                self._cooling_down.append((trio.current_time() + _COOLDOWN_S, group))
            if link.failure:
                log.debug("connection_failed", address=address, cause=str(link.failure))
            if our_fault:
                self._lobby.remove(client, "was dropped by an error in the server", "server")
            elif link.overflowed:
                self._lobby.remove(client, "stopped reading", "hang", may_return=True)
            else:
                self._lobby.remove(client, "disconnected", "connection", may_return=True)

    async def close(self) -> None:
        """Disconnect every client, and wait a moment for their last lines to go out."""
        for client in self.clients:
            client.disconnect(SHUTDOWN)
        with trio.move_on_after(FLUSH_S):
            while self.clients:
                await trio.sleep(0.01)

    def _refusal(self, group: str | None) -> str | None:
        while self._cooling_down and self._cooling_down[0][0] <= trio.current_time():
            _, cooled = self._cooling_down.popleft()
            self._count_by_group[cooled] -= 1
            if not self._count_by_group[cooled]:
                del self._count_by_group[cooled]
        limits = self._limits
        if len(self.clients) >= limits.connections:
            return f"the server holds at most {limits.connections} connections"
        if group and self._count_by_group[group] >= limits.connections_per_address:
            return f"an address may have at most {limits.connections_per_address} connections"
        return None
