"""Each ladder's latest ratings, refitted in the background as games come in.

Nothing here blocks. A question that should wait for a fit is told so by an exception, and is asked
again after the table's `TableReady`.
"""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

import trio

from oxo_server.errors import StorageError
from oxo_server.queries.fitter import Fit
from oxo_server.queries.fitters import FitResult, Fitters
from oxo_server.queries.messages import FitFailed, Table, TableReady
from oxo_server.ratings.leaderboard import FitSummary, Ranking
from oxo_server.stats.ratings import DENSE_PLAYERS
from oxo_server.storage import results
from oxo_server.storage.database import Database
from oxo_server.storage.league import revision_of

MAX_TABLES, MAX_PLAYERS = 256, 100_000  # Past either, the tables least recently used are dropped.
_SMALL_MEETINGS = 10_000
# A refit that costs more than this is slow. Nobody waits for it, and the last fit is shown instead.
_SLOW_FIT_S = 0.05
_QUICK_FIT_WAIT_S = 0.25  # Questions about a table wait this long at most for its quick refit.
_REST_FACTOR = 4  # After a slow fit, we wait this many times its cost before the next.
_MIN_LARGE_REST_S = 1.0  # Each fit of a large table also costs the start of a process.
_MIN_RETRY_S, _MAX_RETRY_S = 2.0, 300.0  # The rest after a failure doubles each time.
_ATTEMPTS = 2
_EMPTY = Ranking(FitSummary(), [])


class FitPendingError(Exception):
    """The question has to wait for a fit of this table."""

    def __init__(self, table: Table) -> None:
        super().__init__(table)
        self.table = table


@dataclass(slots=True)
class _State:
    """What we have of one table."""

    ranking: Ranking | None = None
    latest_row: int = -1
    """The latest stored game when that fit began."""
    is_fitting: bool = False
    is_awaited: bool = False
    """Whether a `TableReady` is still to be sent."""
    is_slow: bool = False
    rest_until: float = 0.0
    retry_s: float = _MIN_RETRY_S
    failure: str = ""


class LeaderboardCache:
    """Gives a table's up-to-date ratings while its fits are quick, and otherwise recent ones."""

    def __init__(
        self,
        database: Database,
        fitters: Fitters,
        nursery: trio.Nursery,
        notify: Callable[[TableReady | FitFailed], None],
    ) -> None:
        self.accepts_older = False
        """Set this for a question that has already waited, so that it waits for no refit."""
        self._database, self._fitters = database, fitters
        self._nursery, self._notify = nursery, notify
        self._states = OrderedDict[Table, _State]()
        self._revision = 0

    def get(self, game: str, conditions: str) -> Ranking:
        if (revision := revision_of(self._database)) != self._revision:
            # The league has changed, so the fits that we have may hold names that are gone.
            self._revision = revision
            self._states.clear()
        table = (game, conditions)
        state, latest_row = self._states.get(table, _State()), results.latest_row(self._database)
        is_due = not state.is_fitting and trio.current_time() >= state.rest_until
        has_newer = latest_row != state.latest_row and not (state.ranking and self.accepts_older)
        if is_due and has_newer:
            players, met = results.count_ladder_rows(self._database, *table, _SMALL_MEETINGS + 1)
            if not met:
                return _EMPTY
            is_small = players <= DENSE_PLAYERS and met <= _SMALL_MEETINGS
            state.is_fitting = True
            state.is_awaited = state.ranking is None or (is_small and not state.is_slow)
            self._nursery.start_soon(self._refit, table, state, latest_row, is_small)
        self._states[table] = state
        self._states.move_to_end(table)
        if state.is_awaited and not (state.ranking and self.accepts_older):
            raise FitPendingError(table)
        if state.ranking is None:
            raise StorageError(f"the {game} ratings could not be fitted: {state.failure}")
        return state.ranking

    async def _refit(self, table: Table, state: _State, latest_row: int, is_small: bool) -> None:
        request = Fit(*table, state.ranking.games if state.ranking else None)
        async with trio.open_nursery() as nursery:
            if state.ranking and state.is_awaited:
                nursery.start_soon(self._end_wait_soon, table, state)
            for _ in range(_ATTEMPTS):
                result = await self._fitters.fit(
                    request, is_small=is_small, stored_games=latest_row
                )
                if isinstance(result, FitResult):
                    break
                self._notify(FitFailed(table, result))
            nursery.cancel_scope.cancel()
        if isinstance(result, FitResult):
            if result.ranking:
                state.ranking, state.is_slow = result.ranking, result.cpu_s > _SLOW_FIT_S
            state.latest_row, state.retry_s = latest_row, _MIN_RETRY_S
            rest_s = _REST_FACTOR * result.cpu_s if state.is_slow else 0
            rest_s = max(rest_s, 0 if is_small else _MIN_LARGE_REST_S)
        else:
            state.failure, rest_s = result, state.retry_s
            state.retry_s = min(2 * rest_s, _MAX_RETRY_S)
        state.rest_until = trio.current_time() + rest_s
        self._evict()
        state.is_fitting = False
        self._end_wait(table, state)

    async def _end_wait_soon(self, table: Table, state: _State) -> None:
        await trio.sleep(_QUICK_FIT_WAIT_S)
        self._end_wait(table, state)

    def _end_wait(self, table: Table, state: _State) -> None:
        if state.is_awaited:
            state.is_awaited = False
            self._notify(TableReady(table))

    def _evict(self) -> None:
        sizes = {t: len(s.ranking.entries) if s.ranking else 0 for t, s in self._states.items()}
        players = sum(sizes.values())
        for table, size in sizes.items():
            is_full = players > MAX_PLAYERS or len(self._states) > MAX_TABLES
            if is_full and not self._states[table].is_fitting:
                players -= size
                del self._states[table]
