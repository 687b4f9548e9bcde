"""A fitter process, and its messages. It fits each table that the query process asks for."""

import os
import sys
import time
from contextlib import closing
from pathlib import Path

import msgspec

from oxo_protocol.fields import Message
from oxo_server.errors import JobError, StorageError
from oxo_server.launch.helper import exit_with_parent
from oxo_server.ratings.leaderboard import Entry, FitSummary, fit_ladder
from oxo_server.storage.database import Database
from oxo_server.storage.results import ladder_games

_NICENESS = 5  # This adds to that of the query process, whose questions get the CPU first.
_PROGRESS_S = 0.25
_ENTRIES_PER_MESSAGE = 500  # The query process answers questions between two messages.


class Fit(Message, frozen=True):
    """Asks for a fit of a table, unless it still has `known_games` games."""

    game: str
    conditions: str
    known_games: int | None


class Progress(Message, frozen=True):
    """The fit is advancing. At its end, these messages bring its entries."""

    entries: list[Entry]


class Fitted(Message, frozen=True):
    """The end of a fit. It has no summary if the table had not changed."""

    summary: FitSummary | None
    cpu_s: float


class Failed(Message, frozen=True):
    """The table cannot be fitted. The cause names no path, since clients are told it."""

    cause: str


FitterMessage = Progress | Fitted | Failed

decode_fitter_message = msgspec.json.Decoder(FitterMessage).decode


def _send(message: FitterMessage) -> None:
    line = memoryview(msgspec.json.encode(message) + b"\n")
    try:
        while line:
            line = line[os.write(1, line) :]
    except BrokenPipeError:
        sys.exit()  # The query process has gone, and its own parent reports why.


def _fit(path: Path, request: Fit) -> Fitted:
    started, reported_at = time.process_time(), time.monotonic()

    def on_progress() -> None:
        nonlocal reported_at
        if time.monotonic() > reported_at + _PROGRESS_S:
            reported_at = time.monotonic()
            _send(Progress([]))

    table = (request.game, request.conditions)
    with closing(Database(path, read_only=True)) as database:
        if request.known_games == ladder_games(database, *table):
            return Fitted(None, time.process_time() - started)
        leaderboard = fit_ladder(database, *table, on_progress=on_progress)
    for start in range(0, len(leaderboard.entries), _ENTRIES_PER_MESSAGE):
        _send(Progress(list(leaderboard.entries[start : start + _ENTRIES_PER_MESSAGE])))
    return Fitted(leaderboard.summary, time.process_time() - started)


def main(path: Path) -> None:
    exit_with_parent()
    os.nice(_NICENESS)
    for line in sys.stdin.buffer:
        try:
            _send(_fit(path, msgspec.json.decode(line, type=Fit)))
        except JobError as error:
            _send(Failed(error.cause if isinstance(error, StorageError) else str(error)))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
