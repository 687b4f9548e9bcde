"""The server's CPU and waits at 5,000 moves a second over 1,000 connections, beside release 0.1.0.

The two servers take turns of a few seconds, so that a change in the machine's speed hits both.
"""

import argparse
import asyncio
import gc
import os
import statistics
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path

import psutil

from benchmarks._players import PacedGames, percentile
from benchmarks._running import OXO, Targets
from benchmarks._server import on_cores_apart, serving
from oxo_cli.process import prepare_process

RELEASE = "2d85404"
GAMES, PAUSE_S = 500, 0.1
CPU_RATIO, P99_MS, MIN_RATE = 2 / 3, 5, 4900
RAMP_S = 8  # A game lasts about this long, so games that begin over this time end evenly.
TURN_S, SETTLE_S = 3, 0.3


class Contender:
    """One server, its clients, and what has been measured of it."""

    def __init__(self, server: psutil.Process, port: int) -> None:
        self.server, self.port = server, port
        self.players = PacedGames(PAUSE_S, tc="600+1")
        self.waits_ms: list[float] = []
        self.us_by_turn: list[float] = []
        self.p99_by_turn: list[float] = []

    async def warm_up(self) -> None:
        await self.players.connect(self.port, GAMES)
        self.players.start(RAMP_S)
        await asyncio.sleep(RAMP_S + 1)
        self.players.hold()

    async def take_turn(self) -> None:
        self.players.resume()
        await asyncio.sleep(SETTLE_S)
        cpu_s = sum(self.server.cpu_times()[:2])
        waits = await self.players.measure(TURN_S)
        cpu_s = sum(self.server.cpu_times()[:2]) - cpu_s
        self.players.hold()
        self.waits_ms += waits
        self.us_by_turn.append(cpu_s / len(waits) * 1e6)
        self.p99_by_turn.append(percentile(waits, 99))

    def summary(self) -> str:
        median, p99 = (percentile(self.waits_ms, percent) for percent in (50, 99))
        turns = f"{min(self.p99_by_turn):.1f} to {max(self.p99_by_turn):.1f} by turn"
        return (
            f"{statistics.mean(self.us_by_turn):.0f} µs a move; waits in ms: median {median:.2f},"
            f" 99% {p99:.1f} ({turns}), worst {max(self.waits_ms):.0f}"
        )


def released_oxo(directory: Path) -> list[str]:
    """Unpack the release from this repository, and return the command that runs it."""
    archive = subprocess.run(["git", "archive", RELEASE], capture_output=True)
    if archive.returncode:
        sys.exit(f"this needs a clone with commit {RELEASE}: {archive.stderr.decode()}")
    subprocess.run(["tar", "-x", "-C", directory], input=archive.stdout, check=True)
    roots = {str(package.parent) for package in directory.glob("*/oxo_*")}
    start = "from oxo_server.cli import main; main()"
    return ["env", f"PYTHONPATH={os.pathsep.join(roots)}", sys.executable, "-P", "-c", start]


async def run(contenders: list[Contender], turns: int) -> None:
    for contender in contenders:
        await contender.warm_up()
    for contender in contenders * turns:
        await contender.take_turn()
    for contender in contenders:
        contender.players.leave()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=20, help=f"of {TURN_S} s, for each server")
    turns = parser.parse_args().turns
    prepare_process()
    gc.disable()  # A pause of ours would be taken for the server's.
    with Targets() as targets, ExitStack() as stack:
        source, *homes = (Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in "123")
        old, new = (
            Contender(*stack.enter_context(serving(home, oxo=command)))
            for home, command in zip(homes, (released_oxo(source), OXO), strict=True)
        )
        with on_cores_apart(old.server, new.server):
            asyncio.run(run([old, new], turns))
        print(f"release 0.1.0: {old.summary()}\nthis checkout: {new.summary()}")
        ratios = [
            ours / theirs for ours, theirs in zip(new.us_by_turn, old.us_by_turn, strict=True)
        ]
        ratio = sum(new.us_by_turn) / sum(old.us_by_turn)
        spread = f"{min(ratios):.2f} to {max(ratios):.2f} by turn"
        targets.at_most("CPU a move, over the release's", ratio, CPU_RATIO, spread)
        targets.at_most("99% answered within, ms", percentile(new.waits_ms, 99), P99_MS)
        rate = len(new.waits_ms) / turns / TURN_S
        targets.at_least("thousands of moves a second", rate / 1000, MIN_RATE / 1000)
        endings = new.players.endings
        faults = endings.total() - endings["line"] - endings["exhausted"]
        targets.at_most("losses on time, and errors", faults, 0, str(dict(endings)))


if __name__ == "__main__":
    main()
