"""Choosing the ladder games that improve the ratings most. There is no I/O here.

A game tells us most when both ratings are uncertain and its result is hard to predict. The most
uncertain player chooses first, and takes the opponent with the highest expected gain.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

import msgspec

from oxo_server.stats.elo import ELO_PER_UNIT
from oxo_server.storage.players import Player

NEWCOMER_STANDARD_ERROR = 400.0  # In Elo.
_OPPONENTS_REMEMBERED = 4
_SEATS_REMEMBERED = 256  # A player remembers this many opponents that it owes the first seat.
_REMATCH_WEIGHT = 0.5  # A game's gain is multiplied by this for each recent meeting of the two.
_ANCHOR_WEIGHT = 0.25  # A game against an anchor is worth less, since it rates only one client.
_MAX_IDLE_GAMES_PER_PLAYER = 3  # In a batch of N players, nobody sits out for more than 3N games.


class RatingEstimate(msgspec.Struct, frozen=True):
    """What the stored games say of a player. The defaults are those of a newcomer."""

    elo: float = 0.0
    standard_error: float = NEWCOMER_STANDARD_ERROR
    seat_balance: int = 0
    """How many more times it has had the first seat than the second."""


@dataclass(eq=False, slots=True)
class Candidate:
    """A player that can be paired: its estimate, adjusted for the games scheduled since."""

    player: Player
    is_anchor: bool = False
    elo: float = 0.0
    variance: float = (NEWCOMER_STANDARD_ERROR / ELO_PER_UNIT) ** 2
    """The rating's variance, in the natural units of the logistic curve."""
    seat_balance: int = 0
    recent_opponents: deque[Player] = field(
        default_factory=lambda: deque(maxlen=_OPPONENTS_REMEMBERED)
    )
    takes_openings: bool = True
    owes_first_seat: deque[Player] = field(default_factory=lambda: deque(maxlen=_SEATS_REMEMBERED))
    """The opponents against whom it has started from the empty board once more than they have."""
    is_client: bool = False
    """Whether it chooses its own version, which may then be new for every game."""
    sat_out: bool = False
    """Whether it has been left without an opponent since its last game."""
    rated_as: Player | None = None
    """The `Player.key` that a server counts its games for, which a merge may give to two."""

    def is_same_player(self, other: "Candidate") -> bool:
        return other is self or (self.rated_as is not None and self.rated_as == other.rated_as)

    @property
    def identity(self) -> Player:
        """Who its opponents remember having met. A client's new version is no new opponent."""
        return Player(self.player.name) if self.is_client else self.player

    @property
    def standard_error(self) -> float:
        return math.sqrt(self.variance) * ELO_PER_UNIT

    def update(self, estimate: RatingEstimate) -> None:
        self.elo, self.seat_balance = estimate.elo, estimate.seat_balance
        self.variance = (min(estimate.standard_error, NEWCOMER_STANDARD_ERROR) / ELO_PER_UNIT) ** 2


Pair = tuple[Candidate, Candidate]
"""The players of one game, by seat."""


def pair_everyone(
    waiting: Iterable[Candidate],
    anchors: Sequence[Candidate],
    optional: Iterable[Candidate] = (),
    may_meet: Callable[[Candidate, Candidate], bool] = lambda chooser, opponent: True,
) -> list[Pair]:
    """Give each waiting player a game. One that has no opponent left chooses first next time.

    The `optional` players get a game only if they are chosen. Anyone may meet an anchor, unless the
    two are rated as one.
    """
    choosers = sorted(waiting, key=lambda candidate: (candidate.sat_out, candidate.variance))
    unpaired = [*choosers, *optional]
    pairs = []
    for chooser in reversed(choosers):
        if chooser not in unpaired:
            continue
        allowed = [other for other in unpaired if other is not chooser and may_meet(chooser, other)]
        own_anchors = [anchor for anchor in anchors if not chooser.is_same_player(anchor)]
        if not (allowed or own_anchors):
            chooser.sat_out = True
            continue
        # We avoid an immediate rematch while anyone else waits, even if it would tell us more.
        last = chooser.recent_opponents[-1] if chooser.recent_opponents else None
        others = [other for other in allowed if other.identity != last]
        opponent = _best_opponent(chooser, [*(others or allowed), *own_anchors])
        unpaired = [other for other in unpaired if other not in (chooser, opponent)]
        pairs.append(schedule_game(chooser, opponent))
    return pairs


class BatchPairer:
    """Chooses games one at a time, among launched bots, which are always free to play."""

    def __init__(self, candidates: Sequence[Candidate]) -> None:
        self._last_game = dict.fromkeys(candidates, 0)
        self._games = 0

    def set_field(self, candidates: Sequence[Candidate]) -> None:
        """Pair only these from now on. Two that are the same player never meet."""
        self._last_game = {c: self._last_game.get(c, self._games) for c in candidates}

    def next_pair(self, choosers: Sequence[Candidate] = ()) -> Pair:
        """Return the next game. If `choosers` are given, one of them is in it."""
        self._games += 1
        last_game = self._last_game
        choosers = choosers or list(last_game)
        # Whoever has sat out for too long chooses, however well its rating is known.
        chooser = min(choosers, key=last_game.__getitem__)
        if self._games - last_game[chooser] < _MAX_IDLE_GAMES_PER_PLAYER * len(last_game):
            chooser = max(choosers, key=lambda candidate: candidate.variance)
        opponent = _best_opponent(chooser, [c for c in last_game if c.player != chooser.player])
        last_game[chooser] = last_game[opponent] = self._games
        return schedule_game(chooser, opponent)


def schedule_game(one: Candidate, other: Candidate) -> Pair:
    """Seat two players fairly, and lower their variances as their game is expected to.

    That keeps the same uncertain player from being chosen for every game until the next fit.
    """
    pair = (other, one) if other.seat_balance < one.seat_balance else (one, other)
    if not (one.takes_openings and other.takes_openings):
        pair = _take_turns(*pair)
    information = _information(one, other)
    for candidate, opponent, change in ((*pair, 1), (*pair[::-1], -1)):
        candidate.seat_balance += change
        candidate.variance /= 1 + candidate.variance * information
        candidate.recent_opponents.append(opponent.identity)
        candidate.sat_out = False
    return pair


def give_back_seats(pair: Pair) -> None:
    """Stop counting the seats of a scheduled game, because it is not played."""
    first, second = pair
    first.seat_balance -= 1
    second.seat_balance += 1
    if first.takes_openings and second.takes_openings:
        return
    if second.player in first.owes_first_seat:
        first.owes_first_seat.remove(second.player)
    else:
        second.owes_first_seat.append(first.player)


def _take_turns(first: Candidate, second: Candidate) -> Pair:
    """Keep or swap the seats, so that these two start equally often.

    From the empty board the first move is worth the most. With only its total in balance, a player
    that meets two opponents in turn would always start against the same one.
    """
    if second.player in first.owes_first_seat:
        first.owes_first_seat.remove(second.player)
        return second, first
    if first.player in second.owes_first_seat:
        second.owes_first_seat.remove(first.player)
    else:
        first.owes_first_seat.append(second.player)
    return first, second


def _best_opponent(chooser: Candidate, others: Sequence[Candidate]) -> Candidate:
    def weighted_gain(opponent: Candidate) -> float:
        gain = (chooser.variance + opponent.variance) * _information(chooser, opponent)
        rematches = chooser.recent_opponents.count(opponent.identity)
        return gain * _REMATCH_WEIGHT**rematches * _ANCHOR_WEIGHT**opponent.is_anchor

    return max(others, key=weighted_gain)


def _information(one: Candidate, other: Candidate) -> float:
    """Return the Fisher information of their game, damped for uncertainty by Glicko's g."""
    g = 1 / math.sqrt(1 + 3 * (one.variance + other.variance) / math.pi**2)
    edge = math.tanh(g * (one.elo - other.elo) / ELO_PER_UNIT / 2)
    return g**2 * (1 - edge**2) / 4
