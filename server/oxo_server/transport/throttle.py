"""Slowing down a client that floods the server, and nobody else."""

from collections.abc import Callable

import trio

BURST_S = 4  # A client may send this many seconds' worth of lines at once.
BYTES_PER_LINE = 1024  # A long line counts as several, so that an endless one is slowed too.
_MIN_PAUSE_S = 0.005  # Waking up for each line would cost more than handling it.
_LINES_PER_ANSWER = 16
LINES_PER_EXPENSIVE_REQUEST = 16


class Throttle:
    """A token bucket, with a token for each line. `warn` is called when a flood begins.

    Whatever the server asks for comes with the tokens to answer it, so a client is never slowed
    for playing fast.
    """

    __slots__ = ("_capacity", "_now", "_rate", "_refilled_at", "_surplus", "_warn", "_warned")

    def __init__(self, lines_per_second: int, warn: Callable[[], None]) -> None:
        self._rate = lines_per_second
        self._capacity = BURST_S * lines_per_second
        self._surplus: float = 0
        """The tokens less the capacity. For a client that only answers, it is a small integer."""
        self._warn: Callable[[], None] | None = warn
        self._now = trio.lowlevel.current_clock().current_time
        self._refilled_at = self._now()
        self._warned = False

    def expect_answer(self) -> None:
        # Answers that were not used up do not accumulate beyond a full bucket.
        if self._surplus < 0:
            self._surplus += _LINES_PER_ANSWER
        else:
            self._surplus = _LINES_PER_ANSWER

    def take_answer(self, data: bytes) -> bool:
        """Charge for a read of one line, if the bucket stays full. That needs no clock."""
        left = self._surplus - data.count(b"\n") - len(data) // BYTES_PER_LINE
        if left < 0:
            return False
        self._surplus = left
        return True

    def charge_expensive_request(self) -> None:
        self._surplus -= LINES_PER_EXPENSIVE_REQUEST

    def charge_read(self, lines: int, data: bytes) -> None:
        """Charge for what `charge_line` misses: blank lines, long ones, and partial reads."""
        self._refill()
        self._surplus -= max(data.count(b"\n"), lines, 1) - lines + len(data) // BYTES_PER_LINE

    def charge_line(self) -> None:
        self._surplus -= 1

    def close(self) -> None:
        """Warn no more. The callback's owner holds the throttle, so keeping it would be a cycle."""
        self._warn = None

    def pause_s(self) -> float:
        """Return how long to wait before reading the next line."""
        if self._surplus < -self._capacity:
            self._refill()
        if (tokens := self._capacity + self._surplus) >= 0:
            return 0.0
        if self._warn and not self._warned:
            self._warned = True
            self._warn()
        return max(-tokens / self._rate, _MIN_PAUSE_S)

    def _refill(self) -> None:
        now = self._now()
        refilled = self._surplus + (now - self._refilled_at) * self._rate
        self._refilled_at = now
        if refilled >= 0:
            self._surplus, self._warned = max(self._surplus, 0), False
        else:
            self._surplus = refilled
