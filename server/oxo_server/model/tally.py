"""The results of an event so far. Its size depends on the players, and not on the games."""

from collections import Counter, defaultdict

import msgspec

from oxo_server.model.job import Job
from oxo_server.referee.seat import FAULT_REASONS
from oxo_server.storage.database import Result


class Score(msgspec.Struct):
    wins: int = 0
    draws: int = 0
    losses: int = 0

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses

    @property
    def points(self) -> float:
        return self.wins + self.draws / 2

    def add(self, half_points: int) -> None:
        self.wins += half_points == 2
        self.draws += half_points == 1
        self.losses += half_points == 0

    def __str__(self) -> str:
        return f"+{self.wins} ={self.draws} -{self.losses}"


class Tally:
    """Players go by their place among the entrants."""

    def __init__(self, players: int) -> None:
        self.played = 0
        self.aborted = 0
        self.totals = [Score() for _ in range(players)]
        self.faults = [Counter[str]() for _ in range(players)]
        self.first_seats = [0] * players
        """How many more times each has had the first seat than the second."""
        self.seatings: dict[tuple[int, int], Score] = defaultdict(Score)
        """The first seat's score, by who sat first and second."""
        self.penta = [0] * 5
        """Pairs in which player 0 scored 0, ½, 1, 1½ and 2 points. For a match."""
        self._half_pairs: dict[int, int] = {}

    def add(self, job: Job, result: Result) -> None:
        first, second = job.players
        self.played += 1
        self.first_seats[first] += 1
        self.first_seats[second] -= 1
        if result.reason == "aborted":
            self.aborted += 1
            return
        half_points = 1 if result.winner is None else 2 - 2 * result.winner
        self.totals[first].add(half_points)
        self.totals[second].add(2 - half_points)
        self.seatings[job.players].add(half_points)
        if result.winner is not None and result.reason in FAULT_REASONS:
            self.faults[job.players[1 - result.winner]][result.reason] += 1
        if len(self.totals) == 2:
            self._add_to_pair(job.pair, half_points if first == 0 else 2 - half_points)

    def between(self, player: int, opponent: int) -> Score:
        home = self.seatings.get((player, opponent), Score())
        away = self.seatings.get((opponent, player), Score())
        return Score(home.wins + away.losses, home.draws + away.draws, home.losses + away.wins)

    def seated_fairly(self, player: int, opponent: int) -> tuple[int, int]:
        """The two, with first whoever has had the first seat less."""
        swap = self.first_seats[opponent] < self.first_seats[player]
        return (opponent, player) if swap else (player, opponent)

    def _add_to_pair(self, pair: int, half_points: int) -> None:
        if pair in self._half_pairs:
            self.penta[self._half_pairs.pop(pair) + half_points] += 1
        else:
            self._half_pairs[pair] = half_points
