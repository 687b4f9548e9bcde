"""The ratings of large fields of every shape: time, memory and accuracy, and a server's answers."""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread

from oxo_cli import one_blas_thread  # noqa: F401 - the dense fit gets one thread too

# isort: split
import numpy as np
import psutil
import trio

from benchmarks._fields import SHAPES, dense_fit, field, spot_check
from benchmarks._running import OXO, Targets
from benchmarks._stored_games import player_of, store_field
from oxo_protocol import Error
from oxo_protocol.queries import GetProfile, GetStandings
from oxo_server.queries.client import QueryClient

LIMITS_S, PEAK_MB = {4000: 3, 20_000: 20}, 500
_GAMES_PER_PLAYER = 10
_MAX_DENSE_PLAYERS, _SPOT_CHECKS = 4000, 200
_GUESTS, _QUESTIONS = 90, 30


@contextmanager
def watching_memory() -> Iterator[list[float]]:
    """Give a list whose one item is the peak so far, in MB, of all our descendants together."""
    peak, done = [0.0], Event()

    def watch() -> None:
        while not done.wait(0.05):
            with suppress(psutil.Error):
                family = psutil.Process().children(recursive=True)
                peak[0] = max(peak[0], sum(child.memory_info().rss for child in family) / 2**20)

    (thread := Thread(target=watch)).start()
    try:
        yield peak
    finally:
        done.set()
        thread.join()


def children_cpu_s() -> float:
    return os.times().children_user + os.times().children_system


def check_command(path: Path, table: np.ndarray, players: int, targets: Targets) -> None:
    command = [*OXO, "ratings", "--db", path, "--game", "oxomium"]
    with watching_memory() as peak:
        started, cpu_before_s = time.perf_counter(), children_cpu_s()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        spent_s, cpu_s = time.perf_counter() - started, children_cpu_s() - cpu_before_s
    output = json.loads(subprocess.run([*command, "--json"], capture_output=True).stdout)
    rows = {int(row["version"] or 0): row for row in output["ratings"]}
    checked, started = np.array(sorted(rows)[1:]), time.process_time()
    if players <= _MAX_DENSE_PLAYERS:
        elos, errors = dense_fit(table)
        dense_s, errors = time.process_time() - started, errors[checked]
        about = f", {cpu_s / dense_s:.2f} times the {dense_s:.1f} s of the dense fit alone"
    else:
        checked = np.random.default_rng(1).choice(checked, _SPOT_CHECKS, replace=False)
        (elos, errors), about = spot_check(table, checked), ""
    targets.at_most("  oxo ratings, s", spent_s, LIMITS_S[players], f"{cpu_s:.1f} s of CPU{about}")
    targets.at_most("  its peak, MB", peak[0], PEAK_MB)
    # The output is rounded to 0.01 Elo.
    miss = max(abs(row["elo"] - elos[number]) for number, row in rows.items())
    targets.at_most("  the worst rating's error, Elo", miss, 0.0051)
    ratios = np.array([rows[number]["error95"] for number in checked]) / errors
    stated = " ".join(w["message"] for w in output["warnings"] if w["code"] == "intervals")
    about = f"median {np.median(ratios):.3f}, widest {ratios.max():.3f}. {stated or 'Exact.'}"
    targets.at_least(f"  narrowest of {len(ratios):,} intervals / exact", ratios.min(), 0.99, about)


async def check_server(path: Path, players: int, targets: Targets) -> None:
    """Time the large table's first fit, and other questions during it and during a flood."""
    queries, small = QueryClient(path), GetStandings("ultimate")

    async def ask_ms(request: GetStandings | GetProfile, address: str) -> float:
        started = time.perf_counter()
        reply = await queries.ask(request, address)
        assert not isinstance(reply, Error), reply
        return (time.perf_counter() - started) * 1000

    async def keep_asking(request: GetStandings | GetProfile, pause_s: float) -> None:
        while True:
            waits.append(await ask_ms(request, "192.0.2.1"))
            await trio.sleep(pause_s)

    async with trio.open_nursery() as running:
        running.start_soon(queries.run)
        await ask_ms(small, "192.0.2.1")
        waits: list[float] = []
        with watching_memory() as peak:
            async with trio.open_nursery() as asking:
                asking.start_soon(keep_asking, small, 0.1)
                first_s = await ask_ms(GetStandings("oxomium"), "192.0.2.2") / 1000
                asking.cancel_scope.cancel()
        targets.at_most("  a server's first standings, s", first_s, LIMITS_S[players])
        targets.at_most("  its query process and fitters, MB", peak[0], PEAK_MB)
        alone_ms = np.median([await ask_ms(small, "192.0.2.1") for _ in range(5)])
        print(f"  another table meanwhile: {max(waits):.0f} ms at worst, {alone_ms:.0f} ms alone")

        profile = GetProfile("oxomium", *player_of(0))
        profile_ms = np.median([await ask_ms(profile, "192.0.2.1") for _ in range(5)])
        for _ in range(_GUESTS):
            running.start_soon(keep_asking, profile, 0)
        beside = []
        for _ in range(_QUESTIONS):
            await trio.sleep(0.05)
            beside.append(await ask_ms(small, "192.0.2.2"))
        print(
            f"  beside {_GUESTS} guests that ask for a profile of {profile_ms:.0f} ms:"
            f" {np.median(beside):.0f} ms, {np.median(beside) / (profile_ms + alone_ms):.1f} times"
            " the two questions"
        )
        running.cancel_scope.cancel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--players", type=int, nargs="+", choices=LIMITS_S, default=list(LIMITS_S))
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES))
    arguments = parser.parse_args()
    with Targets() as targets:
        for players in arguments.players:
            for shape in arguments.shapes:
                table = field(shape, players, players * _GAMES_PER_PLAYER)
                print(f"{shape}: {players:,} versions, {table[:, 2:5].sum():,} games")
                with tempfile.TemporaryDirectory() as directory:
                    path = Path(directory, "oxo.db")
                    store_field(path, "oxomium", table.tolist())
                    store_field(path, "ultimate", field("random", 20, 200).tolist())
                    check_command(path, table, players, targets)
                    trio.run(check_server, path, players, targets)


if __name__ == "__main__":
    main()
