"""The limits on the web port, against the installed uvicorn.

`connection_limits` depends on uvicorn's private `H11Protocol`. If these fail after uvicorn has been
upgraded, compare that class with what the module's docstring says that we rely on.
"""

import asyncio
import socket
from contextlib import asynccontextmanager

import pytest
import uvicorn
from websockets.asyncio.client import connect

from oxo_clients.web import connection_limits
from oxo_protocol.handover import WebSettings
from tests.commands import PATIENCE_S, ROOT

CHANGED = "uvicorn's H11Protocol has changed; update oxo_clients/web/connection_limits.py"
SETTINGS = WebSettings(
    listener_fd=-1,
    handover_fd=-1,
    oxi_port=0,
    public=False,
    tls_cert=None,
    tls_key=None,
    connections=10,
    connections_per_address=2,
    trusted=(),
)


async def echo(scope, receive, send):
    await receive()
    await send({"type": "websocket.accept"})
    while (message := await receive())["type"] == "websocket.receive":
        await send({"type": "websocket.send", "text": message["text"]})


@asynccontextmanager
async def limited_server():
    """Yield the limiter, and the address of a uvicorn that uses it."""
    limiter = connection_limits.ConnectionLimiter(SETTINGS)
    config = uvicorn.Config(
        echo, http=limiter.protocol(), ws="websockets-sansio", lifespan="off", log_config=None
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        try:
            async with asyncio.timeout(PATIENCE_S):
                yield limiter, listener.getsockname()
        except TimeoutError:
            pytest.fail(CHANGED)
        finally:
            server.should_exit = True
            await serving


def test_uvicorn_has_the_private_methods_that_we_use():
    for name in ("connection_made", "shutdown"):
        assert callable(getattr(connection_limits.H11Protocol, name, None)), CHANGED


def test_no_other_module_uses_uvicorns_private_parts():
    sources = ROOT.glob("*/oxo_*/**/*.py")
    users = [path.name for path in sources if "uvicorn.protocols" in path.read_text()]
    assert users == ["connection_limits.py"]


def test_connections_are_counted_by_address_and_only_http_expires(monkeypatch):
    monkeypatch.setattr(connection_limits, "HTTP_LIFETIME_S", 0)
    monkeypatch.setattr(connection_limits, "_LAST_RESPONSE_S", 10 * PATIENCE_S)
    monkeypatch.setattr(connection_limits, "_SWEEP_S", 0.01)

    async def read_to_the_end(streams):
        reader, writer = streams
        received = await reader.read()
        writer.close()
        return received

    async def run():
        async with (
            limited_server() as (limiter, (host, port)),
            connect(f"ws://{host}:{port}/", proxy=None) as websocket,
        ):
            idle = await asyncio.open_connection(host, port)
            refused = await read_to_the_end(await asyncio.open_connection(host, port))
            assert refused.startswith(b"HTTP/1.1 429"), CHANGED
            assert limiter._by_origin == {host: 2}, CHANGED

            sweeping = asyncio.create_task(limiter.sweep())
            assert await read_to_the_end(idle) == b"", CHANGED
            await websocket.send("still here")
            assert await websocket.recv() == "still here", CHANGED
            sweeping.cancel()

    asyncio.run(run())
