"""Honest games alone, and then beside clients that drip, never read, flood or never end a line."""

import argparse
import asyncio
import multiprocessing
import tempfile
from contextlib import suppress
from itertools import count
from pathlib import Path

import psutil

from benchmarks._players import PacedGames, percentile
from benchmarks._running import Targets
from benchmarks._server import serving
from oxo_cli.process import prepare_process

GAMES, PAUSE_S = 100, 0.1
P99_MS, MEMORY_GROWTH = 25, 1.2
# How many of each, what they send at a time, their pause, and whether they read.
HABITS = {
    "drip": (200, b" ", 1, True),
    "deaf": (20, b'{"type":"list"}\n' * 100, 0.01, False),
    "flood": (20, b'{"type":"info"}\n{not json\n{"type":"list"}\n' * 500, 0.01, True),
    "endless": (20, b"[" * 50_000, 0.01, True),
}
_names = count()


async def misbehave(port: int, data: bytes, pause_s: float, reads: bool) -> None:
    async def discard(reader: asyncio.StreamReader) -> None:
        with suppress(OSError):
            while reads and await reader.read(1 << 16):
                pass

    while True:  # One that is dropped comes back.
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        reading = asyncio.create_task(discard(reader))
        with suppress(OSError):
            writer.write(b'{"type":"id","name":"rogue%d"}\n' % next(_names))
            while not writer.is_closing():
                writer.write(data)
                await writer.drain()
                await asyncio.sleep(pause_s)
        reading.cancel()
        writer.close()


async def bad_clients(port: int, seconds: float) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds), asyncio.TaskGroup() as group:
            for number, *habit in HABITS.values():
                for _ in range(number):
                    group.create_task(misbehave(port, *habit))


def run_bad_clients(port: int, seconds: float) -> None:
    asyncio.run(bad_clients(port, seconds))


async def run(server: psutil.Process, port: int, seconds: float, targets: Targets) -> None:
    players = PacedGames(PAUSE_S)
    await players.connect(port, GAMES)
    players.start()
    alone, calm_mb = await players.measure(seconds / 4), server.memory_info().rss / 2**20
    others = multiprocessing.get_context("spawn").Process(
        target=run_bad_clients, args=(port, seconds)
    )
    others.start()
    beside, sizes = [], []
    for _ in range(20):
        beside += await players.measure(seconds / 20)
        sizes.append(server.memory_info().rss / 2**20)
    players.leave()
    others.join()
    for percent in (50, 99):
        before, after = percentile(alone, percent), percentile(beside, percent)
        about = f"{before:.2f} alone; ratio {after / before:.1f}"
        targets.at_most(f"{percent}% answered within, ms", after, P99_MS, about)
    early, late = max(sizes[:10]), max(sizes[10:])
    about = f"{calm_mb:.0f} MB alone, then {early:.0f} and {late:.0f}"
    targets.at_most("memory, second half against first", late / early, MEMORY_GROWTH, about)
    faults = players.endings.total() - players.endings["line"] - players.endings["exhausted"]
    targets.at_most("honest games harmed", faults + others.exitcode, 0, str(dict(players.endings)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    seconds = parser.parse_args().seconds
    prepare_process()
    with (
        Targets() as targets,
        tempfile.TemporaryDirectory() as name,
        serving(Path(name)) as (server, port),
    ):
        asyncio.run(run(server, port, seconds, targets))


if __name__ == "__main__":
    main()
