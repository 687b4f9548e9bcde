"""The Swiss format.

Its tie-break is Buchholz, the sum of the opponents' scores. Unplayed games are treated by FIDE's
rule of the virtual opponent, with a round worth as many points as it has games:

- In a round in which a player played no game, because of a bye or forfeits, its opponent is
  virtual. That has the player's points before the round, scores what the player did not in it, and
  draws every later game.
- In a real opponent's score, each unplayed game counts as a draw.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

from oxo_server.formats.base import Format, Pairing, Stage
from oxo_server.model.event import Event
from oxo_server.model.job import Job
from oxo_server.model.tally import Tally
from oxo_server.storage.database import Result


def max_rounds(players: int) -> int:
    return players + players % 2 - 1


@dataclass
class _Round:
    """One player's round."""

    opponent: int
    points_before: float
    unplayed_games: int = 0
    unplayed_points: int = 0
    """What the player scored by a bye or by forfeits."""


class Swiss(Format):
    """Each round pairs players who have similar scores and have not met.

    An odd field gets a dummy player, and to be paired with it is a bye. Nobody meets anyone twice,
    so nobody has two byes.
    """

    def __init__(self, event: Event, tally: Tally) -> None:
        super().__init__(event, tally)
        self._size = len(self.players) + len(self.players) % 2
        self._bye = len(self.players)
        self._rounds = event.rounds or (len(self.players) - 1).bit_length()
        self._met: list[set[int]] = [set() for _ in range(len(self.players) + 1)]
        self._history: list[list[_Round]] = [[] for _ in self.players]
        self._adjustments = [0.0 for _ in self.players]
        """What each player's score gains if its unplayed games count as draws."""

    def stages(self) -> Iterator[Stage]:
        # With more rounds than this, free pairing can get stuck with players who have all met.
        # A longer event therefore takes each round from a round robin's table, choosing the
        # cheapest round that it has not used.
        safe_rounds = self._size // 2 + (self._size % 4 == 0)
        table = None if self._rounds <= safe_rounds else _round_robin_rounds(self._size)
        for number in range(1, self._rounds + 1):
            costs = self._costs()
            if table is None:
                pairs = _cheapest_matching(costs)
            else:
                pairs = min(table, key=lambda pairs: sum(costs[pair] for pair in pairs))
                table.remove(pairs)
            for a, b in pairs:
                self._pair(a, b)
            pairings = [self.tally.assign_seats(a, b) for a, b in pairs if b != self._bye]
            yield Stage(f"round {number} of {self._rounds}", pairings, self.event.games)

    def expected_games(self) -> int:
        return len(self.players) // 2 * self._rounds * self.event.games

    def add(self, job: Job, result: Result) -> None:
        if result.forfeit:
            for seat, player in enumerate(job.players):
                self._add_unplayed(player, 1, int(result.winner == seat))

    def points(self, player: int) -> float:
        return super().points(player) + self._had_bye(player) * self._bye_points(player)

    def ranking_key(self, player: int) -> tuple[float, ...]:
        return self.points(player), self._buchholz(player)

    def remark(self, player: int) -> str:
        return f"Buchholz {self._buchholz(player):g}" + ", one bye" * self._had_bye(player)

    def _had_bye(self, player: int) -> bool:
        return self._bye in self._met[player]

    def _bye_points(self, player: int) -> int:
        # A bye stands for games that would have been won, and one that cannot play wins none.
        return 0 if self.event.entrants[player].failure else self.event.games

    def _pair(self, a: int, b: int) -> None:
        """Begin a round for two players, of whom only the second may be the dummy."""
        self._history[a].append(_Round(b, self.points(a)))
        if b == self._bye:
            self._add_unplayed(a, self.event.games, self._bye_points(a))
        else:
            self._history[b].append(_Round(a, self.points(b)))
        self._met[a].add(b)
        self._met[b].add(a)

    def _add_unplayed(self, player: int, games: int, points: int) -> None:
        latest = self._history[player][-1]
        latest.unplayed_games += games
        latest.unplayed_points += points
        self._adjustments[player] += games / 2 - points

    def _buchholz(self, player: int) -> float:
        games, total = self.event.games, 0.0
        for later_rounds, round_ in enumerate(reversed(self._history[player])):
            if round_.unplayed_games == games:
                after_round = round_.points_before + games - round_.unplayed_points
                total += after_round + later_rounds * games / 2
            elif round_.opponent != self._bye:
                total += self.points(round_.opponent) + self._adjustments[round_.opponent]
        return total

    def _pairing_key(self, player: int) -> tuple[float, float]:
        """Rank by points, and then by the real opponents' points.

        This must never change, because a stored event is paired again when it is resumed.
        """
        opponents = self._met[player] - {self._bye}
        return self.points(player), sum(self.points(other) for other in opponents)

    def _costs(self) -> dict[Pairing, int]:
        """Return a cost for each pairing that is still allowed. The cheapest round is played."""
        half_points = [round(2 * self.points(player)) for player in self.players]
        order = sorted(self.players, key=self._pairing_key, reverse=True)
        rank = {player: place for place, player in enumerate(order)}
        seats, size = self.tally.seat_balance, self._size
        # The step is so large that each penalty outweighs all later ones, summed over a round.
        step = size**3 * (max(half_points) + 1) ** 2
        costs = {}
        for a, b in combinations(range(size), 2):
            if b in self._met[a]:
                continue
            if b == self._bye:
                # Above all, the bye goes to the lowest-ranked player that can have it.
                costs[a, b] = (size - rank[a]) * step**4
                continue
            # This is positive if both players are due the same seat.
            seat_clash = max(seats[a] * seats[b], 0)
            # The penalties, worst first: a player would have had one seat three times more than
            # the other; the gap in points; any clash of seats.
            penalties = (seat_clash >= 4, (half_points[a] - half_points[b]) ** 2, seat_clash)
            cost = 0
            for penalty in penalties:
                cost = (cost + penalty) * step
            # All else being equal, the top half meets the bottom half.
            costs[a, b] = cost + (abs(rank[a] - rank[b]) - size // 2) ** 2
        return costs


def _cheapest_matching(costs: dict[Pairing, int]) -> list[Pairing]:
    import networkx

    graph: networkx.Graph[int] = networkx.Graph()
    graph.add_weighted_edges_from((a, b, cost) for (a, b), cost in costs.items())
    return sorted((min(pair), max(pair)) for pair in networkx.min_weight_matching(graph))


def _round_robin_rounds(size: int) -> list[list[Pairing]]:
    """Return the rounds of a round robin for an even field, by the circle method."""
    last = size - 1
    return [
        [(a, b) for a, b in combinations(range(last), 2) if (a + b) % last == 2 * turn % last]
        + [(turn, last)]
        for turn in range(last)
    ]
