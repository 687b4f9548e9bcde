"""Simulated luck-adjusted matches: whether the score is unbiased, and intervals and SPRTs hold.

The matches are drawn from the real pairs of `luck`'s games, with their luck centred on zero. For an
SPRT, those pairs are reweighted until the true strength lies exactly on one of its bounds.
"""

import argparse
import math
import statistics
import tempfile
from collections.abc import Iterator
from itertools import accumulate, islice
from pathlib import Path
from random import Random
from typing import NamedTuple

from scipy.optimize import brentq

from benchmarks._dice_matches import GAMES, Match, Pair, adjuster_of, pairs_of
from benchmarks._running import Targets
from oxo_bots.best.luck import LuckMeter
from oxo_server.stats.elo import NORMALIZED_SCALE, Z95, elo_of
from oxo_server.stats.luck import LuckAdjuster
from oxo_server.stats.sprt import DEFAULT_ERROR_RATE, Sprt

NEAR = Sprt(0, 50), Sprt(0, 50, model="logistic")
FAR = Sprt(170, 230), Sprt(350, 500, model="logistic")
CASES = {
    "strong": (Match("best", "mcts", "oxo-b"), NEAR),
    "weak": (Match("random", "random", "oxo-b"), NEAR),
    "lopsided": (Match("best", "greedy", "oxo-b"), FAR),
}
LENGTHS = 5, 10, 25, 200
RUNS_PER_SPRT_RUN = 4  # A match of fixed length is this much cheaper, so it gets more runs.
PLAIN_RUNS = 100  # The plain SPRT is slow to compute, and only its mean length is wanted.
MAX_HARM = 1.02
TOLERANCE = 3  # A figure misses its target only by more than this many standard errors.


class Population(NamedTuple):
    """Pairs to draw from, and the chance of each. Their mean luck is zero."""

    pairs: list[Pair]
    chances: list[float]

    @classmethod
    def of(cls, pairs: list[Pair], tilt: float = 0.0) -> "Population":
        """A `tilt` above zero makes the pairs with high scores more likely."""
        weights = [math.exp(tilt * score) for score, _ in pairs]
        total = sum(weights)
        chances = [weight / total for weight in weights]
        luck = sum(chance * pair[1] for chance, pair in zip(chances, pairs, strict=True))
        return cls([(score, own - luck) for score, own in pairs], chances)

    @classmethod
    def worth(cls, pairs: list[Pair], elo: float, model: str) -> "Population":
        return cls.of(pairs, brentq(lambda tilt: cls.of(pairs, tilt).elo(model) - elo, -15, 15))

    def moment(self, power: int) -> float:
        return sum(p * score**power for (score, _), p in zip(*self, strict=True))

    def elo(self, model: str = "logistic") -> float:
        mean = self.moment(1)
        if model == "logistic":
            return elo_of(mean)
        return NORMALIZED_SCALE * (mean - 0.5) / math.sqrt(2 * (self.moment(2) - mean**2))

    def draws(self, random: Random) -> Iterator[Pair]:
        cumulative = list(accumulate(self.chances))
        while True:
            yield from random.choices(self.pairs, cum_weights=cumulative, k=len(self.pairs))


def check_estimates(population: Population, length: int, runs: int, targets: Targets) -> None:
    draws, score, elo = population.draws(Random(length)), population.moment(1), population.elo()
    errors, plain_errors, given, wrong = [], [], 0, 0
    for _ in range(runs):
        pairs = list(islice(draws, length))
        found = adjuster_of(pairs).estimate()
        errors.append(found.score - score)
        plain_errors.append(sum(pair[0] for pair in pairs) / length - score)
        if found.error95 is not None:
            given += 1
            wrong += abs(found.elo - elo) > found.error95
    print(f"  {length} pairs")
    bias, error = statistics.fmean(errors), statistics.stdev(errors) / math.sqrt(runs)
    about = f"it is {bias:+.2%} ± {Z95 * error:.2%}"
    targets.at_most("    bias, in standard errors", abs(bias) / error, TOLERANCE, about)
    harm = sum(error**2 for error in errors) / sum(error**2 for error in plain_errors)
    targets.at_most("    squared error, adjusted over plain", harm, MAX_HARM)
    about = f"{given / runs:.0%} of the matches give one"
    check_rate("    wrong intervals", wrong, runs, targets, about)


def check_sprt(pairs: list[Pair], sprt: Sprt, runs: int, targets: Targets) -> None:
    for elo, wrong in (sprt.elo0, "H1"), (sprt.elo1, "H0"):
        draws = Population.worth(pairs, elo, sprt.model).draws(Random(f"{sprt} {elo}"))
        verdicts, lengths = zip(*(run_adjusted(sprt, draws) for _ in range(runs)), strict=True)
        plain = statistics.fmean(run_plain(sprt, draws) for _ in range(PLAIN_RUNS))
        about = f"in {statistics.fmean(lengths):.0f} pairs, where the plain test takes {plain:.0f}"
        title = f"  SPRT [{sprt.elo0}, {sprt.elo1}] {sprt.model} at {elo} errs"
        check_rate(title, verdicts.count(wrong), runs, targets, about)


def check_rate(title: str, errors: int, runs: int, targets: Targets, about: str) -> None:
    rate = DEFAULT_ERROR_RATE
    allowed = rate + TOLERANCE * math.sqrt(rate * (1 - rate) / runs)
    targets.at_most(f"{title}, %", 100 * errors / runs, round(100 * allowed, 1), about)


def run_adjusted(sprt: Sprt, draws: Iterator[Pair]) -> tuple[str, int]:
    adjuster, played = LuckAdjuster(), 0
    while not (verdict := sprt.verdict(adjuster.llr(sprt))):
        adjuster.add(2 * played + 1, *next(draws))
        played += 1
    return verdict, played


def run_plain(sprt: Sprt, draws: Iterator[Pair]) -> int:
    counts = [0] * 5
    while not sprt.verdict(sprt.llr(counts)):
        counts[round(4 * next(draws)[0])] += 1
    return sum(counts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000, help="simulations for each SPRT figure")
    parser.add_argument("--games", type=int, default=GAMES, help="real games for each case")
    parser.add_argument("--folder", type=Path, help="keep the games here, and reuse those it has")
    arguments = parser.parse_args()
    meter = LuckMeter(print)
    with tempfile.TemporaryDirectory() as directory, Targets() as targets:
        for name, (match, sprts) in CASES.items():
            records = match.records(arguments.games, arguments.folder or Path(directory))
            pairs = pairs_of(records, meter)
            population = Population.of(pairs)
            print(f"{name}: {match}, which scores {population.moment(1):.1%}")
            for length in LENGTHS:
                check_estimates(population, length, arguments.runs * RUNS_PER_SPRT_RUN, targets)
            for sprt in sprts:
                check_sprt(pairs, sprt, arguments.runs, targets)


if __name__ == "__main__":
    main()
