"""Showing a long job's progress on standard error."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

LOG_INTERVAL_S = 10.0


@contextmanager
def progress_bar(unit: str, total: int, *, logs: bool = False) -> Iterator[Callable[[], None]]:
    """Yield the function that counts one more step.

    The bar is shown only in a terminal. Elsewhere, `logs` asks for a line now and then instead.
    """
    if logs and not sys.stderr.isatty():
        yield _ProgressLog(unit, total).advance
        return
    columns = (BarColumn(), MofNCompleteColumn(), unit, TimeElapsedColumn())
    with Progress(
        *columns,
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    ) as progress:
        task = progress.add_task(unit, total=total)
        yield lambda: progress.advance(task)


class _ProgressLog:
    def __init__(self, unit: str, total: int) -> None:
        self._unit = unit
        self._total = total
        self._count = 0
        self._logged_at = time.monotonic()

    def advance(self) -> None:
        self._count += 1
        if (now := time.monotonic()) - self._logged_at >= LOG_INTERVAL_S:
            self._logged_at = now
            print(f"{self._count:,} of {self._total:,} {self._unit}", file=sys.stderr, flush=True)
