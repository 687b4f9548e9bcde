"""The web process's connections to the server, each made on behalf of one browser.

A query gets a short connection of its own. A WebSocket is relayed to one for as long as it lasts.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress

from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.websockets import WebSocket, WebSocketDisconnect

from oxo_clients.web.failures import report_once
from oxo_clients.web.handover import HandoverSender
from oxo_clients.web.live import SUBPROTOCOL, FrameAdder
from oxo_protocol import MAX_LINE_BYTES, Error, List, decode_server_message, encode
from oxo_protocol.messages import ServerMessage
from oxo_protocol.queries import Query
from oxo_protocol.reviews import ReviewQuery

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class RefusedError(Exception):
    """A request failed, and `error` is the answer to give the browser."""

    def __init__(self, error: Error) -> None:
        super().__init__(error.message)
        self.error = error


_UNAVAILABLE = Error("limit", "the server is busy or stopping; try again")


class Upstream:
    """Opens OXI connections to the server, by the means that `oxo_protocol.handover` describes."""

    def __init__(self, handover: HandoverSender) -> None:
        self._handover = handover

    @asynccontextmanager
    async def connect(self, address: str) -> AsyncIterator[Streams]:
        """Open a connection that counts as coming from `address`, or raise a RefusedError."""
        try:
            ours = self._handover.connect(address)
        except OSError as error:
            # These two only mean that the server is busy or stopping, as the browser is told.
            if not isinstance(error, BlockingIOError | ConnectionError):
                report_once(error)
            raise RefusedError(_UNAVAILABLE) from None
        reader, writer = await asyncio.open_unix_connection(sock=ours, limit=2 * MAX_LINE_BYTES)
        with closing(writer):
            yield reader, writer

    async def ask(self, address: str, query: Query | ReviewQuery | List) -> ServerMessage:
        """Return the server's answer, or raise a RefusedError."""
        async with self.connect(address) as (reader, writer):
            writer.write(encode(query))
            try:
                await reader.readline()  # The greeting.
                line = await reader.readline()
            except OSError:
                line = b""
        # A server that is stopping closes the connection without a whole answer.
        answer = decode_server_message(line) if line.endswith(b"\n") else None
        if answer is None or isinstance(answer, Error):
            raise RefusedError(answer or _UNAVAILABLE)
        return answer


async def relay(browser: WebSocket, upstream: Upstream, address: str) -> None:
    """Serve a browser's WebSocket as an OXI connection, with one frame for each line."""
    # Any site's script may open a WebSocket to us. The browser names that site in `Origin`.
    origin = browser.headers.get("origin", "").partition("://")[2]
    if not origin or origin.lower() != browser.headers.get("host", "").lower():
        await browser.close(WS_1008_POLICY_VIOLATION)
        return
    is_page = SUBPROTOCOL in browser.scope.get("subprotocols", ())
    await browser.accept(SUBPROTOCOL if is_page else None)
    # If the server is unavailable we only close the socket, and the page tries again.
    with suppress(RefusedError):
        async with upstream.connect(address) as (reader, writer), asyncio.TaskGroup() as group:
            sending = group.create_task(_to_server(browser, writer))
            await _to_browser(reader, browser, FrameAdder() if is_page else None)
            sending.cancel()
    # Starlette raises a RuntimeError if the browser has already closed the socket.
    with suppress(WebSocketDisconnect, RuntimeError):
        await browser.close()


async def _to_server(browser: WebSocket, writer: asyncio.StreamWriter) -> None:
    # If the server has closed the connection, `_to_browser` sees that too and ends the relay.
    with suppress(OSError):
        while (frame := await browser.receive())["type"] == "websocket.receive":
            writer.write((frame.get("bytes") or (frame.get("text") or "").encode()) + b"\n")
            await writer.drain()
            await asyncio.sleep(0)  # A flood must not keep the other browsers waiting.
        writer.write_eof()


async def _to_browser(
    reader: asyncio.StreamReader, browser: WebSocket, frames: FrameAdder | None
) -> None:
    # Each of these means that one side has gone, which is how a relay normally ends.
    with suppress(OSError, WebSocketDisconnect, RuntimeError):
        # A server that drops a connection may cut its last line short.
        while (line := await reader.readline()).endswith(b"\n"):
            text = frames.extend(line) if frames else line
            await browser.send_text(text.decode(errors="replace"))
