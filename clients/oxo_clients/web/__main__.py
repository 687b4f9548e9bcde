"""The web process. Its server starts it, and it ends when its standard input does."""

import asyncio
import os
import socket
import sys
from contextlib import suppress

import msgspec
import uvicorn

from oxo_clients.web.app import make_app
from oxo_clients.web.guards import HEADERS, Doorman, for_local_names_only
from oxo_clients.web.upstream import Upstream
from oxo_protocol import MAX_LINE_BYTES
from oxo_protocol.handover import WebSettings

_NICENESS = 2  # The referee comes first.


async def serve(settings: WebSettings) -> None:
    app = make_app(Upstream(socket.socket(fileno=settings.handover_fd)), settings)
    doorman = Doorman(settings)
    config = uvicorn.Config(
        app if settings.public else for_local_names_only(app),
        http=doorman.protocol(),
        ws="websockets-sansio",
        ws_max_size=MAX_LINE_BYTES,
        ws_per_message_deflate=False,
        lifespan="off",
        headers=HEADERS,
        server_header=False,
        log_config=None,
        log_level="critical",  # Below that, a browser could write to the server's log at will.
        ssl_certfile=settings.tls_cert,
        ssl_keyfile=settings.tls_key,
    )

    def obey() -> None:
        """Any input means that the certificate has been renewed."""
        if not os.read(0, 1):
            os._exit(0)  # A browser that has stopped reading would hold up a graceful end.
        if config.ssl and settings.tls_cert:
            with suppress(OSError):
                config.ssl.load_cert_chain(settings.tls_cert, settings.tls_key)

    config.load()
    asyncio.get_running_loop().add_reader(0, obey)
    async with asyncio.TaskGroup() as group:
        sweeping = group.create_task(doorman.sweep())
        await uvicorn.Server(config).serve([socket.socket(fileno=settings.listener_fd)])
        sweeping.cancel()


if __name__ == "__main__":
    os.nice(_NICENESS)
    asyncio.run(serve(msgspec.json.decode(sys.argv[1], type=WebSettings)))
