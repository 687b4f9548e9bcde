"""The client's end of a connection to a server, read one line at a time."""

import math
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from ssl import SSLContext

import trio

from oxo_server.errors import first_cause
from oxo_server.transport.link import FdLink, Link
from oxo_server.transport.tls import TlsLink


@asynccontextmanager
async def open_link(
    connection: socket.socket, tls: SSLContext | None, hostname: str
) -> AsyncIterator[tuple[Link, trio.MemoryReceiveChannel[bytes | None]]]:
    """Yield the link, and a channel of its lines that ends when the link does.

    An error in the block is raised as it is, and not in an exception group.
    """
    sender, lines = trio.open_memory_channel[bytes | None](math.inf)

    async def listen() -> None:
        with sender:
            await link.run(sender.send_nowait)

    with connection:
        fd = connection.fileno()
        link = TlsLink(fd, tls, hostname) if tls else FdLink(fd, fd)
        try:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(listen)
                yield link, lines
                link.close()
        except ExceptionGroup as errors:
            raise first_cause(errors) from None
