"""Keeping recurring work, whose cost grows with the data, to a fixed share of the time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter


class DutyCycle:
    """Times some work, and says how long to rest before doing it again.

    With a `rest_factor` of 9, the work takes at most a tenth of the time. `timer` measures the
    work, and may count CPU time. The caller does the resting, on whichever clock it uses.
    """

    def __init__(
        self,
        rest_factor: float,
        *,
        min_rest_s: float = 0.0,
        timer: Callable[[], float] = perf_counter,
    ) -> None:
        self._rest_factor = rest_factor
        self._min_rest_s = min_rest_s
        self._timer = timer
        self._worked_s = 0.0

    @contextmanager
    def working(self) -> Iterator[None]:
        """Count the block as work. Several blocks add up until the next `take_rest_s`."""
        began = self._timer()
        try:
            yield
        finally:
            self._worked_s += self._timer() - began

    def take_rest_s(self) -> float:
        """Return the seconds to rest for the work since the last call."""
        worked_s, self._worked_s = self._worked_s, 0.0
        return max(self._rest_factor * worked_s, self._min_rest_s)
