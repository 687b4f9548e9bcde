"""How a client reaches a server: its address, TLS and token."""

import re
import socket
import ssl
from os import PathLike

from oxo_clients.visit import LostError, VisitError
from oxo_engine import InputError
from oxo_engine.textfile import read_lines
from oxo_protocol.address import format_address, parse_address
from oxo_protocol.text import printable

CONNECT_TIMEOUT_S = 10
# So that a server that has vanished is noticed within a minute, even with our lines unsent.
_LIVENESS = {"TCP_KEEPIDLE": 20, "TCP_KEEPINTVL": 5, "TCP_KEEPCNT": 4, "TCP_USER_TIMEOUT": 45_000}
_TOKEN = re.compile(r"[\w-]{1,256}", re.ASCII)


class Line:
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
        """A blocking connection, with TLS if the line has it; or a VisitError."""
        connection = self.connect_bare()
        try:
            if self.tls:
                connection = self.tls.wrap_socket(connection, server_hostname=self.host)
        except OSError as error:
            raise self.explain(error) from None
        connection.settimeout(None)
        return connection

    def connect_bare(self) -> socket.socket:
        """For a caller that speaks the TLS itself."""
        try:
            connection = socket.create_connection((self.host, self.port), CONNECT_TIMEOUT_S)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            for option, value in ({"TCP_NODELAY": 1} | _LIVENESS).items():
                if hasattr(socket, option):
                    connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)
        except (OSError, UnicodeError) as error:
            raise self.explain(error) from None
        return connection

    def explain(self, error: Exception) -> VisitError:
        """A LostError if to try again may help."""
        failure = f"cannot connect to {format_address(self.host, self.port)}"
        if isinstance(error, ssl.SSLCertVerificationError):
            advice = "if it is the server's own, give it with --ca-file"
            cause = printable(error.verify_message).rstrip(".")
            return VisitError(f"{failure}: its certificate is not trusted ({cause}); {advice}")
        if isinstance(error, ssl.SSLError) and error.reason == "WRONG_VERSION_NUMBER":
            return VisitError(f"{failure}: it does not speak TLS")
        return LostError(f"{failure}: {printable(getattr(error, 'strerror', None) or 'no answer')}")

    def silence(self) -> VisitError:
        """For a server that sent no `oxi`, as one that waits for TLS does."""
        advice = "" if self.tls else "; if it speaks TLS, add --tls"
        return LostError(f"{format_address(self.host, self.port)} does not answer{advice}")


def read_token(path: str | PathLike[str]) -> str:
    words = []
    for _, line in read_lines(path, max_line=1024):
        words += line.partition("#")[0].split()
        if len(words) > 1:
            break
    # The file's text is never shown: it may be a token with a slip in it.
    if len(words) != 1 or not _TOKEN.fullmatch(token := words[0].strip("\"'")):
        raise InputError(f"{path} must hold one token, as `oxo token` prints it")
    return token
