"""How a server starts its web process, and how that brings it browsers.

For each browser's connection the web process makes a pair of sockets, and passes the server one
end with the browser's address. So the server's limits hold for each browser as for any client.
"""

import msgspec

ADDRESS_BYTES = 64  # Each address is padded to this, so that a read takes exactly one.


class WebSettings(msgspec.Struct, frozen=True, kw_only=True):
    listener_fd: int
    handover_fd: int
    oxi_port: int
    public: bool
    tls_cert: str | None
    tls_key: str | None
    connections: int
    connections_per_address: int
    trusted: tuple[str, ...]
