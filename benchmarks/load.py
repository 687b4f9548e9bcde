"""One server with 1,000 connections and with 3,000, in games that each move once a second."""

import argparse
import asyncio
import gc
import tempfile
from pathlib import Path

import psutil

from benchmarks._players import PacedGames, percentile
from benchmarks._running import Targets
from benchmarks._server import on_cores_apart, serving
from oxo_cli.process import prepare_process

P99_MS, KB_EACH, GROWTH = 25, 50, 1.2


async def run(
    server: psutil.Process, port: int, connections: int, ramp_s: float, seconds: float
) -> dict:
    idle, players = server.memory_info().rss, PacedGames(pause_s=1)
    await players.connect(port, connections // 2)
    players.start(ramp_s)
    await asyncio.sleep(ramp_s + 2)
    cpu_s, peak, waits = sum(server.cpu_times()[:2]), 0, []
    for _ in range(10):
        waits += await players.measure(seconds / 10)
        peak = max(peak, server.memory_info().rss)
    cpu_s = sum(server.cpu_times()[:2]) - cpu_s
    players.leave()
    return {
        "waits": waits,
        "kb": (peak - idle) / 1000 / connections,
        "us": cpu_s / len(waits) * 1e6,
        "endings": players.endings,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--connections", type=int, nargs="+", default=[1000, 3000])
    parser.add_argument("--ramp", type=float, default=60, help="seconds over which games begin")
    parser.add_argument("--seconds", type=float, default=60, help="measured, after the ramp")
    arguments, runs = parser.parse_args(), []
    prepare_process()
    gc.disable()  # A pause of ours would be taken for the server's.
    with Targets() as targets:
        for connections in arguments.connections:
            with (
                tempfile.TemporaryDirectory() as name,
                serving(Path(name)) as (server, port),
                on_cores_apart(server),
            ):
                times = arguments.ramp, arguments.seconds
                runs.append(found := asyncio.run(run(server, port, connections, *times)))
            waits, endings = found["waits"], found["endings"]
            print(f"{connections:,} connections: {len(waits):,} moves, {found['us']:.0f} µs each")
            about = f"median {percentile(waits, 50):.1f}, worst {max(waits):.0f}"
            targets.at_most("  99% answered within, ms", percentile(waits, 99), P99_MS, about)
            targets.at_most("  KB a connection", found["kb"], KB_EACH)
            faults = endings.total() - endings["line"] - endings["exhausted"]
            targets.at_most("  losses on time, and errors", faults, 0, str(dict(endings)))
        for figure, title in (("us", "CPU a move"), ("kb", "memory a connection")):
            targets.at_most(
                f"{title}, most against fewest", runs[-1][figure] / runs[0][figure], GROWTH
            )


if __name__ == "__main__":
    main()
