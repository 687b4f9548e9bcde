"""Choosing the games that teach the ratings most. There is no I/O here.

A game teaches most when the two ratings are in doubt, and its result is hard to foresee.
"""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import msgspec

from oxo_server.stats.elo import ELO_PER_UNIT
from oxo_server.storage.results import Player

NEWCOMER_DOUBT = 400.0
_OPPONENTS_REMEMBERED = 4
_WORTH_OF_A_REPEAT = 0.5  # For each time among those.
_WORTH_OF_AN_ANCHOR = 0.25  # Two clients are both taught by a game; an anchor needs no teaching.
_MOST_LAPS_IDLE = 3


class Form(msgspec.Struct, frozen=True):
    """What the stored games say of a player."""

    elo: float = 0.0
    doubt: float = NEWCOMER_DOUBT
    first_seats: int = 0
    """How many more times it has had the first seat than the second."""


@dataclass(eq=False, slots=True)
class Contender:
    player: Player
    is_anchor: bool = False
    elo: float = 0.0
    variance: float = (NEWCOMER_DOUBT / ELO_PER_UNIT) ** 2
    first_seats: int = 0
    met: deque[Player] = field(default_factory=lambda: deque(maxlen=_OPPONENTS_REMEMBERED))

    @property
    def doubt(self) -> float:
        return math.sqrt(self.variance) * ELO_PER_UNIT

    def take_on(self, form: Form) -> None:
        self.elo, self.first_seats = form.elo, form.first_seats
        self.variance = (min(form.doubt, NEWCOMER_DOUBT) / ELO_PER_UNIT) ** 2


Pair = tuple[Contender, Contender]
"""By seat."""


def pair_everyone(waiting: Iterable[Contender], anchors: Sequence[Contender]) -> list[Pair]:
    """A game for each, and the most doubtful choose first. Without anchors, one may be left."""
    unpaired = sorted(waiting, key=lambda contender: contender.variance)
    pairs = []
    while unpaired and (len(unpaired) > 1 or anchors):
        chooser = unpaired.pop()
        # Whoever else is waiting deserves a turn, even if a repeat would teach more.
        fresh = [other for other in unpaired if not chooser.met or other.player != chooser.met[-1]]
        opponent = _best_opponent(chooser, [*(fresh or unpaired), *anchors])
        if not opponent.is_anchor:
            unpaired.remove(opponent)
        pairs.append(book(chooser, opponent))
    return pairs


class Rota:
    """Games one at a time, among contenders that are always free."""

    def __init__(self, contenders: Sequence[Contender]) -> None:
        self._last_game = dict.fromkeys(contenders, 0)
        self._games = 0

    def next_pair(self) -> Pair:
        self._games += 1
        last_game = self._last_game
        chooser = min(last_game, key=last_game.__getitem__)
        # However well it is known, nobody sits out for more than a few games of everyone's.
        if self._games - last_game[chooser] < _MOST_LAPS_IDLE * len(last_game):
            chooser = max(last_game, key=lambda contender: contender.variance)
        opponent = _best_opponent(chooser, [c for c in last_game if c is not chooser])
        last_game[chooser] = last_game[opponent] = self._games
        return book(chooser, opponent)


def book(one: Contender, other: Contender) -> Pair:
    """Seat the two, and count on what their game will teach until the ratings are refreshed."""
    pair = (other, one) if other.first_seats < one.first_seats else (one, other)
    suspense = _suspense(one, other)
    for contender, opponent, seats in ((*pair, 1), (*pair[::-1], -1)):
        contender.first_seats += seats
        contender.variance /= 1 + contender.variance * suspense
        contender.met.append(opponent.player)
    return pair


def _best_opponent(chooser: Contender, others: Sequence[Contender]) -> Contender:
    def worth(opponent: Contender) -> float:
        lesson = (chooser.variance + opponent.variance) * _suspense(chooser, opponent)
        repeats = chooser.met.count(opponent.player)
        return lesson * _WORTH_OF_A_REPEAT**repeats * _WORTH_OF_AN_ANCHOR**opponent.is_anchor

    return max(others, key=worth)


def _suspense(one: Contender, other: Contender) -> float:
    """The Fisher information of their game, flattened by the doubt as in Glicko."""
    flattening = 1 / math.sqrt(1 + 3 * (one.variance + other.variance) / math.pi**2)
    edge = math.tanh(flattening * (one.elo - other.elo) / ELO_PER_UNIT / 2)
    return flattening**2 * (1 - edge**2) / 4
