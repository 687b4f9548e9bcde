"""A link under TLS.

Sending on trio's SSLStream can wait, which a link must not. So we encrypt in memory, and hand the
TLS records to a plain link.
"""

import ssl
from contextlib import suppress
from pathlib import Path

import trio

from oxo_engine import InputError
from oxo_server.transport.link import FLUSH_S, MAX_BACKLOG_BYTES, FdLink


def server_context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    """Load a certificate chain and its key, or raise an InputError."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.options |= ssl.OP_NO_RENEGOTIATION
    # A session ticket would wake a client that polls its socket, with nothing there for it to read.
    context.num_tickets = 0
    try:
        context.load_cert_chain(certificate, key, password=lambda: "")
    except OSError as error:
        files = f"{certificate} and {key}" if key else str(certificate)
        cause = error.strerror
        if isinstance(error, ssl.SSLError):
            cause = "expected a PEM certificate chain, and its own key without a password"
            cause += f" ({error.reason})" if error.reason else ""
        raise InputError(f"cannot use {files} for TLS: {cause}") from None
    return context


class TlsLink(FdLink):
    """An encrypted link over a socket. With a `hostname` it is the client's end."""

    def __init__(
        self,
        socket_fd: int,
        context: ssl.SSLContext,
        hostname: str | None = None,
        max_backlog: int = MAX_BACKLOG_BYTES,
    ) -> None:
        super().__init__(socket_fd, socket_fd, max_backlog)
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, hostname is None, hostname)
        self._unsent: bytes | None = b""
        """Holds what is sent during the handshake, and is None once the handshake is over."""
        self._closing = False
        with suppress(ssl.SSLWantReadError):
            self._tls.do_handshake()
        self._flush()

    def send(self, data: bytes) -> None:
        if self._unsent is not None:
            self._unsent += data
        elif data:
            # A write fails only on a session that has ended, which the reading side reports.
            with suppress(ssl.SSLError):
                self._tls.write(data)
            self._flush()

    def close(self) -> None:
        self._closing = True
        if self._unsent is not None:
            # A client that is rejected at once is told why, so its handshake has to finish first.
            self._reading.deadline = min(self._reading.deadline, trio.current_time() + FLUSH_S)
            return
        # This sends our `close_notify`, and raises because we do not wait for the peer's.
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
        if self._unsent is not None:
            self._tls.do_handshake()
            unsent, self._unsent = self._unsent, None
            self.send(unsent)
            if self._closing:
                self.close()

    def _flush(self) -> None:
        if records := self._outgoing.read():
            super().send(records)
