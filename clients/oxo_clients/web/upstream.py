"""Connections to the server, each in a browser's name."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from oxo_protocol import MAX_LINE_BYTES, Error, List, ProtocolError, decode_server_message, encode
from oxo_protocol.handover import ADDRESS_BYTES
from oxo_protocol.messages import ServerMessage
from oxo_protocol.queries import Query

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class RefusedError(Exception):
    def __init__(self, error: Error) -> None:
        super().__init__(error.message)
        self.error = error


_UNAVAILABLE = Error("limit", "the server is busy or stopping; try again")


class Upstream:
    def __init__(self, handover: socket.socket) -> None:
        handover.setblocking(False)
        self._handover = handover

    @asynccontextmanager
    async def connect(self, address: str) -> AsyncIterator[Streams]:
        label = address.encode(errors="replace")[:ADDRESS_BYTES].ljust(ADDRESS_BYTES)
        try:
            ours, theirs = socket.socketpair()
            with ours, theirs:
                socket.send_fds(self._handover, [label], [theirs.fileno()])
                kept = ours.dup()
        except OSError:
            raise RefusedError(_UNAVAILABLE) from None
        reader, writer = await asyncio.open_unix_connection(sock=kept, limit=2 * MAX_LINE_BYTES)
        with closing(writer):
            yield reader, writer

    async def ask(self, address: str, question: Query | List) -> ServerMessage:
        """The answer, or a RefusedError."""
        async with self.connect(address) as (reader, writer):
            writer.write(encode(question))
            try:
                await reader.readline()  # The greeting.
                answer = decode_server_message(await reader.readline())
            except (OSError, ProtocolError):
                answer = None
        if answer is None or isinstance(answer, Error):
            raise RefusedError(answer or _UNAVAILABLE)
        return answer
