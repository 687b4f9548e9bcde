"""Measures each level of `best` against the level below it, and the first against `random`."""

import argparse
import tempfile

from benchmarks._running import oxo_json
from benchmarks.strength import describe
from oxo_bots.best.levels import LEVELS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", nargs="*", default=["ultimate", "oxo-b"])
    parser.add_argument("--games", type=int, default=100)
    parser.add_argument("--top", type=int, default=9, help="the last level to measure")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        for game in arguments.game:
            for level in range(min(LEVELS), arguments.top + 1):
                below = ["below=random"]
                if level - 1 in LEVELS:
                    below = ["below=best", f"--set=below.Level={level - 1}"]
                result = oxo_json(
                    *("match", "best", *below, f"--set=best.Level={level}", "--game", game),
                    *("--games", arguments.games, "--movetime", 100, "--seed", 1),
                    *("--db", f"{directory}/games.db"),
                )
                print(f"{game}, level {level}: {describe(result)}", flush=True)


if __name__ == "__main__":
    main()
