"""How many more games two workers play than one, start-up included, with node-limited mcts."""

import argparse
import tempfile
import time

from benchmarks._running import Targets, oxo_json

TARGET = 1.7


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=400)
    parser.add_argument("--nodes", type=int, default=5000)
    arguments = parser.parse_args()
    rates = []
    with tempfile.TemporaryDirectory() as directory:
        match = ["match", "mcts", "mcts", "--nodes", arguments.nodes, "--db", f"{directory}/a.db"]
        oxo_json(*match, "--games", 1)  # It may have to compile.
        for workers in (1, 2):
            started = time.perf_counter()
            result = oxo_json(*match, "--games", arguments.games, "--seed", 1, "--workers", workers)
            rates.append(result["games"] / (time.perf_counter() - started))
            print(f"{workers} at once: {rates[-1]:.2f} games a second, pairs {result['penta']}")
    with Targets() as targets:
        targets.at_least("two workers against one", rates[1] / rates[0], TARGET)


if __name__ == "__main__":
    main()
