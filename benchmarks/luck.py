"""How far subtracting the dice's luck cuts a pair's variance, and what measuring the luck costs."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from random import Random

from benchmarks._dice_matches import GAMES, Match, Pair, adjuster_of, pairs_of
from benchmarks._running import Targets
from oxo_bots.best.luck import LuckMeter
from oxo_engine import GameRecord, verify
from oxo_server.stats.elo import Z95

MAX_MS = 20
NO_HARM = 0.99  # The ratio is itself an estimate, so one of exactly 1 may come out just under.
RATIOS = {
    Match("best", "mcts", "oxo-a"): 4,
    Match("best", "mcts", "oxo-b"): 4,
    Match("best", "mcts", "oxo-c"): 2,
    Match("best", "mcts", "oxo-d"): 2,
    Match("best", "mcts", "oxo-all"): 2,
    Match("best", "mcts", "oxo-b", own_board=True): 2,
    Match("best", "greedy", "oxo-b"): NO_HARM,
    Match("greedy", "greedy", "oxo-c"): NO_HARM,
    Match("greedy", "random", "oxo-b"): NO_HARM,
    Match("random", "random", "oxo-b"): NO_HARM,
}
RESAMPLES, TIMED_GAMES = 200, 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=GAMES, help="an even number, for each match")
    parser.add_argument("--folder", type=Path, help="keep the games here, and reuse those it has")
    arguments = parser.parse_args()
    meter = LuckMeter(print)
    with tempfile.TemporaryDirectory() as directory, Targets() as targets:
        for match, target in RATIOS.items():
            records = match.records(arguments.games, arguments.folder or Path(directory))
            pairs = pairs_of(records, meter)
            scores, lucks = zip(*pairs, strict=True)
            print(f"{match}: it scores {mean_of(scores)}, and its luck is {mean_of(lucks)}")
            targets.at_least("  plain over adjusted variance", ratio_of(pairs), target, span(pairs))
            cost, baseline = (ms_a_game(job, records) for job in (meter.luck_of, verify))
            about = f"which is {cost / baseline:.1f} times the cost of verifying it"
            if match.bot == "best":
                targets.at_most("  ms of CPU a game", cost, MAX_MS, about)
            else:
                print(f"  ms of CPU a game: {cost:.3g}, {about}", flush=True)


def ratio_of(pairs: list[Pair]) -> float:
    # There is no ratio if every pair had the same score, and then nothing is subtracted.
    return adjuster_of(pairs).variance_ratio or 1.0


def span(pairs: list[Pair]) -> str:
    """The ratio's 95% interval, by the bootstrap."""
    random = Random(0)
    ratios = [ratio_of(random.choices(pairs, k=len(pairs))) for _ in range(RESAMPLES)]
    low, *_, high = statistics.quantiles(ratios, n=40)
    return f"from {low:.2f} to {high:.2f}"


def mean_of(values: tuple[float, ...]) -> str:
    error = Z95 * statistics.stdev(values) / len(values) ** 0.5
    return f"{statistics.fmean(values):.1%} ± {error:.1%}"


def ms_a_game(job: Callable[[GameRecord], object], records: list[GameRecord]) -> float:
    timed, start = records[:TIMED_GAMES], time.thread_time()
    for record in timed:
        job(record)
    return (time.thread_time() - start) * 1000 / len(timed)


if __name__ == "__main__":
    main()
