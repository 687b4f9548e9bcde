"""What `best` gains from a second thread, in nodes and in a match. It needs two idle cores."""

import argparse
import tempfile

from benchmarks._running import Targets, oxo_json
from benchmarks.strength import describe, score_of


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="ultimate-count")
    parser.add_argument("--games", type=int, default=1200)
    parser.add_argument("--movetime", type=int, default=10)
    arguments = parser.parse_args()
    one, two = (
        oxo_json("analyse", "--game", arguments.game, "--threads", threads)["nodes"]
        for threads in (1, 2)
    )
    print(f"nodes in a second: {one:,} and {two:,}, or {two / one:.2f} times as many", flush=True)
    with tempfile.TemporaryDirectory() as directory, Targets() as targets:
        result = oxo_json(
            *("match", "two=best", "one=best", "--set", "two.Threads=2", "--game", arguments.game),
            *("--games", arguments.games, "--movetime", arguments.movetime, "--concurrency", 1),
            *("--seed", 1, "--db", f"{directory}/games.db"),
        )
        targets.at_least("two threads against one", score_of(result), 0.5, describe(result))


if __name__ == "__main__":
    main()
