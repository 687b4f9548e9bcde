"""How long a line has been waiting for us, so that a busy server does not run a player's clock."""

import socket
import struct
import sys

_LAST_DATA_RECEIVED = struct.Struct("52xI")  # In Linux's tcp_info, in ms.
_TICK_MS = 10  # The kernel counts in ticks of up to this.


def waited_ms(socket_fd: int) -> int:
    """At least this long has passed since the connection's last data came; 0 if unknown."""
    if sys.platform != "linux":
        return 0
    connection = socket.socket(socket.AF_INET, socket.SOCK_STREAM, 0, socket_fd)
    try:
        facts = connection.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _LAST_DATA_RECEIVED.size)
        return max(int(_LAST_DATA_RECEIVED.unpack(facts)[0]) - _TICK_MS, 0)
    except (OSError, struct.error):
        return 0
    finally:
        connection.detach()
