"""How long a bot takes from its launch, against its target and against a bare Python's start."""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks._launched import LaunchedBot
from oxo_server.launch.program import Program

ANSWER_TARGET_S = 0.2
READY_TARGET_S = 1.5
COMPILE_TARGET_S = 30.0


def time_bare_python() -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, "-P", "-c", "pass"], check=True)
    return time.perf_counter() - started


def time_answer(name: str) -> float:
    started = time.perf_counter()
    with LaunchedBot(Program("house", (name,)).command) as bot:
        bot.greet()
        return time.perf_counter() - started


def time_ready(name: str, cache: str, *, compiles: bool) -> float:
    started = time.perf_counter()
    with LaunchedBot(Program("house", (name,)).command, NUMBA_CACHE_DIR=cache) as bot:
        bot.greet()
        notice = bot.get_ready()
        if ("compiling" in (notice or "")) != compiles:
            sys.exit(f"{name} should {'' if compiles else 'not '}have said that it was compiling")
        return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=9, help="launches to take the median of")
    runs = range(max(parser.parse_args().runs, 1))
    bare = [time_bare_python() for _ in runs]
    rows = [
        (f"{name} answers oxi", [time_answer(name) for _ in runs], ANSWER_TARGET_S)
        for name in ("random", "greedy", "mcts", "best")
    ]
    with tempfile.TemporaryDirectory() as cache:
        # The kernels of `best` build on those of `mcts`, so its time to compile is only its own.
        for name in "mcts", "best":
            cold = [time_ready(name, cache, compiles=True)]
            warm = [time_ready(name, cache, compiles=False) for _ in runs]
            rows.append((f"{name} compiles", cold, COMPILE_TARGET_S))
            rows.append((f"{name} is ready", warm, READY_TARGET_S))

    baseline = statistics.median(bare)
    print(f"{'':20}{'median s':>10}{'worst s':>10}{'target s':>10}{'x Python':>10}")
    print(f"{'bare Python':20}{baseline:10.3f}{max(bare):10.3f}")
    for label, times, target in rows:
        median = statistics.median(times)
        print(f"{label:20}{median:10.3f}{max(times):10.3f}{target:10.1f}{median / baseline:10.1f}")
    if sys.dont_write_bytecode:
        print("PYTHONDONTWRITEBYTECODE is set: in a checkout, each launch parses the sources anew.")
    if missed := [label for label, times, target in rows if statistics.median(times) > target]:
        sys.exit(f"missed: {', '.join(missed)}")


if __name__ == "__main__":
    main()
