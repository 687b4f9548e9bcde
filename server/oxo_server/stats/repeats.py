"""How much repeated games are worth as evidence.

A repeat is a game with the players, seats, moves and rolls of an earlier one. It shows again who
wins that line, and nothing new about strength. Bots that vary also repeat some games by chance, and
dropping those would bias the score. So every game counts in the score, but the evidence counts as
only as many games as are not repeats.
"""

from typing import NamedTuple

_MAX_REPEATED_SHARE = 1 / 3


class Evidence(NamedTuple):
    """A number of games, and how many of them are repeats."""

    games: int = 0
    repeats: int = 0

    @property
    def distinct(self) -> int:
        return self.games - self.repeats

    @property
    def weight(self) -> float:
        """What one of these games is worth, where a distinct game is worth 1."""
        return self.distinct / self.games if self.games else 1.0

    @property
    def is_repetitive(self) -> bool:
        """Whether so many are repeats that a few lines of play decide the score."""
        return self.repeats > _MAX_REPEATED_SHARE * self.games

    def __str__(self) -> str:
        return f"{self.repeats:,} of {self.games:,} games are repeats"
