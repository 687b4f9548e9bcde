"""Measures each level of `best` against the level below it, and the first against `random`."""

import argparse
import tempfile

from benchmarks._running import Targets, oxo_json
from benchmarks.strength import describe, interval
from oxo_bots.best.levels import FULL_STRENGTH, LEVELS
from oxo_engine import get_game

MOVETIME_MS = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", nargs="*", default=["ultimate", "oxo-b"])
    parser.add_argument("--games", type=int, default=400, help="the top level plays a quarter")
    parser.add_argument("--top", type=int, default=FULL_STRENGTH, help="the last level to measure")
    parser.add_argument("--concurrency", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, Targets() as targets:
        for game in map(get_game, arguments.game):
            for level in range(min(LEVELS), arguments.top + 1):
                below = ["below=random"]
                if level - 1 in LEVELS:
                    below = ["below=best", f"--set=below.Level={level - 1}"]
                games = arguments.games // 4 if level == FULL_STRENGTH else arguments.games
                result = oxo_json(
                    *("match", "best", *below, f"--set=best.Level={level}", "--game", game.name),
                    *("--games", games, "--movetime", MOVETIME_MS, "--seed", 1),
                    *("--concurrency", arguments.concurrency, "--db", f"{directory}/games.db"),
                    *(["--adjust-luck"] if game.has_dice else []),
                )
                score, error = interval(result)
                title = f"{game.name}, level {level}, the low end of its interval"
                targets.at_least(title, score - error, 0.5, describe(result))


if __name__ == "__main__":
    main()
