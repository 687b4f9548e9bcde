"""A link carries lines to and from one peer: a client's socket, or a bot's pipes.

Sending never waits and never raises. What the peer has not read yet is kept, up to a limit, and
then the link is cut. So a game can write to anyone, however they behave.

Reading calls a function for each line, with no task or channel in between, because those would
cost more than refereeing the move.
"""

import math
import os
import socket
import struct
import sys
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from time import perf_counter

import trio

from oxo_protocol import LineSplitter
from oxo_server.transport.poller import current_poller
from oxo_server.transport.throttle import Throttle

MAX_BACKLOG_BYTES = 1 << 20  # This holds about a thousand of the longest `moved` lines.
FLUSH_S = 1.0  # A closing link waits this long for the peer to take the last lines.
_READ_BYTES = 16 * 1024
_LINES_PER_YIELD = 4  # After this many lines, other connections get to run.

# In Linux's `tcp_info`, this field is the milliseconds since data last arrived.
_LAST_DATA_RECEIVED = struct.Struct("52xI")
_KERNEL_TICK_MS = 10  # The kernel counts that time in ticks of up to this length.
_KERNEL_TICK_S = _KERNEL_TICK_MS / 1000

Wait = Callable[[], Awaitable[None]]
OnLine = Callable[[bytes | None], Wait | None]
"""Takes a line, or None for one that is too long. The next line waits for whatever it returns."""


class Link(ABC):
    """What the rest of the server knows of a connection. Tests supply one that is in memory."""

    __slots__ = ("__weakref__", "failure", "overflowed", "tap", "throttle")

    def __init__(self) -> None:
        self.throttle: Throttle | None = None
        """Limits how fast the peer's lines are read."""
        self.tap: Callable[[str, bytes], None] | None = None
        """Is shown all traffic, with `<` for what we send and `>` for what the peer sends."""
        self.overflowed = False
        """Whether the link was cut because the peer stopped reading."""
        self.failure: OSError | None = None
        """The error that ended reading, if there was one."""

    @abstractmethod
    async def run(self, on_line: OnLine) -> None:
        """Pass on each line, until either side closes."""

    @abstractmethod
    def send(self, data: bytes) -> None:
        """Send or queue the data. It is dropped if the peer has gone."""

    @abstractmethod
    def close(self) -> None:
        """Stop reading. What was sent still goes out, if the peer takes it soon."""

    @abstractmethod
    def stop_writing(self) -> None:
        """Drop what is queued, and all that is sent from now on."""

    def waited_ms(self) -> int:
        """How long the last line had at least lain unread when it was passed on; 0 if unknown."""
        return 0


class FdLink(Link):
    """A link over file descriptors: one socket, or a pair of pipes.

    Whoever opened the descriptors closes them, after `run` returns or after `stop_writing`.
    """

    __slots__ = (
        "_at_eof",
        "_backlog",
        "_closed",
        "_drained",
        "_max_backlog",
        "_nursery",
        "_on_line",
        "_pending_lines",
        "_polled_since",
        "_poller",
        "_read_fd",
        "_reading",
        "_splitter",
        "_writable",
        "_write_fd",
        "admit",
    )

    def __init__(self, read_fd: int, write_fd: int, max_backlog: int = MAX_BACKLOG_BYTES) -> None:
        super().__init__()
        self.admit: Callable[[bytes], bool] | None = None
        """Is shown whatever is read. If it returns False, that is dropped and reading ends."""
        os.set_blocking(read_fd, False)
        os.set_blocking(write_fd, False)
        self._read_fd = read_fd
        self._write_fd = write_fd
        self._max_backlog = max_backlog
        self._splitter = LineSplitter()
        self._pending_lines: list[bytes | None] = []
        """Lines that are read and not yet passed on, with the next one last."""
        self._at_eof = self._closed = False
        self._backlog = bytearray()
        self._writable = True
        self._reading = trio.CancelScope()
        self._nursery: trio.Nursery | None = None
        self._drained = trio.Event()
        self._polled_since = math.inf
        """The `perf_counter` since which the poller has passed on every line as it was read."""

    async def run(self, on_line: OnLine) -> None:
        self._on_line, self._poller = on_line, current_poller()
        async with trio.open_nursery() as nursery:
            self._nursery = nursery
            try:
                if self._backlog:
                    nursery.start_soon(self._drain)
                with self._reading:
                    await self._read()
                with trio.move_on_after(FLUSH_S):
                    while self._backlog:
                        self._drained = trio.Event()
                        await self._drained.wait()
            finally:
                # Writing stops before the nursery closes, since `send` may start a task in it.
                self.stop_writing()
                nursery.cancel_scope.cancel()
                del self._on_line  # Its owner holds the link, so this would be a cycle.

    def send(self, data: bytes) -> None:
        if not self._writable:
            return
        if self.tap:
            self.tap("<", data)
        if not self._backlog:
            written = self._write(data)
            if written == len(data) or not self._writable:
                return
            data = data[written:]
            if self._nursery:
                self._nursery.start_soon(self._drain)
        self._backlog += data
        if len(self._backlog) > self._max_backlog:
            self.overflowed = True
            self.stop_writing()
            self.close()

    def close(self) -> None:
        self._closed = True
        self._reading.cancel()

    def stop_writing(self) -> None:
        self._writable = False
        self._backlog.clear()
        self._drained.set()

    def waited_ms(self) -> int:
        # The system call is costly, and cannot report a line that came within the last tick.
        drained_at = self._poller.drained_at
        if self._polled_since < drained_at and perf_counter() - drained_at < _KERNEL_TICK_S:
            return 0
        if sys.platform != "linux" or self._read_fd != self._write_fd:
            return 0
        wrapper = socket.socket(socket.AF_INET, socket.SOCK_STREAM, 0, self._read_fd)
        try:
            info = wrapper.getsockopt(socket.IPPROTO_TCP, socket.TCP_INFO, _LAST_DATA_RECEIVED.size)
            return max(int(_LAST_DATA_RECEIVED.unpack(info)[0]) - _KERNEL_TICK_MS, 0)
        except (OSError, struct.error):
            return 0  # Only a TCP socket knows when its data arrived.
        finally:
            wrapper.detach()

    async def _read(self) -> None:
        while self._pending_lines or not self._at_eof:
            if self._pending_lines:
                wait = self._dispatch_lines()
            else:
                self._polled_since = perf_counter()
                wait = await self._poller.whenever_readable(self._read_fd, self._on_readable)
                self._polled_since = math.inf
            if wait:
                await wait()

    def _on_readable(self) -> Wait | None:
        try:
            data = self._receive()
            if self.admit and not self.admit(data):
                data = b""
            self._at_eof = not data
        except BlockingIOError:
            data = b""
        except OSError as error:
            # The traceback holds this link, which would make a cycle.
            self.failure, self._at_eof = error.with_traceback(None), True
            return trio.lowlevel.checkpoint
        lines = self._splitter.finish() if self._at_eof else self._splitter.feed(data)
        throttle = self.throttle
        # Nearly every read is one answer, which needs none of the bookkeeping below.
        is_plain = len(lines) == 1 and not (self._at_eof or self._closed or self.tap)
        if is_plain and (throttle is None or throttle.take_answer(data)):
            return self._on_line(lines[0])
        self._pending_lines = lines[::-1]
        if throttle:
            throttle.charge_read(len(lines), data)
        return self._dispatch_lines()

    def _dispatch_lines(self) -> Wait | None:
        """Pass on a few lines. Return None if none is left, and more may be read at once."""
        pending, throttle = self._pending_lines, self.throttle
        for _ in range(_LINES_PER_YIELD):
            if throttle and (pause_s := throttle.pause_s()):
                return partial(trio.sleep, pause_s)
            if not pending or self._closed:
                break
            line = pending.pop()
            if throttle:
                throttle.charge_line()
            if self.tap:
                self.tap(">", line or b"(a line that is too long)")
            if wait := self._on_line(line):
                return wait
        return trio.lowlevel.checkpoint if pending or self._at_eof else None

    def _receive(self) -> bytes:
        return os.read(self._read_fd, _READ_BYTES)

    def _write(self, data: bytes | bytearray) -> int:
        try:
            return os.write(self._write_fd, data)
        except BlockingIOError:
            return 0
        except OSError:
            # The peer has gone. We read on for a moment, since it may have said something first.
            self.stop_writing()
            self._reading.relative_deadline = FLUSH_S
            return 0

    async def _drain(self) -> None:
        while self._backlog:
            # The descriptor is closed only after `stop_writing`, which ends this loop.
            with suppress(trio.ClosedResourceError):
                await trio.lowlevel.wait_writable(self._write_fd)
            if self._writable:
                del self._backlog[: self._write(self._backlog)]
        self._drained.set()
