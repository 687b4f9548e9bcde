"""A link under TLS. trio's SSLStream would make sending wait, so the records are made in memory."""

import ssl
from contextlib import suppress
from pathlib import Path

import trio

from oxo_engine import InputError
from oxo_server.transport.link import FLUSH_S, MAX_BACKLOG_BYTES, Link
from oxo_server.transport.throttle import Throttle


def server_context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.options |= ssl.OP_NO_RENEGOTIATION
    # A ticket would wake a client that polls its socket, with nothing there for it to read.
    context.num_tickets = 0
    try:
        context.load_cert_chain(certificate, key, password=lambda: "")
    except OSError as error:
        files = f"{certificate} and {key}" if key else str(certificate)
        cause = error.strerror
        if isinstance(error, ssl.SSLError):
            cause = "expected a PEM certificate chain, and its own key without a password"
        raise InputError(f"cannot use {files} for TLS: {cause}") from None
    return context


class TlsLink(Link):
    """With a `hostname` it is the client's end."""

    def __init__(
        self,
        socket_fd: int,
        context: ssl.SSLContext,
        hostname: str | None = None,
        throttle: Throttle | None = None,
        most_backlog: int = MAX_BACKLOG_BYTES,
    ) -> None:
        super().__init__(socket_fd, socket_fd, throttle, most_backlog)
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, hostname is None, hostname)
        self._early: bytes | None = b""
        """What was sent during the handshake; None once that is over."""
        self._closing = False
        with suppress(ssl.SSLWantReadError):
            self._tls.do_handshake()
        self._flush()

    def send(self, data: bytes) -> None:
        if self._early is not None:
            self._early += data
        elif data:
            with suppress(ssl.SSLError):
                self._tls.write(data)
            self._flush()

    def close(self) -> None:
        self._closing = True
        if self._early is not None:
            # A client that is turned away at once still has to be told why.
            self._reading.deadline = min(self._reading.deadline, trio.current_time() + FLUSH_S)
            return
        with suppress(ssl.SSLError):
            self._tls.unwrap()
        self._flush()
        super().close()

    def _receive(self) -> bytes:
        if not (records := super()._receive()):
            return b""
        self._incoming.write(records)
        plain = b""
        try:
            self._finish_handshake()
            while not self._closing and (piece := self._tls.read()):
                plain += piece
        except ssl.SSLWantReadError:
            if not plain:
                raise BlockingIOError from None
        finally:
            self._flush()
        return plain

    def _finish_handshake(self) -> None:
        if self._early is not None:
            self._tls.do_handshake()
            early, self._early = self._early, None
            self.send(early)
            if self._closing:
                self.close()

    def _flush(self) -> None:
        if records := self._outgoing.read():
            super().send(records)
