"""Lines in and out over a socket, or a pair of pipes.

Sending never waits, and never raises: what the peer has not read yet is kept, up to a limit, and
then the link is cut. So a game can write to anyone, however they behave. Reading calls a function
for each line, with no task or channel between.
"""

import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import trio

from oxo_protocol import LineSplitter
from oxo_server.transport.switchboard import whenever_readable
from oxo_server.transport.throttle import Throttle

MAX_BACKLOG_BYTES = 1 << 20  # About a thousand of the longest `moved` lines.
FLUSH_S = 1.0  # How long a closing link waits for the peer to take the last lines.
_READ_BYTES = 16 * 1024
_LINES_IN_A_ROW = 4  # Then other connections get a turn.

Wait = Callable[[], Awaitable[None]]
OnLine = Callable[[bytes | None], Wait | None]
"""Takes a line, or None for one too long. The next line waits for whatever it returns."""


class Link:
    """Whoever opened the descriptors closes them, after `run` or `stop_writing`."""

    def __init__(
        self,
        read_fd: int,
        write_fd: int,
        throttle: Throttle | None = None,
        most_backlog: int = MAX_BACKLOG_BYTES,
    ) -> None:
        self._most_backlog = most_backlog
        os.set_blocking(read_fd, False)
        os.set_blocking(write_fd, False)
        self._read_fd = read_fd
        self._write_fd = write_fd
        self._throttle = throttle
        self._splitter = LineSplitter()
        self._unheard: list[bytes | None] = []
        """The next line last."""
        self._ended = self._closed = False
        self._backlog = bytearray()
        self._writable = True
        self._reading = trio.CancelScope()
        self._nursery: trio.Nursery | None = None
        self.overflowed = False
        self.failure: OSError | None = None
        self.tap: Callable[[str, bytes], None] | None = None
        """Shown everything, after `<` if we send it or `>` if the peer does."""

    async def run(self, on_line: OnLine) -> None:
        """Pass on each line, until either side closes."""
        self._on_line = on_line
        try:
            async with trio.open_nursery() as self._nursery:
                if self._backlog:
                    self._nursery.start_soon(self._drain)
                with self._reading:
                    await self._read()
                self._nursery.cancel_scope.relative_deadline = FLUSH_S
        finally:
            self._writable = False

    def send(self, data: bytes) -> None:
        if not self._writable:
            return
        if self.tap:
            self.tap("<", data)
        if not self._backlog:
            data = data[self._write(data) :]
            if not (data and self._writable):
                return
            if self._nursery:
                self._nursery.start_soon(self._drain)
        self._backlog += data
        if len(self._backlog) > self._most_backlog:
            self.overflowed = True
            self.stop_writing()
            self.close()

    def close(self) -> None:
        """Stop reading. What was sent still goes out, if the peer takes it soon."""
        self._closed = True
        self._reading.cancel()

    async def _read(self) -> None:
        while self._unheard or not self._ended:
            if self._unheard:
                wait = self._pass_on()
            else:
                wait = await whenever_readable(self._read_fd, self._take_in)
            if wait:
                await wait()

    def _take_in(self) -> Wait | None:
        try:
            data = self._receive()
            self._ended = not data
        except BlockingIOError:
            data = b""
        except OSError as error:
            self.failure, self._ended = error, True
            return trio.lowlevel.checkpoint
        lines = self._splitter.finish() if self._ended else self._splitter.feed(data)
        self._unheard = lines[::-1]
        if self._throttle:
            self._throttle.note_read(len(lines), data)
        return self._pass_on()

    def _pass_on(self) -> Wait | None:
        """Returns None if all is dealt with, and more may be read at once."""
        unheard, throttle = self._unheard, self._throttle
        for _ in range(_LINES_IN_A_ROW):
            if throttle and (pause_s := throttle.pause_s()):
                return partial(trio.sleep, pause_s)
            if not unheard or self._closed:
                break
            line = unheard.pop()
            if throttle:
                throttle.note_line()
            if self.tap:
                self.tap(">", line or b"(a line that is too long)")
            if wait := self._on_line(line):
                return wait
        return trio.lowlevel.checkpoint if unheard or self._ended else None

    def _receive(self) -> bytes:
        return os.read(self._read_fd, _READ_BYTES)

    def _write(self, data: bytes | bytearray) -> int:
        try:
            return os.write(self._write_fd, data)
        except BlockingIOError:
            return 0
        except OSError:
            # Reading goes on: the peer may have said something before it went.
            self.stop_writing()
            self._reading.relative_deadline = FLUSH_S
            return 0

    def stop_writing(self) -> None:
        self._writable = False
        self._backlog.clear()

    async def _drain(self) -> None:
        while self._backlog:
            with suppress(trio.ClosedResourceError):
                await trio.lowlevel.wait_writable(self._write_fd)
            if self._writable:
                del self._backlog[: self._write(self._backlog)]
