"""The interface that every tournament format implements."""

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
    """Games that may all be played at once, such as one round of a Swiss."""

    title: str
    pairings: list[Pairing]
    games: int
    """How many games each pairing plays."""


class Format(ABC):
    """Decides who plays whom, and ranks the players. A player is an index into the entrants."""

    def __init__(self, event: Event, tally: Tally) -> None:
        self.event = event
        self.tally = tally
        self.players = range(len(event.entrants))

    @abstractmethod
    def stages(self) -> Iterator[Stage]:
        """Yield the stages. The caller tallies every result of one before it asks for the next."""

    @abstractmethod
    def expected_games(self) -> int:
        """Return the event's total of games. It grows if tie-breaks are needed."""

    @abstractmethod
    def ranking_key(self, player: int) -> tuple[float, ...]:
        """Return the player's score, and then its tie-breaks. A higher key ranks first."""

    def add(self, job: Job, result: Result) -> None:  # noqa: B027 - it is optional
        """Take note of a result, for a format that needs more than the tally keeps."""

    def number(self, player: int) -> int:
        """Return the number that decides the player's seats. A contest keeps it from run to run."""
        number = self.event.entrants[player].number
        return player if number is None else number

    def points(self, player: int) -> float:
        return self.tally.totals[player].points

    def remark(self, player: int) -> str:
        """Return a note for the table that explains the player's rank, such as its tie-break."""
        return ""

    def ranking(self) -> list[int]:
        return sorted(self.players, key=self.ranking_key, reverse=True)
