"""Estimating an Elo difference from a match's results.

`counts` runs from the worst result to the best. It has five entries for pairs of games (the
pentanomial), or three for single games: losses, draws and wins.
"""

import math
from collections.abc import Sequence
from statistics import NormalDist

import msgspec

Z95 = 1.959964
MAX_LOS = 0.9999  # No number of games gives a certainty.
ELO_PER_UNIT = 400 / math.log(10)
NORMALIZED_SCALE = 800 / math.log(10)


class Estimate(msgspec.Struct, frozen=True):
    """An Elo difference, its 95% error, the likelihood of superiority, and normalized Elo.

    A figure that is not finite, or that the results cannot give, is None.
    """

    elo: float | None = None
    error95: float | None = None
    los: float = 0.5
    nelo: float | None = None


def scores_for(counts: Sequence[float]) -> list[float]:
    return [index / (len(counts) - 1) for index in range(len(counts))]


def games_per_sample(counts: Sequence[float]) -> int:
    return len(counts) // 2


def mean_and_variance(counts: Sequence[float]) -> tuple[float, float]:
    total, cases = sum(counts), list(zip(counts, scores_for(counts), strict=True))
    mean = sum(count * score for count, score in cases) / total
    return mean, sum(count * (score - mean) ** 2 for count, score in cases) / total


def elo_of(score: float) -> float | None:
    return 400 * math.log10(score / (1 - score)) if 0 < score < 1 else None


def max_los(games: float) -> float:
    """Return the most that so many games can show, which is when one bot has won them all.

    It is the chance that such a bot is the better one, if every strength was equally likely before.
    """
    return 1 - math.pow(0.5, games + 1)


def estimate(counts: Sequence[int], weight: float = 1.0) -> Estimate:
    """Return the figures, with each sample worth `weight` as evidence."""
    if not any(counts):
        return Estimate()
    mean, variance = mean_and_variance(counts)
    samples = weight * sum(counts)
    games = samples * games_per_sample(counts)
    if variance == 0:
        # Equal samples give no measure of the noise. The lead counts as that many straight wins.
        los = max_los(abs(2 * mean - 1) * games)
        return Estimate(elo_of(mean), None, los if mean > 0.5 else 1 - los, None)
    error = math.sqrt(variance / samples)
    low, high = elo_of(mean - Z95 * error), elo_of(mean + Z95 * error)
    return Estimate(
        elo=elo_of(mean),
        error95=None if low is None or high is None else (high - low) / 2,
        los=min(max(NormalDist().cdf((mean - 0.5) / error), 1 - max_los(games)), max_los(games)),
        nelo=NORMALIZED_SCALE * (mean - 0.5) / math.sqrt(games_per_sample(counts) * variance),
    )
