"""Ratings from all games at once, so that their order cannot matter.

The model is Bradley-Terry: the first seat's expected score p is logistic in the difference of the
ratings plus a first-seat advantage. A game is drawn with probability 4dp(1 - p), so a result has
variance (1 - d)p(1 - p): draws narrow the intervals, and leave the scale that of a match's Elo.

Where two players have repeated games, their results are scaled down to the number of distinct ones.
"""

from collections.abc import Iterable
from typing import Generic, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from oxo_server.stats.elo import ELO_PER_UNIT, Z95

# These are the standard deviations of weak priors. They keep an unbeaten bot's rating finite, and
# move no other rating by more than a few Elo.
RATING_PRIOR_SD = 1000 / ELO_PER_UNIT
_ADVANTAGE_PRIOR_SD = 200 / ELO_PER_UNIT
_MIN_DISPERSION = 0.05
_MAX_STEPS = 200
_TOLERANCE = 1e-10

_Key = TypeVar("_Key", bound=str | tuple[str, ...])
_Floats = NDArray[np.float64]


class Rating(msgspec.Struct, Generic[_Key], frozen=True):
    """One player's rating, with its errors and its results."""

    name: _Key
    elo: float
    error95: float
    """The 95% error of its difference from the anchor."""
    standard_error: float
    """Its standard error in Elo, if every other rating were known. Only its own games lower it."""
    wins: int
    draws: int
    losses: int
    repeats: int

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses


class Ratings(msgspec.Struct, Generic[_Key], frozen=True):
    """The result of one fit, in Elo."""

    anchor: _Key | None
    first_seat_advantage: float
    ratings: list[Rating[_Key]]
    """The best comes first."""


def fit_ratings(
    meetings: Iterable[tuple[_Key, _Key, int, int, int, int]], anchor: _Key | None = None
) -> Ratings[_Key]:
    """Fit ratings to rows of: both seats, the first's wins, draws and losses, and the repeats.

    The anchor is rated 0. Without an anchor, the mean rating is 0.
    """
    rows = list(meetings)
    if not rows:
        return Ratings(anchor, 0.0, [])
    names = sorted({row[0] for row in rows} | {row[1] for row in rows})
    place = {name: index for index, name in enumerate(names)}
    table = np.array([(place[a], place[b], *counts) for a, b, *counts in rows])
    # Sorting makes even the rounding errors independent of the order of the rows.
    table = table[np.lexsort(table.T)]
    first, second, results = table[:, 0], table[:, 1], table[:, 2:5]
    weights = 1 - table[:, 5] / np.maximum(results.sum(axis=1), 1)
    strengths, precision = _Model(len(names), first, second, results * weights[:, None]).fit()

    origin = np.full(len(names), 1 / len(names))
    if anchor is not None:
        origin = (np.arange(len(names)) == place[anchor]).astype(np.float64)
    covariance = np.linalg.inv(precision)[:-1, :-1]
    variances = covariance.diagonal() - 2 * covariance @ origin + origin @ covariance @ origin
    elos = (strengths[:-1] - strengths[:-1] @ origin) * ELO_PER_UNIT
    errors = Z95 * np.sqrt(np.maximum(variances, 0)) * ELO_PER_UNIT
    standard_errors = ELO_PER_UNIT / np.sqrt(precision.diagonal()[:-1])
    totals = np.zeros((len(names), 4), dtype=np.int64)
    np.add.at(totals, first, table[:, 2:])
    np.add.at(totals, second, table[:, [4, 3, 2, 5]])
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
    """The model's parameters are each player's strength, and then the first seat's advantage."""

    def __init__(
        self, players: int, first: NDArray[np.int64], second: NDArray[np.int64], results: _Floats
    ) -> None:
        self._size = players + 1
        self._terms = ((first, 1), (second, -1), (np.full(len(first), players), 1))
        self._games = results.sum(axis=1)
        self._points = results[:, 0] + results[:, 1] / 2
        self._draws = float(results[:, 1].sum())
        self._prior = np.array([RATING_PRIOR_SD] * players + [_ADVANTAGE_PRIOR_SD]) ** -2

    def fit(self) -> tuple[_Floats, _Floats]:
        """Return the most probable parameters, by Newton's method, and their precision matrix."""
        parameters = np.zeros(self._size)
        for _ in range(_MAX_STEPS):
            expected = self._expected(parameters)
            residuals = self._points - self._games * expected
            gradient = sum(
                sign * np.bincount(at, residuals, self._size) for at, sign in self._terms
            )
            hessian = self._information(expected) + np.diag(self._prior)
            step = np.linalg.solve(hessian, gradient - self._prior * parameters)
            longest = float(np.abs(step).max())
            # Far from the optimum, a full step can overshoot.
            parameters += step / max(longest, 1.0)
            if longest < _TOLERANCE:
                break
        expected = self._expected(parameters)
        # We add two decisive games, or a short run of draws would give a tiny standard error.
        drawable = float((4 * self._games * expected * (1 - expected)).sum()) + 2
        dispersion = max(1 - self._draws / drawable, _MIN_DISPERSION)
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
