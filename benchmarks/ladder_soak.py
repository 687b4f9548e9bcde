"""A long ladder among bots that join, crash and leave: is the server flat, and is nothing lost?"""

import argparse
import asyncio
import sys
import tempfile
from collections import Counter
from pathlib import Path

import psutil

from benchmarks._climbers import CONFIG, Crowd
from benchmarks._running import Targets
from benchmarks._server import serving, stored_results, tokens_for

BOTS = 40
MOST_GROWTH = 1.1
_SAMPLES = 10


async def soak(crowd: Crowd, server: psutil.Process, port: int, games: int) -> list[list[float]]:
    """The peaks in each tenth: the server's MB and descriptors, and its librarian's MB."""
    climbing, peaks = asyncio.create_task(crowd.climb(port)), []
    for tenth in range(1, _SAMPLES + 1):
        peak = [0.0, 0.0, 0.0]
        while len(crowd.announced) < games * tenth / _SAMPLES:
            before = len(crowd.announced)
            await asyncio.sleep(5)
            if climbing.done() or (before and len(crowd.announced) == before):
                sys.exit("the ladder has stopped")
            now = (server.memory_info().rss / 2**20, server.num_fds(), librarian_mb(server))
            peak = list(map(max, peak, now))
        peaks.append(peak)
        print(
            f"{len(crowd.announced):>8,} games: {peak[0]:.1f} MB, {peak[1]:.0f} open files;", end=""
        )
        print(f" the librarian {peak[2]:.1f} MB", flush=True)
    climbing.cancel()
    return peaks


def librarian_mb(server: psutil.Process) -> float:
    librarian = min(server.children(), key=_is_not_librarian)
    return librarian.memory_info().rss / 2**20


def _is_not_librarian(process: psutil.Process) -> bool:
    try:
        return "oxo_server.queries.worker" not in process.cmdline()
    except psutil.Error:
        return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=100_000)
    games = parser.parse_args().games
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        crowd = Crowd(tokens_for(directory, [f"bot{number}" for number in range(BOTS)]))
        with serving(directory, CONFIG) as (server, port):
            peaks = asyncio.run(soak(crowd, server, port, games))
        stored = stored_results(directory)
    reasons = Counter(reason for _, reason in crowd.announced.values())
    print(f"{crowd.visits:,} connections, {crowd.crashes:,} crashes; {dict(reasons)}")
    with Targets() as targets:
        targets.at_most("announced and not stored", crowd.missing_from(stored), 0)
        titles = ("memory", "open files", "the librarian's memory")
        for title, first, last in zip(titles, peaks[1], peaks[-1], strict=True):
            targets.at_most(f"{title}, last tenth against second", last / first, MOST_GROWTH)


if __name__ == "__main__":
    main()
