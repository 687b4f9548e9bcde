"""Supervising the process that serves the web page.

The server owns the web port, so it starts the process only when a browser comes, and again if the
process dies or freezes. For each browser, the process hands the server one end of a socket pair,
and the server treats that like any other connection.
"""

import math
import socket
from contextlib import suppress

import msgspec
import trio

from oxo_protocol.address import format_address
from oxo_protocol.handover import WebSettings
from oxo_server.errors import JobError, first_cause
from oxo_server.launch.helper import open_helper
from oxo_server.monitoring.logs import log
from oxo_server.serve.connections import ConnectionManager
from oxo_server.serve.settings import Settings
from oxo_server.transport import stalls
from oxo_server.transport.handover import receive_sockets
from oxo_server.transport.listening import cannot_listen, keep_alive, linger

DEFAULT_WEB_PORT = 8078
_RESTART_S = _EXIT_S = 1.0
_MAX_SILENCE_S = 30  # This leaves the process time to start on a busy host.
_REPORT_INTERVAL_S = 60
_BACKLOG = 1024


class WebProcess:
    """The web page's listening socket, and the process that answers on it."""

    def __init__(self, settings: Settings, *, public: bool) -> None:
        self._settings = settings
        self._public = public
        self._process: trio.Process | None = None
        self._next_report_at = -math.inf
        self.listener = _listen(settings)
        keep_alive(self.listener)
        address = format_address(*self.listener.getsockname()[:2])
        self.url = f"{'https' if settings.tls_cert else 'http'}://{address}/"

    async def run(self, connections: ConnectionManager, oxi_port: int) -> None:
        async with trio.open_nursery() as browsers:
            while True:
                await trio.lowlevel.wait_readable(self.listener)
                try:
                    cause = await self._run_process(connections, oxi_port, browsers)
                except* OSError as errors:
                    cause = str(first_cause(errors))
                status = self._process and self._process.returncode
                log.error("web_failed", status=status, cause=cause)
                await trio.sleep(_RESTART_S)

    async def reload_certificate(self) -> None:
        """Ask the process to read its certificate again, which a line on its input does."""
        if self._process and self._process.stdin:
            # A process that has ended needs no telling, since the next one reads the new file.
            with (
                trio.move_on_after(1),
                suppress(trio.BrokenResourceError, trio.ClosedResourceError),
            ):
                await self._process.stdin.send_all(b"\n")

    async def _run_process(
        self, connections: ConnectionManager, oxi_port: int, browsers: trio.Nursery
    ) -> str:
        """Run the process until it ends or freezes, and return which of those it did."""

        def serve(connection: socket.socket, address: str) -> None:
            browsers.start_soon(_serve_browser, connections, connection, address)

        ours, theirs = socket.socketpair()
        with ours, theirs:
            fds = (self.listener.fileno(), theirs.fileno())
            argument = msgspec.json.encode(self._web_settings(*fds, oxi_port)).decode()
            async with open_helper("oxo_clients.web", argument, pass_fds=fds) as process:
                self._process = process
                theirs.close()
                assert process.stdout
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(receive_sockets, ours, serve, self._report_lost_browser)
                    is_frozen = await _falls_silent(process.stdout)
                    nursery.cancel_scope.cancel()
                if is_frozen:
                    return f"the process did not run for {_MAX_SILENCE_S} s"
                # We let it exit by itself, so that the status we log is its own.
                with trio.move_on_after(_EXIT_S):
                    await process.wait()
                return "the process ended"

    def _report_lost_browser(self) -> None:
        # A browser can try again at will, and must not flood the log.
        if trio.current_time() >= self._next_report_at:
            self._next_report_at = trio.current_time() + _REPORT_INTERVAL_S
            log.error("browser_dropped", cause="the server has too many open files")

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


async def _falls_silent(heartbeats: trio.abc.ReceiveStream) -> bool:
    """Wait until the heartbeats stop. Return False if that is because their stream has ended."""
    while True:
        with stalls.move_on_after(_MAX_SILENCE_S) as waiting:
            if not await heartbeats.receive_some():
                return False
        if waiting.cancelled_caught:
            return True


async def _serve_browser(
    connections: ConnectionManager, connection: socket.socket, address: str
) -> None:
    async with trio.SocketStream(trio.socket.from_stdlib_socket(connection)) as stream:
        await connections.admit(connection.fileno(), address, is_browser=True)
        await linger(stream)


def _listen(settings: Settings) -> socket.socket:
    """Bind the port in the settings. Without one, take the usual port if it is free, or any."""
    host, port = settings.host, settings.web_port
    if port is None and settings.port:
        try:
            return _bind(host, DEFAULT_WEB_PORT)
        except JobError as error:
            log.warning("web_port_taken", cause=str(error))
    return _bind(host, port or 0)


def _bind(host: str, port: int) -> socket.socket:
    try:
        family = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0][0]
        return socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except (OSError, UnicodeError) as error:
        raise cannot_listen(host, port, error) from None
