"""What the server and its web process agree on: the settings, and how browsers are handed over.

For each browser's connection, the web process makes a pair of sockets and passes one end to the
server, with the browser's address. The server's limits therefore apply to each browser as they do
to any other client.

The server answers each address with `RECEIVED`, even if it had no descriptor left for the socket.
The web process keeps its copy of the passed end open until then, because macOS may destroy a socket
that is open nowhere while it is on its way.

The web process also writes a byte to its standard output every `HEARTBEAT_S`, to show that it runs.
"""

import msgspec

ADDRESS_BYTES = 64  # Each address is padded to this, so that no read runs into the next one.
RECEIVED = b"."
HEARTBEAT_S = 0.5


class WebSettings(msgspec.Struct, frozen=True, kw_only=True):
    """The web process's configuration, which the server passes as JSON on its command line."""

    listener_fd: int
    """The web port's listening socket."""
    handover_fd: int
    """The Unix socket over which browsers' connections are passed to the server."""
    oxi_port: int
    public: bool
    tls_cert: str | None
    tls_key: str | None
    connections: int
    connections_per_address: int
    trusted: tuple[str, ...]
    """The networks that are exempt from `connections_per_address`."""
