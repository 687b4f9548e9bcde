"""Ratings from all games at once, so that their order cannot matter.

The model is Bradley-Terry: the first seat's expected score p is logistic in the difference of the
ratings plus a first-seat advantage. A game is drawn with probability 4dp(1 - p), so a result has
variance (1 - d)p(1 - p): draws narrow the intervals, and leave the scale that of a match's Elo.
"""

from collections.abc import Iterable
from typing import Generic, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from oxo_server.stats.elo import ELO_PER_UNIT, Z95

# Weak priors: they keep an unbeaten bot finite, and move nobody else by more than a few Elo.
RATING_SPREAD = 1000 / ELO_PER_UNIT
ADVANTAGE_SPREAD = 200 / ELO_PER_UNIT
_LEAST_DISPERSION = 0.05
_MOST_STEPS = 200
_SETTLED = 1e-10

_Key = TypeVar("_Key", bound=str | tuple[str, ...])
_Floats = NDArray[np.float64]


class Rating(msgspec.Struct, Generic[_Key], frozen=True):
    name: _Key
    elo: float
    error95: float
    """Of the difference from the anchor."""
    standard_error: float
    """Its standard error in Elo, were every other rating known. Only its own games lower it."""
    wins: int
    draws: int
    losses: int

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses


class Ratings(msgspec.Struct, Generic[_Key], frozen=True):
    anchor: _Key | None
    first_seat_advantage: float
    ratings: list[Rating[_Key]]
    """The best first."""


def fit_ratings(
    meetings: Iterable[tuple[_Key, _Key, int, int, int]], anchor: _Key | None = None
) -> Ratings[_Key]:
    """From who sat first, who second, and the first's wins, draws and losses.

    The anchor is rated 0. Without one, the mean is.
    """
    rows = list(meetings)
    if not rows:
        return Ratings(anchor, 0.0, [])
    names = sorted({row[0] for row in rows} | {row[1] for row in rows})
    place = {name: index for index, name in enumerate(names)}
    table = np.array([(place[a], place[b], won, drawn, lost) for a, b, won, drawn, lost in rows])
    # Sorted, even the rounding is the same in any order.
    table = table[np.lexsort(table.T)]
    first, second, results = table[:, 0], table[:, 1], table[:, 2:].astype(np.float64)
    strengths, precision = _Model(len(names), first, second, results).fit()

    origin = np.full(len(names), 1 / len(names))
    if anchor is not None:
        origin = (np.arange(len(names)) == place[anchor]).astype(np.float64)
    among = np.linalg.inv(precision)[:-1, :-1]
    variances = among.diagonal() - 2 * among @ origin + origin @ among @ origin
    elos = (strengths[:-1] - strengths[:-1] @ origin) * ELO_PER_UNIT
    errors = Z95 * np.sqrt(np.maximum(variances, 0)) * ELO_PER_UNIT
    standard_errors = ELO_PER_UNIT / np.sqrt(precision.diagonal()[:-1])
    totals = np.zeros((len(names), 3), dtype=np.int64)
    np.add.at(totals, first, results.astype(np.int64))
    np.add.at(totals, second, results[:, ::-1].astype(np.int64))
    ratings = [
        Rating(name, elo, error, standard_error, *total)
        for name, elo, error, standard_error, total in zip(
            names,
            elos.tolist(),
            errors.tolist(),
            standard_errors.tolist(),
            totals.tolist(),
            strict=True,
        )
    ]
    ratings.sort(key=lambda rating: (-round(rating.elo, 6), rating.name))
    return Ratings(anchor, float(strengths[-1] * ELO_PER_UNIT), ratings)


class _Model:
    """Its parameters are each player's strength, and last the first seat's advantage."""

    def __init__(
        self, players: int, first: NDArray[np.int64], second: NDArray[np.int64], results: _Floats
    ) -> None:
        self._size = players + 1
        self._terms = ((first, 1), (second, -1), (np.full(len(first), players), 1))
        self._games = results.sum(axis=1)
        self._points = results[:, 0] + results[:, 1] / 2
        self._draws = float(results[:, 1].sum())
        self._prior = np.array([RATING_SPREAD] * players + [ADVANTAGE_SPREAD]) ** -2

    def fit(self) -> tuple[_Floats, _Floats]:
        """The most probable parameters, by Newton's method, and their precision."""
        parameters = np.zeros(self._size)
        for _ in range(_MOST_STEPS):
            expected = self._expected(parameters)
            surprise = self._points - self._games * expected
            slope = sum(sign * np.bincount(at, surprise, self._size) for at, sign in self._terms)
            curvature = self._information(expected) + np.diag(self._prior)
            step = np.linalg.solve(curvature, slope - self._prior * parameters)
            longest = float(np.abs(step).max())
            # Far from the top, a full step can overshoot.
            parameters += step / max(longest, 1.0)
            if longest < _SETTLED:
                break
        expected = self._expected(parameters)
        # Two games' worth of doubt keeps a short run of draws from claiming certainty.
        drawable = float((4 * self._games * expected * (1 - expected)).sum()) + 2
        dispersion = max(1 - self._draws / drawable, _LEAST_DISPERSION)
        precision = self._information(expected) / dispersion + np.diag(self._prior)
        return parameters, precision

    def _expected(self, parameters: _Floats) -> _Floats:
        lead = np.sum([sign * parameters[at] for at, sign in self._terms], axis=0)
        return np.asarray((1 + np.tanh(lead / 2)) / 2)

    def _information(self, expected: _Floats) -> _Floats:
        weights = self._games * expected * (1 - expected)
        (first, _), (second, _), _ = self._terms
        information = np.zeros((self._size, self._size))
        np.subtract.at(information, (first, second), weights)
        information += information.T
        ahead, behind = (np.bincount(seat, weights, self._size) for seat in (first, second))
        information += np.diag(ahead + behind)
        information[-1, :] = information[:, -1] = ahead - behind
        information[-1, -1] = weights.sum()
        return information
