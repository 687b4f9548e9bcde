"""The web process's end of the handover that `oxo_protocol.handover` describes."""

import asyncio
import errno
import socket
from collections import deque
from contextlib import ExitStack

from oxo_protocol.handover import ADDRESS_BYTES

MAX_UNRECEIVED = 256
# These mean that the server has yet to read what we sent before. macOS uses the last two.
_FULL = (errno.EAGAIN, errno.ENOBUFS, errno.EMSGSIZE)


class HandoverSender:
    """Passes sockets to the server without waiting, and holds each until the server has it."""

    def __init__(self, channel: socket.socket) -> None:
        channel.setblocking(False)
        self._channel = channel
        self._unreceived: deque[socket.socket] = deque()
        self._unsent = b""
        """The rest of an address that the channel took only in part."""
        self._loop = asyncio.get_running_loop()
        self._loop.add_reader(channel, self._read_receipts)

    def connect(self, address: str) -> socket.socket:
        """Return a connection to the server that counts as coming from `address`.

        A BlockingIOError means that the server is busy, and a ConnectionError that it is stopping.
        """
        if self._unsent or len(self._unreceived) >= MAX_UNRECEIVED:
            raise BlockingIOError
        label = address.encode(errors="replace")[:ADDRESS_BYTES].ljust(ADDRESS_BYTES)
        with ExitStack() as on_failure:
            ours, theirs = map(on_failure.enter_context, socket.socketpair())
            try:
                sent = socket.send_fds(self._channel, [label], [theirs.fileno()])
            except OSError as error:
                if error.errno in _FULL:
                    raise BlockingIOError from error
                raise
            on_failure.pop_all()
        self._unreceived.append(theirs)
        self._unsent = label[sent:]
        if self._unsent:
            self._loop.add_writer(self._channel, self._send_rest)
        return ours

    def _send_rest(self) -> None:
        try:
            self._unsent = self._unsent[self._channel.send(self._unsent) :]
        except OSError as error:
            if error.errno not in _FULL:
                self._unsent = b""  # The server has gone, which `_read_receipts` sees too.
        if not self._unsent:
            self._loop.remove_writer(self._channel)

    def _read_receipts(self) -> None:
        try:
            count = len(self._channel.recv(MAX_UNRECEIVED))
        except BlockingIOError:
            return
        except ConnectionError:
            count = 0
        if not count:
            # The server has gone. Closing what it never took ends those browsers' connections.
            self._loop.remove_reader(self._channel)
            count = len(self._unreceived)
        for _ in range(count):
            self._unreceived.popleft().close()
