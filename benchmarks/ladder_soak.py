"""A long ladder among bots that join, crash and leave: is the server flat, and is nothing lost?"""

import argparse
import asyncio
import sys
import tempfile
from collections import Counter
from pathlib import Path

import psutil

from benchmarks._ladder_bots import CONFIG, LadderBots
from benchmarks._running import Targets
from benchmarks._server import serving, stored_results, tokens_for

BOTS = 40
MAX_GROWTH = 1.1
_SAMPLES = 10


async def soak(
    bots: LadderBots, server: psutil.Process, port: int, games: int
) -> list[list[float]]:
    """The peaks in each tenth: the server's MB and descriptors, and its query process's MB."""
    playing, peaks = asyncio.create_task(bots.play(port)), []
    for tenth in range(1, _SAMPLES + 1):
        peak = [0.0, 0.0, 0.0]
        while len(bots.announced) < games * tenth / _SAMPLES:
            before = len(bots.announced)
            await asyncio.sleep(5)
            if playing.done() or (before and len(bots.announced) == before):
                sys.exit("the ladder has stopped")
            now = (server.memory_info().rss / 2**20, server.num_fds(), query_process_mb(server))
            peak = list(map(max, peak, now))
        peaks.append(peak)
        print(
            f"{len(bots.announced):>8,} games: {peak[0]:.1f} MB, {peak[1]:.0f} open files;", end=""
        )
        print(f" the query process {peak[2]:.1f} MB", flush=True)
    playing.cancel()
    return peaks


def query_process_mb(server: psutil.Process) -> float:
    process = min(server.children(), key=_is_another_process)
    return process.memory_info().rss / 2**20


def _is_another_process(process: psutil.Process) -> bool:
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
        bots = LadderBots(tokens_for(directory, [f"bot{number}" for number in range(BOTS)]))
        with serving(directory, CONFIG) as (server, port):
            peaks = asyncio.run(soak(bots, server, port, games))
        stored = stored_results(directory)
    reasons = Counter(reason for _, reason in bots.announced.values())
    print(f"{bots.connections:,} connections, {bots.crashes:,} crashes; {dict(reasons)}")
    with Targets() as targets:
        targets.at_most("announced and not stored", bots.missing_from(stored), 0)
        titles = ("memory", "open files", "the query process's memory")
        for title, first, last in zip(titles, peaks[1], peaks[-1], strict=True):
            targets.at_most(f"{title}, last tenth against second", last / first, MAX_GROWTH)


if __name__ == "__main__":
    main()
