"""The Swiss format."""

from collections.abc import Iterator
from itertools import combinations

from oxo_server.formats.base import Format, Pairing, Stage
from oxo_server.model.event import Event
from oxo_server.model.tally import Tally


def max_rounds(players: int) -> int:
    return players + players % 2 - 1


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
                self._met[a].add(b)
                self._met[b].add(a)
            pairings = [self.tally.assign_seats(a, b) for a, b in pairs if b != self._bye]
            yield Stage(f"round {number} of {self._rounds}", pairings, self.event.games)

    def expected_games(self) -> int:
        return len(self.players) // 2 * self._rounds * self.event.games

    def points(self, player: int) -> float:
        # A bye stands for games that would have been won, and one that cannot play wins none.
        scores_bye = self._had_bye(player) and not self.event.entrants[player].failure
        return super().points(player) + scores_bye * self.event.games

    def ranking_key(self, player: int) -> tuple[float, ...]:
        return self.points(player), self._buchholz(player)

    def remark(self, player: int) -> str:
        return f"Buchholz {self._buchholz(player):g}" + ", one bye" * self._had_bye(player)

    def _had_bye(self, player: int) -> bool:
        return self._bye in self._met[player]

    def _buchholz(self, player: int) -> float:
        return sum(self.points(other) for other in self._met[player] - {self._bye})

    def _costs(self) -> dict[Pairing, int]:
        """Return a cost for each pairing that is still allowed. The cheapest round is played."""
        half_points = [round(2 * self.points(player)) for player in self.players]
        rank = {player: place for place, player in enumerate(self.ranking())}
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
