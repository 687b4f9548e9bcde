"""Simulated matches of known strength: how often the SPRT errs, and the intervals hold."""

import argparse
import math
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import permutations
from random import Random

from scipy.optimize import brentq

from oxo_server.stats.elo import Z95, estimate
from oxo_server.stats.ratings import fit_ratings
from oxo_server.stats.sprt import Model, Sprt

DRAW_ELO = 100  # About 28% draws between equals.
OPENING_BIAS = 80  # Each opening favours one seat, so a pair's games are not independent.
ELO1 = 30
FIELD = 10


def chances(lead: float) -> list[float]:
    """Of a loss, a draw and a win. This is not the model that the ratings assume."""
    win, loss = (1 / (1 + 10 ** ((DRAW_ELO - side * lead) / 400)) for side in (1, -1))
    return [loss, 1 - win - loss, win]


def pair_chances(lead: float) -> list[float]:
    pair = [0.0] * 5
    for a, first in enumerate(chances(lead + OPENING_BIAS)):
        for b, second in enumerate(chances(lead - OPENING_BIAS)):
            pair[a + b] += first * second
    return pair


def pairs_worth(elo: float, model: Model) -> list[float]:
    figure = "nelo" if model == "normalized" else "elo"
    lead = brentq(lambda x: getattr(estimate(pair_chances(x)), figure) - elo, -300, 300)
    return pair_chances(lead)


def run_sprt(sprt: Sprt, truth: list[float], seed: int) -> tuple[str, int]:
    random, counts = Random(seed), [0] * 5
    while not (verdict := sprt.verdict(sprt.llr(counts))):
        counts[random.choices(range(5), truth)[0]] += 1
    return verdict, sum(counts)


def match_covers(pairs: int, truth: list[float], seed: int) -> bool:
    drawn = Counter(Random(seed).choices(range(5), truth, k=pairs))
    found = estimate([drawn[index] for index in range(5)])
    return found.error95 is not None and abs(found.elo - estimate(truth).elo) <= found.error95


def rating_covers(games: int, seed: int) -> bool:
    """For one bot of a round robin, so that the trials are independent."""
    random = Random(seed)
    strengths = {f"bot{number}": random.gauss(0, 150) for number in range(FIELD)}
    meetings = []
    for first, second in permutations(strengths, 2):
        expected = 1 / (1 + 10 ** ((strengths[second] - strengths[first] - 30) / 400))
        odds = chances(brentq(partial(_score_over, expected), -3000, 3000))
        results = random.choices("ldw", odds, k=games // 2)
        meetings.append((first, second, *map(results.count, "wdl"), 0))
    rating = next(r for r in fit_ratings(meetings, "bot0").ratings if r.name == "bot1")
    return abs(rating.elo - strengths["bot1"] + strengths["bot0"]) <= rating.error95


def _score_over(expected: float, lead: float) -> float:
    _, draw, win = chances(lead)
    return win + draw / 2 - expected


def share(trials: list[bool]) -> str:
    mean = sum(trials) / len(trials)
    return f"{mean:.1%} ± {Z95 * math.sqrt(mean * (1 - mean) / len(trials)):.1%}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2000, help="simulations for each figure")
    seeds = range(parser.parse_args().runs)
    with ProcessPoolExecutor() as pool:
        each = partial(pool.map, chunksize=50)
        for model in ("normalized", "logistic"):
            for elo, wrong in ((0, "H1"), (ELO1, "H0")):
                test = partial(run_sprt, Sprt(0, ELO1, model=model), pairs_worth(elo, model))
                ends = list(each(test, seeds))
                errs = share([verdict == wrong for verdict, _ in ends])
                length = sum(pairs for _, pairs in ends) / len(ends)
                print(f"SPRT [0, {ELO1}] {model} at {elo}: errs {errs}, {length:.0f} pairs")
        for pairs in (10, 50, 500):
            covered = each(partial(match_covers, pairs, pairs_worth(40, "logistic")), seeds)
            print(f"a match of {pairs} pairs at +40: the interval holds {share(list(covered))}")
        for games in (2, 10, 100):
            covered = each(partial(rating_covers, games), seeds)
            print(f"{FIELD} bots, {games} games a pairing: it holds {share(list(covered))}")


if __name__ == "__main__":
    main()
