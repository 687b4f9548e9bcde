"""Ratings from all games at once, so that their order cannot matter.

The model is Bradley-Terry: the first seat's expected score p is logistic in the difference of the
ratings plus a first-seat advantage. A game is drawn with probability 4dp(1 - p), so a result has
variance (1 - d)p(1 - p): draws narrow the intervals, and leave the scale that of a match's Elo.

Where two players have repeated games, their results are scaled down to the number of distinct ones.

Players whose ratings are pinned share one parameter, and each has a fixed offset from it. So their
differences are constraints of the fit, and the other players' intervals allow for that.
"""

from collections.abc import Callable, Container, Iterable, Mapping
from math import isnan, sqrt
from statistics import fmean
from typing import TYPE_CHECKING, Generic, TypeVar

import msgspec
import numpy as np

from oxo_server.stats.elo import ELO_PER_UNIT, Z95
from oxo_server.stats.precision import ConvergenceError, DensePrecision, Floats, Indexes, Variances
from oxo_server.stats.superiority import likelihoods, linked_groups

if TYPE_CHECKING:
    from oxo_server.stats.sparse_precision import SparsePrecision

# These are the standard deviations of weak priors. They keep an unbeaten bot's rating finite, and
# move no other rating by more than a few Elo.
RATING_PRIOR_SD = 1000 / ELO_PER_UNIT
_ADVANTAGE_PRIOR_SD = 200 / ELO_PER_UNIT
_MIN_DISPERSION = 0.05
DENSE_PLAYERS = 500  # Up to this size, a dense fit takes less time than loading SciPy.
_MAX_STEPS = 500
_Z99 = 2.326  # Pins that are right are rejected in one table of a hundred.
_TOLERANCE = 1e-7  # The fit ends with a step this short, and is then far closer still.

_Key = TypeVar("_Key", bound=str | tuple[str, ...])


class Rating(msgspec.Struct, Generic[_Key], frozen=True):
    """One player's rating, with its errors and its results."""

    name: _Key
    elo: float
    error95: float
    """The 95% error of its difference from the anchor, or from the pinned players."""
    standard_error: float
    """Its standard error in Elo, if every other rating were known. Only its own games lower it."""
    wins: int
    draws: int
    losses: int
    repeats: int
    los: float | None = None
    """The likelihood that it is stronger than the next player. It is None if no chain of games
    links the two, if both are pinned, or if a very large fit could not afford it."""

    @property
    def games(self) -> int:
        return self.wins + self.draws + self.losses


class Ratings(msgspec.Struct, Generic[_Key], frozen=True):
    """The result of one fit, in Elo."""

    anchor: _Key | None
    first_seat_advantage: float
    ratings: list[Rating[_Key]]
    """The best comes first."""
    interval_excess: float | None = None
    """If the intervals are approximate, the largest share by which one may be too wide."""
    games_reject_pins: bool = False
    """Whether the results are too unlikely, given the differences between the pinned ratings."""


def fit_ratings(
    meetings: Iterable[tuple[_Key, _Key, int, int, int, int]],
    anchor: _Key | None = None,
    *,
    pins: Mapping[_Key, float] | None = None,
    unranked: Container[_Key] = (),
    intervals: bool = True,
    on_progress: Callable[[], None] = lambda: None,
) -> Ratings[_Key]:
    """Fit ratings to rows of: both seats, the first's wins, draws and losses, and the repeats.

    The anchor is rated 0, or else the players in `pins` have those ratings. With neither, the mean
    rating is 0. `los` passes over the `unranked` players. Without `intervals`, which take most of a
    large fit's time, each `error95` is infinite and there is no `los`. `on_progress` is called
    after each small piece of work. A fit that does not converge raises a ConvergenceError.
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
    given = {place[name]: elo for name, elo in (pins or {}).items()}
    given = given or ({} if anchor is None else {place[anchor]: 0.0})
    players = _Parameters(len(names), given)
    games = (first, second, results * weights[:, None])
    model = _Model(players, *games, on_progress)
    strengths, own = model.fit(), players.parameter_of

    origin = np.append(np.full(players.count, 1 / players.count), 0)
    if players.anchor is not None:
        origin = (np.arange(len(origin)) == players.anchor).astype(np.float64)
    elos = ((strengths - strengths @ origin)[own] + players.offsets) * ELO_PER_UNIT + players.level
    elos[list(given)] = list(given.values())
    order = np.argsort(-elos.round(6), kind="stable").tolist()
    errors, los, excess = np.full(len(names), np.inf), np.full(len(names), np.nan), None
    if intervals:
        variances = model.variances(strengths, origin)
        errors = Z95 * np.sqrt(np.maximum(variances.values[own], 0)) * ELO_PER_UNIT
        ranked = np.array([index for index in order if names[index] not in unranked], np.int64)
        gaps = -np.diff(elos[ranked]) / ELO_PER_UNIT
        los[ranked[:-1]] = model.likelihoods(strengths, variances, own[ranked], gaps)
        excess = variances.excess
    errors[list(given)] = 0
    standard_errors = ELO_PER_UNIT / np.sqrt(model.own_precisions(strengths)[own])
    totals = np.zeros((len(names), 4), dtype=np.int64)
    np.add.at(totals, first, table[:, 2:])
    np.add.at(totals, second, table[:, [4, 3, 2, 5]])
    ratings = [
        Rating(name, elo, error, standard_error, won, drawn, lost, repeats, chance)
        for name, elo, error, standard_error, (won, drawn, lost, repeats), chance in zip(
            names,
            elos.tolist(),
            errors.tolist(),
            standard_errors.tolist(),
            totals.tolist(),
            [None if isnan(chance) else chance for chance in los.tolist()],
            strict=True,
        )
    ]
    are_rejected = False
    if intervals and len(given) > 1:
        # This is a likelihood-ratio test against the fit that keeps only one of the pins.
        free = _Model(_Parameters(len(names), {min(given): 0.0}), *games, on_progress)
        deviance = 2 * (free.log_likelihood(free.fit()) - model.log_likelihood(strengths))
        are_rejected = deviance > _chi_squared_99(len(given) - 1)
    advantage = float(strengths[-1] * ELO_PER_UNIT)
    return Ratings(anchor, advantage, [ratings[index] for index in order], excess, are_rejected)


def _chi_squared_99(degrees: int) -> float:
    """Return the 99th percentile, by the approximation of Wilson and Hilferty."""
    variance = 2 / (9 * degrees)
    return degrees * (1 - variance + _Z99 * sqrt(variance)) ** 3


class _Parameters:
    """Which parameter each player's strength is, and its offset from that parameter."""

    def __init__(self, players: int, pins: Mapping[int, float]) -> None:
        pinned = sorted(pins)
        self.anchor = pinned[0] if pinned else None
        """The parameter that the pinned players share. It stands for the rating `level`."""
        self.level = fmean(pins.values()) if pins else 0.0
        self.offsets = np.zeros(players)
        self.offsets[pinned] = [(pins[player] - self.level) / ELO_PER_UNIT for player in pinned]
        leaders = np.arange(players)
        leaders[pinned] = pinned[:1]
        self.parameter_of: Indexes = np.unique(leaders, return_inverse=True)[1]
        self.count = players - len(pinned[1:])


class _Model:
    """The model's parameters are the players' strengths, and then the first seat's advantage."""

    def __init__(
        self,
        parameters: _Parameters,
        first: Indexes,
        second: Indexes,
        results: Floats,
        on_progress: Callable[[], None],
    ) -> None:
        players, anchor = parameters.count, parameters.anchor
        self._size = players + 1
        self._offsets = parameters.offsets[first] - parameters.offsets[second]
        first, second = parameters.parameter_of[first], parameters.parameter_of[second]
        self._first, self._second = first, second
        self._games = results.sum(axis=1)
        self._won, self._lost = (results[:, side] + results[:, 1] / 2 for side in (0, 2))
        self._draws = float(results[:, 1].sum())
        self._prior = np.array([RATING_PRIOR_SD] * players + [_ADVANTAGE_PRIOR_SD]) ** -2
        # The offsets add up to zero, so the pinned players' priors add up to one about zero.
        self._prior[:-1] *= np.bincount(parameters.parameter_of)
        self._on_progress = on_progress
        # These are the places of the values that `_precision_values` returns.
        everyone, advantage = np.arange(players), np.full(players, players)
        rows = np.concatenate([first, second, everyone, advantage, everyone, [players]])
        columns = np.concatenate([second, first, advantage, everyone, everyone, [players]])
        self._precision: DensePrecision | SparsePrecision
        if players <= DENSE_PLAYERS:
            self._precision = DensePrecision(self._size, rows, columns)
        else:
            from oxo_server.stats import sparse_precision

            self._precision = sparse_precision.SparsePrecision(
                self._size, rows, columns, anchor, on_progress
            )

    def fit(self) -> Floats:
        """Return the most probable parameters, by Newton's method."""
        parameters: Floats = np.zeros(self._size)
        for _ in range(_MAX_STEPS):
            self._on_progress()
            winning, losing = self._chances(parameters)
            residuals = self._won * losing - self._lost * winning
            gradient = self._by_parameter(residuals) - self._prior * parameters
            hessian = self._precision_values(self._games * winning * losing)
            step = self._precision.solve(hessian, gradient)
            parameters += step * self._safe_share(parameters, step, float(gradient @ step))
            if np.abs(step).max() < _TOLERANCE:
                return parameters
        raise ConvergenceError(f"{_MAX_STEPS} steps of Newton's method")

    def log_likelihood(self, parameters: Floats) -> float:
        leads = self._leads(parameters) + self._offsets
        return -float(self._won @ np.logaddexp(0, -leads) + self._lost @ np.logaddexp(0, leads))

    def variances(self, parameters: Floats, origin: Floats) -> Variances:
        information = self._information(parameters)
        by_meeting, by_prior = np.sqrt(information), np.sqrt(self._prior)

        def noise(random: np.random.Generator) -> Floats:
            of_results = self._by_parameter(by_meeting * random.standard_normal(len(by_meeting)))
            return np.asarray(of_results + by_prior * random.standard_normal(self._size))

        return self._precision.variances(self._precision_values(information), origin, noise)

    def likelihoods(
        self, parameters: Floats, variances: Variances, ranked: Indexes, gaps: Floats
    ) -> Floats:
        """Return how likely each of these strengths is to be above the next, or else NaN."""
        pairs = np.column_stack([ranked[:-1], ranked[1:]])
        groups = linked_groups(self._size, self._first, self._second)[pairs]
        known = (groups[:, 0] == groups[:, 1]) & (pairs[:, 0] != pairs[:, 1])
        found, precisions = np.full(len(pairs), np.nan), self.own_precisions(parameters)
        found[known] = likelihoods(pairs[known], gaps[known], variances, precisions)
        return found

    def own_precisions(self, parameters: Floats) -> Floats:
        """Return the precision matrix's diagonal."""
        # A game against itself tells nothing of a player's strength.
        information = self._information(parameters) * (self._first != self._second)
        return self._precision_values(information)[-self._size :]

    def _safe_share(self, parameters: Floats, step: Floats, slope: float) -> float:
        """Return how much of a step to take, since far from the optimum a whole one overshoots."""
        share, longest = 1.0, float(np.abs(self._leads(step)).max())
        # A step that moves no lead by more than 1 is sure to gain, however little.
        if longest > 1:
            before = self._log_posterior(parameters)
            while share * longest > 1 and (
                self._log_posterior(parameters + share * step) < before + share * slope / 4
            ):
                share /= 2
        return share

    def _log_posterior(self, parameters: Floats) -> float:
        return self.log_likelihood(parameters) - float(self._prior @ parameters**2 / 2)

    def _leads(self, parameters: Floats) -> Floats:
        return np.asarray(parameters[self._first] - parameters[self._second] + parameters[-1])

    def _chances(self, parameters: Floats) -> tuple[Floats, Floats]:
        """Return each seat's expected score. A tiny one would lose its digits as 1 - p."""
        odds = np.exp((self._leads(parameters) + self._offsets).clip(-500, 500))
        return odds / (1 + odds), 1 / (1 + odds)

    def _information(self, parameters: Floats) -> Floats:
        """Return what each meeting tells of its lead, allowing for draws."""
        winning, losing = self._chances(parameters)
        decisive = self._games * winning * losing
        # We add two decisive games, or a short run of draws would give a tiny standard error.
        drawable = 4 * float(decisive.sum()) + 2
        return np.asarray(decisive / max(1 - self._draws / drawable, _MIN_DISPERSION))

    def _by_parameter(self, by_meeting: Floats) -> Floats:
        """Add up a figure of each meeting for each parameter, with the sign of its effect."""
        ahead, behind = self._by_seat(by_meeting)
        return np.append(ahead - behind, by_meeting.sum())

    def _by_seat(self, by_meeting: Floats) -> list[Floats]:
        seats = (self._first, self._second)
        return [np.asarray(np.bincount(seat, by_meeting, self._size - 1), float) for seat in seats]

    def _precision_values(self, information: Floats) -> Floats:
        ahead, behind = self._by_seat(information)
        diagonal = np.append(ahead + behind, information.sum()) + self._prior
        return np.concatenate([-information, -information, *[ahead - behind] * 2, diagonal])
