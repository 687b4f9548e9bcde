"""Each ladder's standings, refitted in the background as games come in."""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

from oxo_server.ladder.board import Board
from oxo_server.storage.database import Database
from oxo_server.storage.results import ladder_games, meetings

_FRESH_WITHIN_S = 0.05  # Past this, the last standings are better than a longer wait.
_REST = 4  # After a slow fit, so many times as long.


class Boards:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._fitter = ThreadPoolExecutor(1)
        self._latest: dict[str, Board] = {}
        self._coming: dict[str, Future[None]] = {}
        self._rest_until: dict[str, float] = {}
        """For the games whose last fit was slow."""

    def of(self, game: str) -> Board:
        coming, rest_until = self._coming.get(game), self._rest_until.get(game, 0)
        if (coming is None or coming.done()) and time.monotonic() > rest_until:
            coming = self._coming[game] = self._fitter.submit(self._refit, game)
        if coming and game not in self._latest:
            coming.result()
        elif coming and not rest_until:
            wait([coming], _FRESH_WITHIN_S)
        return self._latest[game]

    def _refit(self, game: str) -> None:
        with closing(Database(self._path)) as database:
            board = self._latest.get(game)
            if board and board.games == ladder_games(database, game):
                return
            started = time.thread_time()
            self._latest[game] = Board(meetings(database, game, ladder_only=True))
        if (spent_s := time.thread_time() - started) > _FRESH_WITHIN_S:
            self._rest_until[game] = time.monotonic() + _REST * spent_s
