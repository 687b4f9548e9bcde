"""The generalized sequential probability ratio test, as fishtest defines it."""

import math
from collections.abc import Sequence
from typing import Literal

import msgspec

from oxo_engine import InputError
from oxo_server.stats.elo import NORMALIZED_SCALE, games_per_sample, mean_and_variance, scores_for

Model = Literal["normalized", "logistic"]

DEFAULT_ERROR_RATE = 0.05
# With a normalized bound beyond this, the fit may have no solution.
MAX_BOUND = {"normalized": 230.0, "logistic": 1000.0}
_ZERO_COUNT = 0.001  # As in fishtest, this replaces a count of 0, so every logarithm is finite.
_MAX_ITERATIONS = 10
_TOLERANCE = 1e-9


class Sprt(msgspec.Struct, frozen=True):
    """A test between two Elo differences: `elo0` (H0) and `elo1` (H1).

    `alpha` and `beta` are the chances of wrongly accepting H1 and H0. The struct is stored with an
    event, so its fields are fixed.
    """

    elo0: float
    elo1: float
    alpha: float = DEFAULT_ERROR_RATE
    beta: float = DEFAULT_ERROR_RATE
    model: Model = "normalized"

    def __post_init__(self) -> None:
        cap = MAX_BOUND[self.model]
        if not -cap <= self.elo0 < self.elo1 <= cap:
            raise InputError(
                f"the SPRT's bounds must rise, and lie from {-cap:g} to {cap:g} {self.model} Elo"
            )
        if not (self.alpha > 0 and self.beta > 0 and self.alpha + self.beta < 1):
            raise InputError("alpha and beta must be above 0, and add up to less than 1")

    @property
    def bounds(self) -> tuple[float, float]:
        return math.log(self.beta / (1 - self.alpha)), math.log((1 - self.beta) / self.alpha)

    def llr(self, counts: Sequence[int]) -> float:
        """Return the log-likelihood ratio of H1 to H0. elo.py describes `counts`."""
        if not any(counts):
            return 0.0
        padded = [count or _ZERO_COUNT for count in counts]
        observed = [count / sum(padded) for count in padded]
        fit = _fit_normalized if self.model == "normalized" else _fit_logistic
        under = zip(padded, fit(observed, self.elo0), fit(observed, self.elo1), strict=True)
        return sum(count * math.log(q1 / q0) for count, q0, q1 in under)

    def verdict(self, llr: float) -> Literal["H0", "H1"] | None:
        lower, upper = self.bounds
        return "H1" if llr >= upper else "H0" if llr <= lower else None


def _fit_logistic(observed: list[float], elo: float) -> list[float]:
    expected = 1 / (1 + 10 ** (-elo / 400))
    return _tilt(observed, [score - expected for score in scores_for(observed)])


def _fit_normalized(observed: list[float], elo: float) -> list[float]:
    t = elo * math.sqrt(games_per_sample(observed)) / NORMALIZED_SCALE
    fitted = [1 / len(observed)] * len(observed)
    for _ in range(_MAX_ITERATIONS):
        mean, variance = mean_and_variance(fitted)
        deviation = math.sqrt(variance)
        gaps = [
            score - 0.5 - t * deviation * (1 + ((score - mean) / deviation) ** 2) / 2
            for score in scores_for(observed)
        ]
        before, fitted = fitted, _tilt(observed, gaps)
        if max(abs(old - new) for old, new in zip(before, fitted, strict=True)) < _TOLERANCE:
            break
    return fitted


def _tilt(observed: list[float], gaps: list[float]) -> list[float]:
    """Return the distribution nearest to `observed` under which the gaps average zero."""
    # This import takes half a second, and most matches never need it.
    from scipy.optimize import brentq

    cases = list(zip(observed, gaps, strict=True))

    def mean_gap(theta: float) -> float:
        return sum(p * gap / (1 + theta * gap) for p, gap in cases)

    # No probability can pass 1, so the root is at least this far from each pole.
    low = max((p / 2 - 1) / gap for p, gap in cases if gap > 0)
    high = min((p / 2 - 1) / gap for p, gap in cases if gap < 0)
    theta = brentq(mean_gap, low, high, xtol=1e-15)
    return [p / (1 + theta * gap) for p, gap in cases]
