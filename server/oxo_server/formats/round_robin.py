"""The formats whose pairings are all known at the start: round robin, gauntlet and tour."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import combinations

from oxo_server.formats.base import Format, Pairing, Stage
from oxo_server.model.event import Event
from oxo_server.model.job import Job
from oxo_server.model.tally import Score, Tally
from oxo_server.storage.database import Result

TOUR_GAMES = ("oxo-a", "oxo-b", "oxo-c", "oxo-d")


class RoundRobin(Format):
    """Everyone plays everyone."""

    def stages(self) -> Iterator[Stage]:
        yield Stage("", self._pairings(), self.event.games)

    def expected_games(self) -> int:
        return len(self.players) * (len(self.players) - 1) // 2 * self.event.games

    def ranking_key(self, player: int) -> tuple[float, ...]:
        # The tie-break is Sonneborn-Berger, in which points against strong players count for more.
        taken = (self.tally.between(player, o).points * self.points(o) for o in self.players)
        return self.points(player), sum(taken)

    def _pairings(self) -> list[Pairing]:
        # With an odd number of games, this parity shares out the first seat evenly.
        pairs = combinations(sorted(self.players, key=self.number), 2)
        return [(a, b) if (self.number(a) + self.number(b)) % 2 else (b, a) for a, b in pairs]


class Gauntlet(Format):
    """The first player meets each of the others. A match is a gauntlet of two."""

    def stages(self) -> Iterator[Stage]:
        pairings = [
            (0, other) if self.number(other) % 2 else (other, 0) for other in self.players[1:]
        ]
        yield Stage("", pairings, self.event.games)

    def expected_games(self) -> int:
        return (len(self.players) - 1) * self.event.games

    def ranking_key(self, player: int) -> tuple[float, ...]:
        total = self.tally.totals[player]
        return (total.points / max(total.games, 1),)


class Tour(RoundRobin):
    """A round robin of tours. A tour is one game on each of OXO's four boards.

    The player with more wins takes the tour. If the wins are level, the one with more OXOs does.
    """

    def __init__(self, event: Event, tally: Tally) -> None:
        super().__init__(event, tally)
        self._tours = [Score() for _ in self.players]
        self._oxos = [0] * len(self.players)
        self._unfinished: dict[int, list[tuple[Job, Result]]] = defaultdict(list)

    def add(self, job: Job, result: Result) -> None:
        self._unfinished[job.mini_match].append((job, result))
        if len(self._unfinished[job.mini_match]) < len(TOUR_GAMES):
            return
        wins, oxos = dict.fromkeys(job.players, 0), dict.fromkeys(job.players, 0)
        for played, outcome in self._unfinished.pop(job.mini_match):
            for seat, player in enumerate(played.players if outcome.reason != "aborted" else ()):
                wins[player] += outcome.winner == seat
                oxos[player] += outcome.score[seat]
        for player, opponent in (job.players, job.players[::-1]):
            own, other = (wins[player], oxos[player]), (wins[opponent], oxos[opponent])
            is_absent = self.event.entrants[player].failure is not None
            self._tours[player].add(0 if is_absent else 1 + (own > other) - (own < other))
            self._oxos[player] += oxos[player]

    def points(self, player: int) -> float:
        return self._tours[player].points

    def ranking_key(self, player: int) -> tuple[float, ...]:
        return self.points(player), self.tally.totals[player].wins, self._oxos[player]

    def remark(self, player: int) -> str:
        return f"tours {self._tours[player]}, {self._oxos[player]} OXOs"
