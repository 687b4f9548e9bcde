"""A bot's use of time for its private page, from games that are checked as they are measured."""

from collections.abc import Iterator

from oxo_engine import GameRecord
from oxo_server.model import time_use
from oxo_server.model.time_use import TimedMove, TimeUse

__all__ = ["TimeUse", "TimedMove", "timed_moves"]


def timed_moves(record: GameRecord) -> Iterator[TimedMove]:
    """Replay the game, so that a damaged one raises a ValueError and is never published."""
    return time_use.timed_moves(record, time_use.replayed_seats(record))
