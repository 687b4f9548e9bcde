"""A client's end of a link, read one message at a time."""

import math
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from ssl import SSLContext

import trio

from oxo_server.errors import first_cause
from oxo_server.transport.link import Link
from oxo_server.transport.tls import TlsLink


@asynccontextmanager
async def open_link(
    connection: socket.socket, tls: SSLContext | None, hostname: str
) -> AsyncIterator[tuple[Link, trio.MemoryReceiveChannel[bytes | None]]]:
    """Yields the link and its lines, which end with it. An error in the block comes out bare."""
    post, lines = trio.open_memory_channel[bytes | None](math.inf)

    async def listen() -> None:
        with post:
            await link.run(post.send_nowait)

    with connection:
        fd = connection.fileno()
        link = TlsLink(fd, tls, hostname) if tls else Link(fd, fd)
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(listen)
                yield link, lines
                link.close()
        except ExceptionGroup as errors:
            raise first_cause(errors) from None
