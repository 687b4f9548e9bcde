"""A browser's WebSocket as an OXI connection: a message for each line, each way."""

import asyncio
from contextlib import suppress

from starlette.status import WS_1008_POLICY_VIOLATION
from starlette.websockets import WebSocket, WebSocketDisconnect

from oxo_clients.web.upstream import RefusedError, Upstream


async def relay(browser: WebSocket, upstream: Upstream, address: str) -> None:
    # Any site may open a socket to us from its visitor's browser, which then says whose page it is.
    origin = browser.headers.get("origin", "").partition("://")[2]
    if not origin or origin.lower() != browser.headers.get("host", "").lower():
        await browser.close(WS_1008_POLICY_VIOLATION)
        return
    await browser.accept()
    with suppress(RefusedError):
        async with upstream.connect(address) as (reader, writer), asyncio.TaskGroup() as group:
            sending = group.create_task(_to_server(browser, writer))
            await _to_browser(reader, browser)
            sending.cancel()
    with suppress(WebSocketDisconnect, RuntimeError):
        await browser.close()


async def _to_server(browser: WebSocket, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while (frame := await browser.receive())["type"] == "websocket.receive":
            writer.write((frame.get("bytes") or (frame.get("text") or "").encode()) + b"\n")
            await writer.drain()
            await asyncio.sleep(0)  # A flood must not keep the other browsers waiting.
        writer.write_eof()


async def _to_browser(reader: asyncio.StreamReader, browser: WebSocket) -> None:
    with suppress(OSError, WebSocketDisconnect, RuntimeError):
        while line := await reader.readline():
            await browser.send_text(line.decode(errors="replace"))
