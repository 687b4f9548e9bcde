"""Limits on the web port's connections: how many there are, how long they last, and unsent data.

Uvicorn has no limit for each address, and no deadline for a request that arrives slowly, so we add
them through its private `H11Protocol`. No other module may use that class. We rely on its
`connection_made`, `client` and `shutdown`, and on its being replaced when a connection becomes a
WebSocket. tests/clients/web/test_connection_limits.py fails if any of those changes.
"""

import asyncio
import time
from collections import Counter

from uvicorn.protocols.http.h11_impl import H11Protocol

from oxo_protocol.address import AddressGrouper
from oxo_protocol.handover import WebSettings

HTTP_LIFETIME_S = 30  # After this, a connection that is not a WebSocket takes no more requests.
_LAST_RESPONSE_S = 30  # It then has this long to finish, before it is cut off.
_MAX_UNSENT_BYTES = 8 << 20  # This is more than the longest replay.
_SWEEP_S = 0.5


class ConnectionLimiter:
    """Counts the open connections, refuses any too many, and closes the overdue.

    Give `protocol()` to uvicorn as its `http` setting, and keep `sweep` running in a task.
    """

    def __init__(self, settings: WebSettings) -> None:
        self._settings = settings
        self._address_groups = AddressGrouper(settings.trusted)
        self._open: dict[asyncio.Transport, tuple[str | None, float]] = {}
        self._by_origin: Counter[str | None] = Counter()

    def protocol(self) -> type[H11Protocol]:
        admit = self._admit

        class LimitedProtocol(H11Protocol):
            def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
                super().connection_made(transport)
                admit(transport, self.client[0] if self.client else "")

        return LimitedProtocol

    async def sweep(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_S)
            for transport, (origin, opened) in list(self._open.items()):
                self._enforce_limits(transport, time.monotonic() - opened)
                if transport.is_closing():
                    if transport.get_write_buffer_size():
                        continue
                    del self._open[transport]
                    self._by_origin[origin] -= 1
            self._by_origin = +self._by_origin  # This drops the counts that are zero.

    def _admit(self, transport: asyncio.Transport, address: str) -> None:
        origin, settings = self._address_groups.of(address), self._settings
        too_many = origin and self._by_origin[origin] >= settings.connections_per_address
        if too_many or len(self._open) >= settings.connections:
            transport.write(b"HTTP/1.1 429 Too Many Requests\r\nContent-Length: 0\r\n\r\n")
            transport.close()
        else:
            self._open[transport] = (origin, time.monotonic())
            self._by_origin[origin] += 1

    def _enforce_limits(self, transport: asyncio.Transport, age_s: float) -> None:
        protocol = transport.get_protocol()
        is_http = isinstance(protocol, H11Protocol)
        overdue = (is_http or transport.is_closing()) and age_s > HTTP_LIFETIME_S + _LAST_RESPONSE_S
        if overdue or transport.get_write_buffer_size() > _MAX_UNSENT_BYTES:
            transport.abort()
        elif (
            isinstance(protocol, H11Protocol)
            and age_s > HTTP_LIFETIME_S
            and not transport.is_closing()
        ):
            protocol.shutdown()
