"""Ratings from all games at once, so that their order cannot matter.

The model is Bradley-Terry: the first seat's expected score p is logistic in the difference of the
ratings plus a first-seat advantage. A game is drawn with probability 4dp(1 - p), so a result has
variance (1 - d)p(1 - p): draws narrow the intervals, and leave the scale that of a match's Elo.
"""

import math
from collections.abc import Iterable

import msgspec
import numpy as np
from numpy.typing import NDArray

from oxo_server.stats.elo import Z95

ELO_PER_UNIT = 400 / math.log(10)
# Weak priors: they keep an unbeaten bot finite, and move nobody else by more than a few Elo.
RATING_SPREAD = 1000 / ELO_PER_UNIT
ADVANTAGE_SPREAD = 200 / ELO_PER_UNIT
_LEAST_DISPERSION = 0.05
_MOST_STEPS = 200
_SETTLED = 1e-10

Meeting = tuple[str, str, int, int, int]
"""Who sat first, who second, and the first's wins, draws and losses."""
_Floats = NDArray[np.float64]


class Rating(msgspec.Struct, frozen=True):
    name: str
    elo: float
    error95: float
    """Of the difference from the anchor."""
    games: int
    wins: int
    draws: int
    losses: int


class Ratings(msgspec.Struct, frozen=True):
    anchor: str | None
    first_seat_advantage: float
    ratings: list[Rating]
    """The best first."""


def fit_ratings(meetings: Iterable[Meeting], anchor: str | None = None) -> Ratings:
    """The anchor is rated 0. Without one, the mean is."""
    rows = sorted(meetings)
    names = sorted({name for row in rows for name in row[:2]})
    if not names:
        return Ratings(anchor, 0.0, [])
    place = {name: index for index, name in enumerate(names)}
    first, second = (np.array([place[str(row[seat])] for row in rows]) for seat in (0, 1))
    results = np.array([row[2:] for row in rows], dtype=np.float64)
    strengths, covariance = _Model(len(names), first, second, results).fit()

    origin = np.full(len(names), 1 / len(names))
    if anchor is not None:
        origin = (np.arange(len(names)) == place[anchor]).astype(np.float64)
    among = covariance[:-1, :-1]
    variances = among.diagonal() - 2 * among @ origin + origin @ among @ origin
    elos = (strengths[:-1] - strengths[:-1] @ origin) * ELO_PER_UNIT
    errors = Z95 * np.sqrt(np.maximum(variances, 0)) * ELO_PER_UNIT
    totals = np.zeros((len(names), 3), dtype=np.int64)
    np.add.at(totals, first, results.astype(np.int64))
    np.add.at(totals, second, results[:, ::-1].astype(np.int64))
    ratings = [
        Rating(name, elo, error, sum(total), *total)
        for name, elo, error, total in zip(
            names, elos.tolist(), errors.tolist(), totals.tolist(), strict=True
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
        """The most probable parameters, by Newton's method, and their covariance."""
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
        return parameters, np.linalg.inv(precision)

    def _expected(self, parameters: _Floats) -> _Floats:
        lead = np.sum([sign * parameters[at] for at, sign in self._terms], axis=0)
        return np.asarray((1 + np.tanh(lead / 2)) / 2)

    def _information(self, expected: _Floats) -> _Floats:
        weights = self._games * expected * (1 - expected)
        information = np.zeros((self._size, self._size))
        for rows, row_sign in self._terms:
            for columns, column_sign in self._terms:
                np.add.at(information, (rows, columns), row_sign * column_sign * weights)
        return information
