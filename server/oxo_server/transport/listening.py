"""Accepting TCP connections, and parting from them politely."""

import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import trio

from oxo_protocol.address import format_address
from oxo_protocol.text import printable
from oxo_server.errors import JobError

_LINGER_S = 0.5
_LINGER_READS = 16


@asynccontextmanager
async def listening(
    host: str, port: int, admit: Callable[[int], Awaitable[None]]
) -> AsyncIterator[str]:
    """Call `admit` with each connection's descriptor. Yields the address, port 0 resolved."""

    async def serve(stream: trio.SocketStream) -> None:
        with suppress(OSError):  # It may have been reset already.
            stream.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
        await admit(stream.socket.fileno())
        await _linger(stream)

    try:
        listeners = await trio.open_tcp_listeners(port, host=host)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "no such host"
        address = printable(format_address(host, port))
        raise JobError(f"cannot listen on {address}: {cause}") from None
    async with trio.open_nursery() as nursery:
        await nursery.start(trio.serve_listeners, serve, listeners)
        yield format_address(*listeners[0].socket.getsockname()[:2])
        nursery.cancel_scope.cancel()


async def _linger(stream: trio.SocketStream) -> None:
    """Closing with input unread sends a reset, which can destroy our last lines on their way."""
    with trio.move_on_after(_LINGER_S), suppress(trio.BrokenResourceError):
        await stream.send_eof()
        for _ in range(_LINGER_READS):
            if not await stream.receive_some():
                break
