"""The web process. The server starts it, and it exits when its standard input is closed."""

import asyncio
import os
import socket
import sys
from contextlib import suppress

import msgspec
import uvicorn

from oxo_clients.web.app import make_app
from oxo_clients.web.connection_limits import ConnectionLimiter
from oxo_clients.web.failures import reporting_failures
from oxo_clients.web.handover import HandoverSender
from oxo_clients.web.security import HEADERS, require_loopback_host
from oxo_clients.web.upstream import Upstream
from oxo_protocol import MAX_LINE_BYTES
from oxo_protocol.handover import HEARTBEAT_S, WebSettings

_NICENESS = 2  # The referee gets the CPU first.
# Until a browser misses a ping, its opponent is told that it is thinking.
_PING_S, _PONG_S = 4.0, 20.0


async def serve(settings: WebSettings) -> None:
    upstream = Upstream(HandoverSender(socket.socket(fileno=settings.handover_fd)))
    app = reporting_failures(make_app(upstream, settings))
    limiter = ConnectionLimiter(settings)
    config = uvicorn.Config(
        app if settings.public else require_loopback_host(app),
        http=limiter.protocol(),
        ws="websockets-sansio",
        ws_max_size=MAX_LINE_BYTES,
        ws_per_message_deflate=False,
        ws_ping_interval=_PING_S,
        ws_ping_timeout=_PONG_S,
        lifespan="off",
        headers=HEADERS,
        server_header=False,
        log_config=None,
        log_level="critical",  # At a lower level, a browser could flood the server's log.
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
        # This leaves Python's own choice. Older uvicorns default to the ciphers of TLS 1.0, which
        # a client of TLS 1.2 need not offer.
        ssl_ciphers="",
    )

    def on_stdin() -> None:
        """Exit at the end of the input. Any other input means that the certificate is renewed."""
        if not os.read(0, 1):
            os._exit(0)  # A browser that has stopped reading would hold up a graceful end.
        if config.ssl and settings.tls_cert:
            try:
                config.ssl.load_cert_chain(settings.tls_cert, settings.tls_key)
            except OSError as error:
                print(f"the web page cannot reload its certificate: {error}", file=sys.stderr)

    config.load()
    asyncio.get_running_loop().add_reader(0, on_stdin)
    async with asyncio.TaskGroup() as group:
        sweeping = group.create_task(limiter.sweep())
        beating = group.create_task(_send_heartbeats())
        await uvicorn.Server(config).serve([socket.socket(fileno=settings.listener_fd)])
        sweeping.cancel()
        beating.cancel()


async def _send_heartbeats() -> None:
    os.set_blocking(1, False)
    while True:
        # The server may be stopped for long, or have just ended, which our input then tells us.
        with suppress(BlockingIOError, BrokenPipeError):
            os.write(1, b".")
        await asyncio.sleep(HEARTBEAT_S)


if __name__ == "__main__":
    os.nice(_NICENESS)
    asyncio.run(serve(msgspec.json.decode(sys.argv[1], type=WebSettings)))
