"""Each ladder's standings, refitted in the background as games come in."""

import time
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from pathlib import Path

from oxo_server.ladder.board import Board
from oxo_server.storage.database import Database
from oxo_server.storage.results import ladder_games, meetings

_FRESH_WITHIN_S = 0.1  # Past this, the last standings are better than a longer wait.
_REST = 4  # After a slow fit, so many times as long.


class Boards:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._fitter = ThreadPoolExecutor(1)
        self._latest: dict[str, Board] = {}
        self._coming: dict[str, Future[None]] = {}
        self._rest_until = 0.0

    def of(self, game: str) -> Board:
        coming = self._coming.get(game)
        if game not in self._latest or time.monotonic() > self._rest_until:
            if coming is None or coming.done():
                coming = self._coming[game] = self._fitter.submit(self._refit, game)
            wait([coming], _FRESH_WITHIN_S if game in self._latest else None)
            if coming.done():
                coming.result()
        return self._latest[game]

    def _refit(self, game: str) -> None:
        started = time.monotonic()
        with closing(Database(self._path)) as database:
            board = self._latest.get(game)
            if board is None or board.games != ladder_games(database, game):
                self._latest[game] = Board(meetings(database, game, ladder_only=True))
        if (spent_s := time.monotonic() - started) > _FRESH_WITHIN_S:
            self._rest_until = time.monotonic() + _REST * spent_s
