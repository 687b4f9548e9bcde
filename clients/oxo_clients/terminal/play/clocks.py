"""Both clocks, kept running between the referee's readings."""

import time


class Clocks:
    """A player with no clock is shown the time that they have used."""

    def __init__(self) -> None:
        self.counts_down = (False, False)
        self._ms: list[float] | None = None
        self._running: int | None = None
        self._since = 0.0

    def set(self, running: int | None, left_ms: tuple[int, int] | None = None) -> None:
        left = left_ms or (0, 0)
        self._ms = [ms or 0.0 for ms in self.read()]
        # The referee gives 0 for a seat without a clock.
        self.counts_down = (self.counts_down[0] or left[0] > 0, self.counts_down[1] or left[1] > 0)
        for seat in (0, 1):
            if left_ms and self.counts_down[seat]:
                self._ms[seat] = left_ms[seat]
        self._running, self._since = running, time.monotonic()

    def stop(self) -> None:
        if self._ms:
            self.set(None)

    def read(self) -> tuple[float | None, float | None]:
        """Nothing, until a message has shown whether the game has a clock."""
        if self._ms is None:
            return None, None
        now = list(self._ms)
        if (seat := self._running) is not None:
            spent_ms = (time.monotonic() - self._since) * 1000
            now[seat] = max(now[seat] + (-spent_ms if self.counts_down[seat] else spent_ms), 0)
        return now[0], now[1]
