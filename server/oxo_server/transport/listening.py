"""Accepting TCP connections, and closing them so that our last lines arrive."""

import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import trio

from oxo_protocol.address import format_address
from oxo_protocol.text import printable
from oxo_server.errors import JobError

_LINGER_S = 0.5
_LINGER_READS = 16
# By default, keep-alive takes over two hours to find a dead peer. These settings take two minutes.
# The idle time is TCP_KEEPIDLE on Linux, and TCP_KEEPALIVE on macOS.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 60, "TCP_KEEPALIVE": 60, "TCP_KEEPINTVL": 15, "TCP_KEEPCNT": 4}

Admit = Callable[[int, str], Awaitable[None]]
"""Serves a connection, given its descriptor and the peer's IP address."""


@asynccontextmanager
async def listening(host: str, port: int, admit: Admit) -> AsyncIterator[str]:
    """Accept connections during the block. Yield the address, with the real port if given 0."""

    async def serve(stream: trio.SocketStream) -> None:
        try:
            keep_alive(stream)
            peer = stream.socket.getpeername()[0]
        except OSError:
            return  # The peer reset the connection before we could look at it.
        await admit(stream.socket.fileno(), peer)
        await linger(stream)

    try:
        listeners = await trio.open_tcp_listeners(port, host=host)
    except (OSError, UnicodeError) as error:
        raise cannot_listen(host, port, error) from None
    async with trio.open_nursery() as nursery:
        await nursery.start(trio.serve_listeners, serve, listeners)
        yield format_address(*listeners[0].socket.getsockname()[:2])
        nursery.cancel_scope.cancel()


def cannot_listen(host: str, port: int, error: Exception) -> JobError:
    """Explain why an address could not be bound."""
    cause = getattr(error, "strerror", None) or "no such host"
    return JobError(f"cannot listen on {printable(format_address(host, port))}: {cause}")


def keep_alive(connection: trio.SocketStream | socket.socket) -> None:
    """Have the system look for dead peers. A listening socket passes this on to its connections."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
    for option, value in _KEEP_ALIVE.items():
        if hasattr(socket, option):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)


async def linger(stream: trio.SocketStream) -> None:
    """Discard the peer's input for a moment before closing.

    Closing with input unread sends a reset, which can destroy our last lines on their way.
    """
    with trio.move_on_after(_LINGER_S), suppress(trio.BrokenResourceError):
        await stream.send_eof()
        for _ in range(_LINGER_READS):
            if not await stream.receive_some():
                break
