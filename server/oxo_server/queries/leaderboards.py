"""Each ladder's leaderboard, refitted in a background thread as games come in."""

import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

from oxo_server.duty_cycle import DutyCycle
from oxo_server.ratings.leaderboard import Leaderboard
from oxo_server.storage.database import Database
from oxo_server.storage.results import ladder_games, meetings

# A fit that takes longer than this is slow. Nobody waits for it, and the last one is shown instead.
_SLOW_FIT_S = 0.05
_REST_FACTOR = 4  # After a slow fit, we wait this many times its duration before the next.

_Table = tuple[str, str]
"""A game, and the conditions that it was played under."""


class LeaderboardCache:
    """Gives an up-to-date leaderboard until a table's first slow fit, and then a recent one."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._fitter = ThreadPoolExecutor(1)
        self._latest: dict[_Table, Leaderboard] = {}
        self._fits: dict[_Table, Future[None]] = {}
        self._rest_until: dict[_Table, float] = {}
        """When the next fit may start, for each table that has had a slow one."""

    def get(self, game: str, conditions: str) -> Leaderboard:
        table = (game, conditions)
        fit, rest_until = self._fits.get(table), self._rest_until.get(table, 0)
        if (fit is None or fit.done()) and time.monotonic() > rest_until:
            if fit and table in self._latest and (error := fit.exception()):
                print(f"the {game} ratings could not be refitted: {error!r}", file=sys.stderr)
            fit = self._fits[table] = self._fitter.submit(self._refit, table)
        if fit and table not in self._latest:
            fit.result()
        elif fit and not rest_until:
            wait([fit], _SLOW_FIT_S)
        return self._latest[table]

    def _refit(self, table: _Table) -> None:
        duty = DutyCycle(_REST_FACTOR, timer=time.thread_time)
        with closing(Database(self._path)) as database:
            latest = self._latest.get(table)
            if latest and latest.games == ladder_games(database, *table):
                return
            with duty.working():
                self._latest[table] = Leaderboard(meetings(database, *table, ladder_only=True))
        if (rest_s := duty.take_rest_s()) > _REST_FACTOR * _SLOW_FIT_S:
            self._rest_until[table] = time.monotonic() + rest_s
