"""How many games the ladder's pairing and a round robin need to rank simulated bots as well.

A ranking's error is the share of pairs of bots that it has in the wrong order.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import combinations, count, permutations
from random import Random
from statistics import fmean

import numpy as np

from oxo_server.ratings.leaderboard import Leaderboard
from oxo_server.ratings.pairing import BatchPairer, Candidate
from oxo_server.storage.players import Player

BOTS = 20
CYCLE = BOTS * (BOTS - 1)  # A round robin, from both seats.
CYCLES = (1, 2, 4, 8)
REFIT_EVERY = 10
DRAWS = 0.25  # Between equals.


class Field:
    """Simulated bots of known strength, and the results of their games so far."""

    def __init__(self, range_elo: float, seed: int) -> None:
        self.random = Random(seed)
        self.truth = {Player(f"bot{n}"): self.random.uniform(0, range_elo) for n in range(BOTS)}
        self._results: dict[tuple[Player, Player], list[int]] = defaultdict(lambda: [0, 0, 0])

    def play(self, first: Player, second: Player) -> None:
        expected = 1 / (1 + 10 ** ((self.truth[second] - self.truth[first]) / 400))
        draw = 4 * DRAWS * expected * (1 - expected)
        odds = (expected - draw / 2, draw, 1 - expected - draw / 2)
        self._results[first, second][self.random.choices(range(3), odds)[0]] += 1

    def leaderboard(self) -> Leaderboard:
        return Leaderboard([(*players, *results, 0) for players, results in self._results.items()])

    def ranking_error(self) -> float:
        leaderboard = self.leaderboard()
        elo = {player: leaderboard.estimate_of(player).elo for player in self.truth}
        pairs = combinations(sorted(self.truth, key=self.truth.__getitem__), 2)
        return fmean(
            (elo[weak] > elo[strong]) + (elo[weak] == elo[strong]) / 2 for weak, strong in pairs
        )

    def ladder(self) -> Iterator[tuple[Player, Player]]:
        candidates = [Candidate(player) for player in self.truth]
        pairer = BatchPairer(candidates)
        for number in count():
            if number % REFIT_EVERY == 0:
                leaderboard = self.leaderboard()
                for candidate in candidates:
                    candidate.update(leaderboard.estimate_of(candidate.player))
            first, second = pairer.next_pair()
            yield first.player, second.player

    def round_robin(self) -> Iterator[tuple[Player, Player]]:
        while True:
            yield from permutations(self.truth, 2)


def errors_after(range_elo: float, method: str, checkpoints: list[int], seed: int) -> list[float]:
    field, errors = Field(range_elo, seed), []
    for played, pair in enumerate(getattr(field, method)(), 1):
        field.play(*pair)
        if played in checkpoints:
            errors.append(field.ranking_error())
        if played == checkpoints[-1]:
            return errors
    raise AssertionError


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="fields for each figure")
    seeds = range(parser.parse_args().runs)
    cycles, steps = (
        [CYCLE * n for n in CYCLES],
        list(range(CYCLE // 4, CYCLE * max(CYCLES) + 1, CYCLE // 4)),
    )
    with ProcessPoolExecutor() as pool:
        for range_elo in (400, 1000, 2000):
            theirs, ours = (
                np.mean(list(pool.map(partial(errors_after, range_elo, *way), seeds)), axis=0)
                for way in (("round_robin", cycles), ("ladder", steps))
            )
            for games, error in zip(cycles, theirs, strict=True):
                # Errors fall, but for noise; `interp` needs them to rise.
                needed = np.interp(-error, np.maximum.accumulate(-ours), steps, right=np.nan)
                saving = f"{needed:,.0f} ({1 - needed / games:.0%} fewer)"
                print(
                    f"{BOTS} bots over {range_elo} Elo, {error:.1%} of pairs wrong: round robin"
                    f" {games:,} games, ladder {'more than tried' if np.isnan(needed) else saving}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
