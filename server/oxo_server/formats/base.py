"""What every format offers."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import msgspec

from oxo_server.model.event import Event
from oxo_server.model.job import Job
from oxo_server.model.tally import Tally
from oxo_server.storage.database import Result

Pairing = tuple[int, int]
"""Two players. The first has the first seat in the first game."""


class Stage(msgspec.Struct, frozen=True):
    """Games that may all be played at once."""

    title: str
    pairings: list[Pairing]
    games: int
    """For each pairing."""


class Format(ABC):
    def __init__(self, event: Event, tally: Tally) -> None:
        self.event = event
        self.tally = tally
        self.players = range(len(event.entrants))

    @abstractmethod
    def stages(self) -> Iterator[Stage]:
        """The next is asked for only when every result of the last is in the tally."""

    @abstractmethod
    def expected_games(self) -> int:
        """In all. It grows if tie-breaks are needed."""

    @abstractmethod
    def merit(self, player: int) -> tuple[float, ...]:
        """Higher ranks first."""

    def add(self, job: Job, result: Result) -> None:  # noqa: B027 - most need only the tally
        """Take note of a result."""

    def points(self, player: int) -> float:
        return self.tally.totals[player].points

    def remark(self, player: int) -> str:
        """What else explains the player's rank."""
        return ""

    def ranking(self) -> list[int]:
        return sorted(self.players, key=self.merit, reverse=True)
