"""The server's side of the web page: its port, its process, and the browsers that it brings."""

import socket
from contextlib import suppress

import msgspec
import trio

from oxo_protocol.address import format_address
from oxo_protocol.handover import ADDRESS_BYTES, WebSettings
from oxo_server.errors import JobError
from oxo_server.launch.helper import open_helper
from oxo_server.lobby.door import Door
from oxo_server.lobby.settings import Settings
from oxo_server.monitoring.logs import log
from oxo_server.transport.listening import cannot_listen, linger

DEFAULT_WEB_PORT = 8078
_RESTART_S = 1.0
_BACKLOG = 1024


class Porch:
    """The port is ours, so the process starts only when a browser comes, and again if it dies."""

    def __init__(self, settings: Settings, *, public: bool) -> None:
        self._settings = settings
        self._public = public
        self._process: trio.Process | None = None
        self.listener = _listen(settings)
        address = format_address(*self.listener.getsockname()[:2])
        self.url = f"{'https' if settings.tls_cert else 'http'}://{address}/"

    async def run(self, door: Door, oxi_port: int) -> None:
        async with trio.open_nursery() as browsers:
            while True:
                await trio.lowlevel.wait_readable(self.listener)
                with suppress(OSError):
                    await self._run_process(door, oxi_port, browsers)
                log.error("web_failed", status=self._process and self._process.returncode)
                await trio.sleep(_RESTART_S)

    async def renew_certificate(self) -> None:
        if self._process and self._process.stdin:
            with (
                trio.move_on_after(1),
                suppress(trio.BrokenResourceError, trio.ClosedResourceError),
            ):
                await self._process.stdin.send_all(b"\n")

    async def _run_process(self, door: Door, oxi_port: int, browsers: trio.Nursery) -> None:
        ours, theirs = socket.socketpair()
        with ours, theirs:
            ours.setblocking(False)
            fds = (self.listener.fileno(), theirs.fileno())
            argument = msgspec.json.encode(self._web_settings(*fds, oxi_port)).decode()
            async with open_helper("oxo_clients.web", argument, pass_fds=fds) as self._process:
                theirs.close()
                while True:
                    await trio.lowlevel.wait_readable(ours)
                    address, passed, _, _ = socket.recv_fds(ours, ADDRESS_BYTES, 1)
                    if not address:
                        return
                    for fd in passed:
                        browsers.start_soon(_serve, door, fd, address.decode(errors="replace"))

    def _web_settings(self, listener_fd: int, handover_fd: int, oxi_port: int) -> WebSettings:
        settings, limits = self._settings, self._settings.limits
        return WebSettings(
            listener_fd=listener_fd,
            handover_fd=handover_fd,
            oxi_port=oxi_port,
            public=self._public,
            tls_cert=str(settings.tls_cert) if settings.tls_cert else None,
            tls_key=str(settings.tls_key) if settings.tls_key else None,
            connections=limits.connections,
            connections_per_address=limits.connections_per_address,
            trusted=limits.trusted,
        )


async def _serve(door: Door, fd: int, address: str) -> None:
    connection = socket.socket(fileno=fd)
    connection.set_inheritable(False)
    async with trio.SocketStream(trio.socket.from_stdlib_socket(connection)) as stream:
        await door.admit(fd, address.strip(), browser=True)
        await linger(stream)


def _listen(settings: Settings) -> socket.socket:
    """Unless told a port: the usual one if it is free, and else any."""
    host, port = settings.host, settings.web_port
    if port is None:
        with suppress(JobError):
            return _bind(host, DEFAULT_WEB_PORT if settings.port else 0)
    return _bind(host, port or 0)


def _bind(host: str, port: int) -> socket.socket:
    try:
        family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, UnicodeError) as error:
        raise cannot_listen(host, port, error) from None
