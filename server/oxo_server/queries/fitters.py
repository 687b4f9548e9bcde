"""Running the fitter processes, so that a large table's fit never delays a small one's.

Small tables take turns in one process, which stays. Each fit of a large table has a process of its
own, whose memory goes back to the system when it ends.
"""

from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import NamedTuple

import trio

from oxo_server.queries.child import Child, open_child
from oxo_server.queries.fitter import (
    Failed,
    Fit,
    Fitted,
    FitterMessage,
    Progress,
    decode_fitter_message,
)
from oxo_server.ratings.leaderboard import Entry, Ranking

_FITTER = "oxo_server.queries.fitter"
# These limit the memory in use. Nobody waits for a large refit, so those go one at a time.
_MAX_LARGE_FIRST_FITS, _MAX_LARGE_REFITS = 3, 1
# A fitter may use this much CPU time without progress. Reading the results is its longest step.
_MAX_CPU_S, _MAX_CPU_S_PER_GAME = 5.0, 2e-5


class FitResult(NamedTuple):
    """A fit's ranking, which is None if the table had not changed, and its cost."""

    ranking: Ranking | None
    cpu_s: float


class Fitters:
    """Fits tables in other processes, which run in the nursery."""

    def __init__(self, path: Path, nursery: trio.Nursery) -> None:
        self._path, self._nursery = str(path), nursery
        self._small_turn = trio.Lock()
        self._resident: tuple[Child[FitterMessage], trio.Event] | None = None
        """The process for small tables, and the event that ends it."""
        self._first_fits = trio.Semaphore(_MAX_LARGE_FIRST_FITS)
        self._refits = trio.Semaphore(_MAX_LARGE_REFITS)

    async def fit(self, request: Fit, *, is_small: bool, stored_games: int) -> FitResult | str:
        """Return the result, or the cause of the failure. A fitter that fails is killed."""
        max_cpu_s = _MAX_CPU_S + _MAX_CPU_S_PER_GAME * stored_games
        try:
            if is_small:
                async with self._small_turn:
                    return await self._fit_small(request, max_cpu_s)
            slots = self._first_fits if request.known_games is None else self._refits
            async with slots, self._open() as child:
                return await _fit_in(child, request, max_cpu_s)
        except OSError as error:
            return f"the fitter could not be started: {error.strerror}"

    async def _fit_small(self, request: Fit, max_cpu_s: float) -> FitResult | str:
        child, end = self._resident = self._resident or await self._nursery.start(self._keep_one)
        result = await _fit_in(child, request, max_cpu_s)
        if isinstance(result, str):
            self._resident = None
            end.set()
        return result

    async def _keep_one(
        self, task_status: trio.TaskStatus[tuple[Child[FitterMessage], trio.Event]]
    ) -> None:
        async with self._open() as child:
            task_status.started((child, end := trio.Event()))
            await end.wait()

    def _open(self) -> AbstractAsyncContextManager[Child[FitterMessage]]:
        return open_child(_FITTER, self._path, decode_fitter_message)


async def _fit_in(child: Child[FitterMessage], request: Fit, max_cpu_s: float) -> FitResult | str:
    entries: list[Entry] = []
    endings: list[Fitted | Failed] = []

    def on_message(message: FitterMessage) -> bool:
        if isinstance(message, Progress):
            entries.extend(message.entries)
        else:
            endings.append(message)
        return True

    child.send(request)
    if cause := await child.listen(on_message, max_cpu_s, until=lambda: bool(endings)):
        return f"the fitter {cause}"
    (ending,) = endings
    if isinstance(ending, Failed):
        return ending.cause
    return FitResult(Ranking(ending.summary, entries) if ending.summary else None, ending.cpu_s)
