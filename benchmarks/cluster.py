"""Games a second on two Dask workers, against two local workers.

Each figure times a whole `oxo match`, its start-up included. The two kinds of run take turns.
Dask's own processes start before the timing does, and are stopped for the local runs, which they
would slow even when idle.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks._running import Targets, oxo_json

WORKERS = 2
START_S = 120
# Each has its title, bots and limit, its games in one run, and its target.
MATCHES = [
    ("mcts at 1,000 nodes", ["mcts", "mcts", "--nodes", 1000], 1000, 0.9),
    ("greedy against random", ["greedy", "random", "--nodes", 1], 4000, 0.7),
]


@contextmanager
def running_cluster() -> Iterator[str]:
    """Start a scheduler and its workers as the docs do, and yield the scheduler's address."""
    from distributed import Client

    shared = ["--host", "127.0.0.1", "--scheduler-file", "scheduler.json", "--no-dashboard"]
    shared += ["--dashboard-address", "127.0.0.1:0"]
    commands = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1"]] * WORKERS]
    with ExitStack() as stack:
        directory = stack.enter_context(tempfile.TemporaryDirectory())
        file = Path(directory, "scheduler.json")
        log = stack.enter_context(Path(directory, "dask.log").open("w+"))
        for words in commands:
            command = [sys.executable, "-P", "-m", "dask", *words, *shared]
            process = subprocess.Popen(command, cwd=directory, stdout=log, stderr=log)
            stack.enter_context(process)
            stack.callback(process.terminate)
        deadline = time.monotonic() + START_S
        while not (file.exists() and file.read_text().endswith("}")):
            if time.monotonic() > deadline:
                sys.exit(f"the scheduler did not start:\n{Path(log.name).read_text()}")
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        with Client(address) as client:
            client.wait_for_workers(WORKERS, timeout=START_S)
        yield address


def timed(*arguments: object) -> tuple[float, list[int]]:
    """Return a match's games a second, and its results by pairs."""
    started = time.perf_counter()
    result = oxo_json(*arguments)
    return result["games"] / (time.perf_counter() - started), result["penta"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the numbers of games")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, Targets() as targets:
        for title, bots, games, target in MATCHES:
            match = ["match", *bots, "--seed", 1, "--db", f"{directory}/a.db"]
            oxo_json(*match, "--games", 2)  # It may have to compile.
            match += ["--games", max(round(games * arguments.scale), 2)]
            ratios = []
            for _ in range(arguments.rounds):
                local, local_pairs = timed(*match, "--workers", WORKERS)
                with running_cluster() as address:
                    dask, dask_pairs = timed(*match, "--dask", address)
                print(f"{title}: {local:.1f} games a second here, {dask:.1f} on Dask", flush=True)
                if dask_pairs != local_pairs:
                    sys.exit(f"the results differ: {local_pairs} here, {dask_pairs} on Dask")
                ratios.append(dask / local)
            spread = f"from {min(ratios):.2f} to {max(ratios):.2f}"
            targets.at_least(f"{title}, Dask to local", statistics.median(ratios), target, spread)


if __name__ == "__main__":
    main()
