"""The running totals of an event's results."""

from collections import Counter, defaultdict

import msgspec

from oxo_server.model.event import Entrant
from oxo_server.model.job import Job
from oxo_server.referee.seat import FAULT_REASONS, is_fault
from oxo_server.stats.repeats import Evidence
from oxo_server.storage.database import Result
from oxo_server.storage.seen_games import SeenGames

MAX_FORFEITS_IN_A_ROW = 3  # After this many, an SPRT is over, and a ladder pairs that bot no more.


class Score(msgspec.Struct):
    """Wins, draws and losses."""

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
    """The results so far. Its memory depends on the number of players, and not of games.

    A player is an index into the event's entrants. An aborted game counts in nobody's score. A
    forfeit counts in `totals` and `between`, and in nothing that measures strength.
    """

    def __init__(self, players: int) -> None:
        self.played = 0
        self.aborted = 0
        self.totals = [Score() for _ in range(players)]
        self.faults = [Counter[str]() for _ in range(players)]
        self.causes = [Counter[str]() for _ in range(players)]
        """Each player's losses by fault again, by what really happened."""
        self.seat_balance = [0] * players
        """How many more times each player has had the first seat than the second."""
        self.by_seating: dict[tuple[int, int], Score] = defaultdict(Score)
        """The first seat's score in the games that were played, keyed by the players by seat."""
        self.forfeited = 0
        self.forfeits = [0] * players
        """How many games each player has forfeited."""
        self.forfeits_in_a_row = [0] * players
        self._by_forfeit: dict[tuple[int, int], Score] = defaultdict(Score)
        """A player's score in forfeited games, keyed by it and its opponent."""
        self._last_start: dict[int, tuple[int, str | None]] = {}
        """The number of each player's last game, and the cause if it failed to start for that."""
        self.penta = [0] * 5
        """In a match, the number of pairs in which player 0 scored 0, ½, 1, 1½ and 2 points."""
        self.distinct = 0
        """How many of the games differ in their moves or rolls, whoever played them."""
        self.repeats_by_seating = Counter[tuple[int, int]]()
        """How many games the same players, in the same seats, had played before."""
        self.repeats_in_a_row = 0
        self._repeats = [0] * players
        self._unplayed = [0] * players
        self._seen = SeenGames()
        self._half_pairs: dict[int, int] = {}

    def add(self, job: Job, result: Result) -> None:
        first, second = job.players
        self.played += 1
        self.seat_balance[first] += 1
        self.seat_balance[second] -= 1
        if result.forfeit:
            self._add_forfeit(job, result)
            return
        for player in job.players:
            self._note_start(player, job, None)
        if result.reason == "aborted":
            self.aborted += 1
            return
        half_points = 1 if result.winner is None else 2 - 2 * result.winner
        self.totals[first].add(half_points)
        self.totals[second].add(2 - half_points)
        self.by_seating[job.players].add(half_points)
        if result.winner is not None and result.reason in FAULT_REASONS:
            self.faults[job.players[1 - result.winner]][result.reason] += 1
        if result.winner is not None and is_fault(result.reason, result.cause):
            self.causes[job.players[1 - result.winner]][result.cause or result.reason] += 1
        self._count_if_repeat(job.players, result.digest)
        if len(self.totals) == 2:
            self._add_to_pair(job.pair, half_points if first == 0 else 2 - half_points)

    def between(self, player: int, opponent: int) -> Score:
        played = self.played_between(player, opponent)
        unplayed = self._by_forfeit.get((player, opponent), Score())
        return Score(played.wins + unplayed.wins, played.draws, played.losses + unplayed.losses)

    def played_between(self, player: int, opponent: int) -> Score:
        home = self.by_seating.get((player, opponent), Score())
        away = self.by_seating.get((opponent, player), Score())
        return Score(home.wins + away.losses, home.draws + away.draws, home.losses + away.wins)

    def status(self, player: int, entrant: Entrant) -> str:
        """Return `ok`, or else why the player cannot play, as a phrase that follows its name."""
        if entrant.failure:
            return entrant.failure.detail
        cause = self._last_start.get(player, (0, None))[1]
        return f"has stopped starting ({cause})" if cause else "ok"

    @property
    def evidence(self) -> Evidence:
        return Evidence(self.played - self.aborted - self.forfeited, sum(self._repeats) // 2)

    def evidence_of(self, player: int) -> Evidence:
        return Evidence(self.totals[player].games - self._unplayed[player], self._repeats[player])

    def evidence_between(self, player: int, opponent: int) -> Evidence:
        repeats = self.repeats_by_seating
        games = self.played_between(player, opponent).games
        return Evidence(games, repeats[player, opponent] + repeats[opponent, player])

    def assign_seats(self, player: int, opponent: int) -> tuple[int, int]:
        """Return the two in seat order. The first seat goes to the one that has had it less."""
        swap = self.seat_balance[opponent] < self.seat_balance[player]
        return (opponent, player) if swap else (player, opponent)

    def _add_forfeit(self, job: Job, result: Result) -> None:
        self.forfeited += 1
        for seat, player in enumerate(job.players):
            half_points = 2 * (result.winner == seat)
            self.totals[player].add(half_points)
            self._by_forfeit[player, job.players[1 - seat]].add(half_points)
            self._unplayed[player] += 1
            if not half_points:
                failure = job.entrants[seat].failure
                cause = (failure.cause if failure else result.cause) or "start"
                self.forfeits[player] += 1
                self.faults[player]["disconnect"] += 1
                self.causes[player][cause] += 1
                self._note_start(player, job, cause)

    def _note_start(self, player: int, job: Job, cause: str | None) -> None:
        self.forfeits_in_a_row[player] = self.forfeits_in_a_row[player] + 1 if cause else 0
        # Games end in any order, and a status must not depend on that.
        if job.number >= self._last_start.get(player, (0, None))[0]:
            self._last_start[player] = (job.number, cause)

    def _count_if_repeat(self, players: tuple[int, int], digest: int) -> None:
        # Near twins often play a pair's two games alike. That is evidence that they are equal, so
        # a game is a repeat only with the same players in the same seats.
        is_new, is_new_for_players = self._seen.add(digest, players)
        self.distinct += is_new
        if is_new_for_players:
            self.repeats_in_a_row = 0
            return
        self.repeats_in_a_row += 1
        self.repeats_by_seating[players] += 1
        for player in players:
            self._repeats[player] += 1

    def _add_to_pair(self, pair: int, half_points: int) -> None:
        if pair in self._half_pairs:
            self.penta[self._half_pairs.pop(pair) + half_points] += 1
        else:
            self._half_pairs[pair] = half_points
