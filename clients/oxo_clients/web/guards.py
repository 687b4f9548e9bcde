"""What protects the page and its process from browsers, and browsers from other people's text."""

import asyncio
import time
from collections import Counter
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.protocols.http.h11_impl import H11Protocol

from oxo_protocol.handover import WebSettings
from oxo_protocol.origins import Origins, is_loopback

_POLICY = (
    "default-src 'self'; object-src 'none'; base-uri 'none'; form-action 'none';"
    " frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)
HEADERS = [
    ("Content-Security-Policy", _POLICY),
    ("X-Content-Type-Options", "nosniff"),
    ("Referrer-Policy", "no-referrer"),
    ("Cache-Control", "no-cache"),
]

HTTP_LIFE_S = 30  # Then a connection that is not a WebSocket ends, however slowly it talks.
_LAST_RESPONSE_S = 30
_MOST_UNSENT_BYTES = 8 << 20  # More than the longest replay.
_SWEEP_S = 0.5


def for_local_names_only(app: ASGIApp) -> ASGIApp:
    """Another site can point its own name at 127.0.0.1, and so pass for this page."""

    async def checked(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            host = urlsplit(f"//{Headers(scope=scope).get('host', '')}").hostname or ""
        except ValueError:
            host = ""
        if is_loopback(host):
            await app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            refusal = "Use localhost in the address, or start the server with --public."
            await PlainTextResponse(refusal, 400)(scope, receive, send)

    return checked


class Doorman:
    """Uvicorn has no limit for each address, and no deadline for a request that comes slowly."""

    def __init__(self, settings: WebSettings) -> None:
        self._settings = settings
        self._origins = Origins(settings.trusted)
        self._open: dict[asyncio.Transport, tuple[str | None, float]] = {}
        self._by_origin: Counter[str | None] = Counter()

    def protocol(self) -> type[H11Protocol]:
        admit = self._admit

        class Guarded(H11Protocol):
            def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
                super().connection_made(transport)
                admit(transport, self.client[0] if self.client else "")

        return Guarded

    async def sweep(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_S)
            for transport, (origin, opened) in list(self._open.items()):
                self._look_at(transport, time.monotonic() - opened)
                if transport.is_closing():
                    if transport.get_write_buffer_size():
                        continue
                    del self._open[transport]
                    self._by_origin[origin] -= 1
            self._by_origin = +self._by_origin

    def _admit(self, transport: asyncio.Transport, address: str) -> None:
        origin, settings = self._origins.of(address), self._settings
        crowded = origin and self._by_origin[origin] >= settings.connections_per_address
        if crowded or len(self._open) >= settings.connections:
            transport.write(b"HTTP/1.1 429 Too Many Requests\r\nContent-Length: 0\r\n\r\n")
            transport.close()
        else:
            self._open[transport] = (origin, time.monotonic())
            self._by_origin[origin] += 1

    def _look_at(self, transport: asyncio.Transport, age_s: float) -> None:
        protocol = transport.get_protocol()
        is_http = isinstance(protocol, H11Protocol)
        overdue = (is_http or transport.is_closing()) and age_s > HTTP_LIFE_S + _LAST_RESPONSE_S
        if overdue or transport.get_write_buffer_size() > _MOST_UNSENT_BYTES:
            transport.abort()
        elif (
            isinstance(protocol, H11Protocol) and age_s > HTTP_LIFE_S and not transport.is_closing()
        ):
            protocol.shutdown()
