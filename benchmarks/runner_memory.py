"""The peak memory of a runner and its workers in a long match, against that in a tenth of it."""

import argparse
import shlex
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import psutil

from benchmarks._running import OXO, Targets, build_yardstick

TARGET = 1.2


def peaks_mb(bot: str, games: int, directory: str) -> tuple[float, float]:
    """The runner's, and the largest worker's."""
    flags = ["--games", str(games), "--openings", "random:8", "--db", f"{directory}/{games}.db"]
    flags += ["--workers", "2"]
    runner = psutil.Popen([*OXO, "match", bot, bot, *flags], stdout=subprocess.DEVNULL)
    own = worker = 0
    while runner.poll() is None:
        with suppress(psutil.Error):
            own = max(own, runner.memory_info().rss)
            worker = max(worker, *(child.memory_info().rss for child in runner.children()), 0)
        time.sleep(0.2)
    if runner.returncode:
        sys.exit("the match failed")
    return own / 2**20, worker / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=100_000)
    games = parser.parse_args().games
    with tempfile.TemporaryDirectory() as directory:
        bot = "cmd:" + shlex.quote(build_yardstick("instant", directory))
        short, long = (peaks_mb(bot, count, directory) for count in (games // 10, games))
    with Targets() as targets:
        for name, before, after in zip(("runner", "worker"), short, long, strict=True):
            about = f"{before:.1f} MB at {games // 10:,} games, {after:.1f} MB at {games:,}"
            targets.at_most(f"the {name}'s growth", after / before, TARGET, about)


if __name__ == "__main__":
    main()
