"""How much of the Elo that a poor start has lost does `oxo tune` win back, in simulation?

Elo is quadratic in each parameter, every start is 0.4 of its range from the optimum, and no game is
drawn. The runs use the command's own `Tuner`, with its default gains and lag.
"""

import argparse
import statistics
from random import Random

from benchmarks._running import Targets
from oxo_server.stats.spsa import DEFAULT_C_END, Parameter, Spsa, Tuner, default_lag, default_r_end

DISTANCE = 0.4
TARGET_PERCENT = 85
CASES = [(2, 200, 1_500), (6, 40, 10_000)]  # Each is parameters, Elo lost and pairs.
SHORT_CASES = [(1, 200, 100), (2, 200, 300), (6, 40, 1_000)]
FISHTEST_GAINS = (0.05, 0.002)


def won_back(
    lost_elo: float, count: int, gains: tuple[float, float], pairs: int, run: int
) -> float:
    random = Random(f"{count} {run}")
    starts = [random.uniform(0.1, 0.3) for _ in range(count)]
    optimum = [start + DISTANCE for start in starts]

    def loss(values: list[float]) -> float:
        squares = sum((value - best) ** 2 for value, best in zip(values, optimum, strict=True))
        return lost_elo * squares / (count * DISTANCE**2)

    parameters = tuple(Parameter(f"p{i}", start, 0, 1, False) for i, start in enumerate(starts))
    tuner = Tuner(Spsa(parameters, pairs, *gains, default_lag(pairs)), str(run))
    for pair in range(1, pairs + 1):
        plus, minus = tuner.sides(pair)
        chance = 1 / (1 + 10 ** ((loss(plus) - loss(minus)) / 400))
        tuner.step(sum(1 if random.random() < chance else -1 for _ in range(2)))
    return 100 * (1 - loss(list(tuner.best.values())) / lost_elo)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs = range(parser.parse_args().runs)
    with Targets() as targets:
        for case in (*CASES, *SHORT_CASES):
            count, lost_elo, pairs = case
            ours, baseline = (
                [won_back(lost_elo, count, gains, pairs, run) for run in runs]
                for gains in ((DEFAULT_C_END, default_r_end(pairs)), FISHTEST_GAINS)
            )
            title = f"{count} parameters, {lost_elo} Elo lost, {pairs:,} pairs: median % won back"
            about = (
                f"the worst tenth are under {statistics.quantiles(ours, n=10)[0]:.0f};"
                f" fishtest's usual gains give {statistics.median(baseline):.0f}"
            )
            if case in CASES:
                targets.at_least(title, statistics.median(ours), TARGET_PERCENT, about)
            else:
                print(f"{title}: {statistics.median(ours):.3g}; {about}", flush=True)


if __name__ == "__main__":
    main()
