"""A blocking connection to the referee, over standard I/O or TCP."""

import os
import select
import sys
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

from oxo_protocol import (
    ClientMessage,
    LineSplitter,
    ProtocolError,
    Quit,
    ServerMessage,
    decode_server_message,
    encode,
)

if TYPE_CHECKING:
    from socket import socket

_READ_BYTES = 64 * 1024


class Wire:
    """The end of the stream reads as a `quit` message."""

    def __init__(
        self, fileno: int, read: Callable[[int], bytes], write: Callable[[bytes], object]
    ) -> None:
        self._fileno = fileno
        self._read = read
        self._write = write
        self._splitter = LineSplitter()
        self.unread: deque[ServerMessage] = deque()

    @classmethod
    def over_stdio(cls) -> "Wire":
        # From here on the author's print() goes to stderr, where it cannot garble a message.
        sys.stdout.flush()
        output = os.dup(1)
        os.dup2(2, 1)
        sys.stdout = sys.stderr

        def write(data: bytes) -> None:
            while data:
                data = data[os.write(output, data) :]

        return cls(0, lambda size: os.read(0, size), write)

    @classmethod
    def over_tcp(cls, connection: "socket") -> "Wire":
        return cls(connection.fileno(), connection.recv, connection.sendall)

    def send(self, message: ClientMessage) -> None:
        try:
            self._write(encode(message))
        except OSError:
            self.unread.append(Quit("the connection was lost"))

    def receive(self) -> ServerMessage:
        while not self.unread:
            self._fill()
        return self.unread.popleft()

    def poll(self) -> None:
        """Add to `unread` whatever has arrived, without waiting."""
        if select.select([self._fileno], [], [], 0)[0]:
            self._fill()

    def _fill(self) -> None:
        try:
            data = self._read(_READ_BYTES)
        except OSError:
            data = b""
        for line in self._splitter.feed(data) if data else self._splitter.finish():
            try:
                if (message := decode_server_message(line)) is not None:
                    self.unread.append(message)
            except ProtocolError as error:
                print(f"ignored a line: {error}", file=sys.stderr)
        if not data:
            self.unread.append(Quit("the connection was lost"))
