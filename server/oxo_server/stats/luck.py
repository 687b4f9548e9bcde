"""A dice match's score, interval and SPRT, with the luck of the dice subtracted.

A pair's luck has mean zero, so its score minus any share of its luck is unbiased, provided that the
share does not depend on that pair. The pairs are therefore dealt into folds by their numbers, and
each fold's share is fitted to the other folds. docs/luck.md gives the formulas.
"""

import math
from statistics import NormalDist
from typing import NamedTuple, Self

import msgspec

from oxo_server.stats.elo import NORMALIZED_SCALE, Z95, elo_of, max_los
from oxo_server.stats.sprt import Sprt

FOLDS = 16
_GAMES_PER_PAIR = 2
# A share is fitted to no fewer pairs than this.
_MIN_FITTED_PAIRS = 6
# No luck is subtracted until its slope is this many standard errors above zero.
_MIN_T = 2.0
# A few pairs may agree by chance, so their squared deviations count as at least this in total. It
# is what one pair adds by differing from all the others by a whole game.
_MIN_SQUARES = 0.25
# Dividing by this many fewer pairs gives the variance of Student's t, which allows for the error in
# an estimated variance.
_LOST_PAIRS = 3
# Far from even, the deviation depends on rare upsets, which a short match may not have seen. We add
# this times the square of the normalized bounds' midpoint to the squares, as simulation found best.
_UPSET = 1.5
_ROUNDING = 1e-9  # A sum of squares below this is zero.


class AdjustedEstimate(msgspec.Struct, frozen=True):
    """The first bot's adjusted score and Elo, the Elo's 95% error, and likelihood of superiority.

    A figure that the pairs cannot give is None.
    """

    score: float | None = None
    elo: float | None = None
    error95: float | None = None
    los: float = 0.5


class _Sums(NamedTuple):
    """Sums over some pairs of products of x, a pair's score minus ½, and of u, its luck."""

    n: float = 0.0
    x: float = 0.0
    xx: float = 0.0
    xxx: float = 0.0
    xxxx: float = 0.0
    u: float = 0.0
    uu: float = 0.0
    xu: float = 0.0
    xxu: float = 0.0

    @classmethod
    def of_pair(cls, x: float, u: float) -> Self:
        return cls(1, x, x**2, x**3, x**4, u, u * u, x * u, x * x * u)

    def plus(self, other: "_Sums") -> "_Sums":
        return _Sums._make([a + b for a, b in zip(self, other, strict=True)])

    def minus(self, other: "_Sums") -> "_Sums":
        return _Sums._make([a - b for a, b in zip(self, other, strict=True)])

    def with_share(self, share: float) -> "_Sums":
        """The sums that these pairs would have with only this share of their luck."""
        n, x, xx, xxx, xxxx, u, uu, xu, xxu = self
        return _Sums._make((n, x, xx, xxx, xxxx, share * u, share**2 * uu, share * xu, share * xxu))

    def squares(self, a: float, b: float = 0.0, c: float = 0.0) -> float:
        """The sum of the squared deviations of ax + bu + cx² from its mean."""
        total = a * self.x + b * self.u + c * self.xx
        own = a * a * self.xx + b * b * self.uu + c * c * self.xxxx
        mixed = a * b * self.xu + a * c * self.xxx + b * c * self.xxu
        return own + 2 * mixed - total * total / self.n


class LuckAdjuster:
    """Collects a match's pairs, in any order and in constant memory, and gives adjusted figures.

    A `weight` is the share of the games that are distinct. N pairs count as weight times N.
    """

    def __init__(self) -> None:
        self._folds = [_Sums()] * FOLDS

    def add(self, number: int, score: float, luck: float) -> None:
        """Add a pair, given its first game's number and the first bot's means over its games."""
        if not (0 <= score <= 1 and math.isfinite(luck)):
            raise ValueError(f"pair {number} cannot have a score of {score} and a luck of {luck}")
        fold = number // _GAMES_PER_PAIR % FOLDS
        self._folds[fold] = self._folds[fold].plus(_Sums.of_pair(score - 0.5, luck))

    def estimate(self, weight: float = 1.0) -> AdjustedEstimate:
        sums = self._subtracted()
        pairs = _evidence(sums, weight)
        if not pairs:
            return AdjustedEstimate()
        mean = 0.5 + (sums.x - sums.u) / sums.n
        plain, adjusted = sums.squares(1) / sums.n, sums.squares(1, -1) / sums.n
        variance = _cautious_variance(adjusted, pairs)
        if plain > _ROUNDING:
            # Where there is no luck to subtract, caution alone must not widen the plain interval.
            variance = min(variance, max(plain, adjusted))
        error = math.sqrt(variance / pairs)
        low, high = elo_of(mean - Z95 * error), elo_of(mean + Z95 * error)
        doubt = max(1 - max_los(_GAMES_PER_PAIR * pairs), math.ulp(1.0))
        return AdjustedEstimate(
            score=min(max(mean, 0.0), 1.0),
            elo=elo_of(mean),
            error95=None if low is None or high is None else (high - low) / 2,
            los=min(max(NormalDist().cdf((mean - 0.5) / error), doubt), 1 - doubt),
        )

    def llr(self, sprt: Sprt, weight: float = 1.0) -> float:
        """Return the log-likelihood ratio of H1 to H0, for normally distributed results."""
        sums = self._subtracted()
        pairs = _evidence(sums, weight)
        if not pairs:
            return 0.0
        if sprt.model == "normalized":
            lead0, lead1, observed = _normalized_test(sprt, sums, pairs)
        else:
            lead0, lead1, observed = _logistic_test(sprt, sums)
        lead = (sums.x - sums.u) / sums.n
        variance = _cautious_variance(observed, pairs)
        return pairs * (lead1 - lead0) * (2 * lead - lead0 - lead1) / (2 * variance)

    @property
    def share(self) -> float:
        """The share of its luck to subtract from a pair that has not been added."""
        return _share(_total(self._folds))

    @property
    def variance_ratio(self) -> float | None:
        """A pair's plain variance divided by its adjusted one, or None if either is zero."""
        sums = self._subtracted()
        if not sums.n:
            return None
        plain, adjusted = sums.squares(1), sums.squares(1, -1)
        return plain / adjusted if min(plain, adjusted) > _ROUNDING else None

    def _subtracted(self) -> _Sums:
        """The sums over all pairs, in which u is the part of a pair's luck that is subtracted."""
        total = _total(self._folds)
        return _total([fold.with_share(_share(total.minus(fold))) for fold in self._folds])


def _total(parts: list[_Sums]) -> _Sums:
    return _Sums._make(map(sum, zip(*parts, strict=True)))


def _share(sums: _Sums) -> float:
    """The slope of these pairs' scores on their luck, from 0 to 1, and shrunk by its uncertainty.

    Between weak bots the slope is mostly noise, and subtracting by it would add variance.
    """
    if sums.n < _MIN_FITTED_PAIRS:
        return 0.0
    luck_squares, products = sums.squares(0, 1), sums.xu - sums.x * sums.u / sums.n
    if min(luck_squares, products) < _ROUNDING:
        return 0.0
    slope = products / luck_squares
    slope_variance = sums.squares(1, -slope) / (sums.n - 1 - _LOST_PAIRS) / luck_squares
    return min(max(slope - _MIN_T**2 * slope_variance / slope, 0.0), 1.0)


def _logistic_test(sprt: Sprt, sums: _Sums) -> tuple[float, float, float]:
    """Return the scores above ½ that logistic bounds stand for, and the variance to test with."""
    lead0, lead1 = (1 / (1 + 10 ** (-elo / 400)) - 0.5 for elo in (sprt.elo0, sprt.elo1))
    plain, adjusted = sums.squares(1), sums.squares(1, -1)
    # A run of results more lopsided than the bounds also has less variance than they imply, and so
    # would count twice. We add what it lacks: a pair's variance is about (¼ - lead²)/2.
    middle = (lead0 + lead1) / 2
    lacking = max(middle * (sums.x / sums.n - middle), 0.0)
    unexplained = (adjusted + _MIN_SQUARES) / (plain + _MIN_SQUARES)
    return lead0, lead1, adjusted / sums.n + lacking * unexplained


def _normalized_test(sprt: Sprt, sums: _Sums, pairs: float) -> tuple[float, float, float]:
    """Return the scores above ½ that normalized bounds stand for, and the variance to test with."""
    # Normalized Elo counts deviations of the plain results, so it means what it does unadjusted.
    deviation = math.sqrt(max(sums.squares(1) / sums.n, _MIN_SQUARES / max(pairs, 1)))
    t0, t1 = (elo * math.sqrt(_GAMES_PER_PAIR) / NORMALIZED_SCALE for elo in (sprt.elo0, sprt.elo1))
    # That deviation is an estimate too. By the delta method, each pair moves the bounds' midpoint
    # by k(x - mean)², so this term belongs in the variance.
    middle = (t0 + t1) / 2
    k = middle / (2 * deviation)
    observed = sums.squares(1 + 2 * k * sums.x / sums.n, -1, -k) / sums.n
    return t0 * deviation, t1 * deviation, observed + _UPSET * middle**2 / max(pairs, 1)


def _evidence(sums: _Sums, weight: float) -> float:
    if not 0 <= weight <= 1:
        raise ValueError(f"a weight is from 0 to 1, not {weight}")
    return weight * sums.n


def _cautious_variance(observed: float, pairs: float) -> float:
    """The variance to assume for a pair, which is above the observed one when pairs are few."""
    return max(observed * max(pairs, 1), _MIN_SQUARES) / max(pairs - _LOST_PAIRS, 1)
