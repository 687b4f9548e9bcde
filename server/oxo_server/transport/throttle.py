"""Slowing down a client that floods, and nobody else."""

from collections.abc import Callable
from time import monotonic

BURST_S = 4  # So many seconds' lines may come at once.
BYTES_A_LINE = 1024  # Long lines count as several, so that endless ones are slowed too.
_SHORTEST_PAUSE_S = 0.005  # To wake for each line would cost more than the line.
_LINES_FOR_AN_ANSWER = 16
_LINES_FOR_A_DEAR_REQUEST = 16


class Throttle:
    """A token bucket. Answering what the server asks is free, however fast the game goes."""

    def __init__(self, lines_a_second: int, warn: Callable[[], None]) -> None:
        self._rate = lines_a_second
        self._burst = self._allowance = float(BURST_S * lines_a_second)
        self._warn = warn
        self._updated = monotonic()
        self._warned = False

    def expect_answer(self) -> None:
        self._allowance += _LINES_FOR_AN_ANSWER

    def note_dear_request(self) -> None:
        self._allowance -= _LINES_FOR_A_DEAR_REQUEST

    def note_read(self, lines: int, data: bytes) -> None:
        """Blank lines, and each read of a line that comes in drips, cost time as well."""
        self._refill()
        self._allowance -= max(data.count(b"\n"), lines, 1) - lines + len(data) // BYTES_A_LINE

    def note_line(self) -> None:
        self._allowance -= 1

    def pause_s(self) -> float:
        """How long to wait before the next line."""
        if self._allowance < 0:
            self._refill()
        if self._allowance >= 0:
            return 0.0
        if not self._warned:
            self._warned = True
            self._warn()
        return max(-self._allowance / self._rate, _SHORTEST_PAUSE_S)

    def _refill(self) -> None:
        now = monotonic()
        self._allowance += (now - self._updated) * self._rate
        self._updated = now
        if self._allowance >= self._burst:
            self._allowance, self._warned = self._burst, False
