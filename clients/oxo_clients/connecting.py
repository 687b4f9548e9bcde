"""Connecting to a server: its address, TLS, and the file that holds a client's token."""

import re
import socket
import ssl
from os import PathLike

from oxo_clients.bot_session import ConnectionLostError, SessionError
from oxo_engine import InputError
from oxo_engine.textfile import read_lines
from oxo_protocol.address import format_address, parse_address
from oxo_protocol.text import printable

CONNECT_TIMEOUT_S = 10
# With these we notice within a minute that a server has vanished, even if we have unsent data.
# macOS calls the idle time TCP_KEEPALIVE. It lacks the last option, which is for unsent data.
_KEEPALIVE_OPTIONS = {
    "TCP_KEEPIDLE": 20,
    "TCP_KEEPALIVE": 20,
    "TCP_KEEPINTVL": 5,
    "TCP_KEEPCNT": 4,
    "TCP_USER_TIMEOUT": 45_000,
}
_TOKEN = re.compile(r"[\w-]{1,256}", re.ASCII)


class Connector:
    """Opens connections to one server, and puts the ways that this can fail into words.

    A bad address or CA file raises an InputError at once. A failure to connect is a SessionError.
    """

    def __init__(
        self, address: str, *, tls: bool = False, ca_file: str | PathLike[str] | None = None
    ) -> None:
        try:
            self.host, self.port = parse_address(address)
        except ValueError as error:
            raise InputError(str(error)) from None
        try:
            self.tls = ssl.create_default_context(cafile=ca_file) if tls or ca_file else None
        except OSError as error:
            cause = "not a PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
            raise InputError(f"cannot read {ca_file}: {cause}") from None

    def connect(self) -> socket.socket:
        """Return a blocking connection, with TLS if that was asked for."""
        connection = self.connect_tcp()
        try:
            if self.tls:
                connection = self.tls.wrap_socket(connection, server_hostname=self.host)
        except OSError as error:
            raise self.connect_error(error) from None
        connection.settimeout(None)
        return connection

    def connect_tcp(self) -> socket.socket:
        """Return a connection without TLS, for a caller that does the handshake itself."""
        try:
            connection = socket.create_connection((self.host, self.port), CONNECT_TIMEOUT_S)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for option, value in ({"TCP_NODELAY": 1} | _KEEPALIVE_OPTIONS).items():
                if hasattr(socket, option):
                    connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
        except (OSError, UnicodeError) as error:
            raise self.connect_error(error) from None
        return connection

    def connect_error(self, error: Exception) -> SessionError:
        """Return the error to raise, which is a ConnectionLostError if a retry may help."""
        failure = f"cannot connect to {format_address(self.host, self.port)}"
        if isinstance(error, ssl.SSLCertVerificationError):
            advice = "if it is the server's own, give it with --ca-file"
            cause = printable(error.verify_message).rstrip(".")
            return SessionError(f"{failure}: its certificate is not trusted ({cause}); {advice}")
        if isinstance(error, ssl.SSLError) and error.reason == "WRONG_VERSION_NUMBER":
            return SessionError(f"{failure}: it does not speak TLS")
        fallback = "no answer" if isinstance(error, TimeoutError) else str(error)
        cause = getattr(error, "strerror", None) or fallback
        return ConnectionLostError(f"{failure}: {printable(cause)}")

    def no_greeting_error(self) -> SessionError:
        """Return the error for a server that sent no `oxi`. It may be waiting for TLS."""
        advice = "" if self.tls else "; if it speaks TLS, add --tls"
        return ConnectionLostError(
            f"{format_address(self.host, self.port)} does not answer{advice}"
        )


def read_token(path: str | PathLike[str]) -> str:
    """Return the one token in a file, which may also hold comments, or raise an InputError."""
    words = []
    for _, line in read_lines(path, max_line=1024):
        words += line.partition("#")[0].split()
        if len(words) > 1:
            break
    # The error never shows the file's text, which may be a real token with a typo in it.
    if len(words) != 1 or not _TOKEN.fullmatch(token := words[0].strip("\"'")):
        raise InputError(f"{path} must hold one token, as `oxo token` prints it")
    return token
