"""A database of a million games: ratings, the web pages' data, and export and verify."""

import argparse
import sqlite3
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import closing, suppress
from http.client import HTTPConnection
from itertools import islice
from pathlib import Path
from random import Random

import psutil

from benchmarks._running import OXO, Targets, oxo_json
from benchmarks._server import serving
from benchmarks._stored_games import ladder_games
from oxo_server.storage.database import Database
from oxo_server.storage.players import LADDER

BOTS = 200
RATINGS_S, PAGE_MS, GROWTH = 5.0, 200, 1.2
_VISITS = 15
PAGES = {
    "ladder": ["standings?game=oxomium", *(f"profile?game=oxomium&name=bot-{n}" for n in range(4))],
    "bot": ["profile?game=oxomium&name=bot-7", "history?name=bot-7&game=oxomium&rated=true"],
    "games, filtered": ["history?name=bot-7&game=oxomium&rated=true&result=loss&opponent=bot-8"],
    "games, none matching": ["history?cause=crash"],
    "games, far back": ["history?offset=1000"],
    "events": ["events?ladders=true"],
    "event": ["event?event=2", "history?event=1"],
    "replay": ["replay/1-500"],
    "live": ["list"],
}


def time_ratings(path: Path, strengths: dict[str, float], targets: Targets) -> None:
    started = time.perf_counter()
    with closing(sqlite3.connect(path)) as connection:
        for _ in connection.execute("SELECT player0, player1, winner FROM games"):
            pass
    baseline_s, started = time.perf_counter() - started, time.perf_counter()
    rows = oxo_json("ratings", "--db", path, "--ladder", "--anchor", "bot-0")["ratings"]
    spent_s = time.perf_counter() - started
    error = statistics.stdev(row["elo"] - strengths[row["name"]] for row in rows)
    about = f"{spent_s / baseline_s:.1f} times a plain pass; {error:.1f} Elo from the truth"
    targets.at_most("oxo ratings, s", spent_s, RATINGS_S, about)


def time_pages(directory: Path, add_game: Callable[[], None], targets: Targets) -> None:
    """A game is added before each visit, so that the ratings are always being refitted."""

    def visit_ms(paths: list[str]) -> float:
        time.sleep(0.1)
        add_game()
        started = time.perf_counter()
        with closing(HTTPConnection("127.0.0.1", web_port)) as connection:
            for path in paths:
                connection.request("GET", f"/api/{path}")
                response = connection.getresponse()
                assert response.read() and response.status == 200, path  # noqa: PT018
        return (time.perf_counter() - started) * 1000

    with serving(directory) as (server, _):
        web_port = int(server.stdout.readline().rpartition(b":")[2].strip(b"/\n"))
        print(f"the first visit, which starts two processes: {visit_ms(PAGES['ladder']):.0f} ms")
        baseline_ms = statistics.median(visit_ms(["server"]) for _ in range(_VISITS))
        for page, paths in PAGES.items():
            times = [visit_ms(paths) for _ in range(_VISITS)]
            median = statistics.median(times)
            about = f"median {median:.0f}, {median / baseline_ms:.0f} times an empty request"
            targets.at_most(f"the page '{page}', worst ms", max(times), PAGE_MS, about)


def watch_streaming(path: Path, games: int, targets: Targets) -> None:
    export = psutil.Popen([*OXO, "export", "--db", path, "--event", "1"], stdout=subprocess.PIPE)
    verify = psutil.Popen([*OXO, "verify", "-"], stdin=export.stdout, stdout=subprocess.PIPE)
    samples, started = [], time.perf_counter()
    while verify.poll() is None:
        with suppress(psutil.Error):
            if all(sample := [process.memory_info().rss / 2**20 for process in (export, verify)]):
                samples.append(sample)
        time.sleep(0.2)
    print(f"{verify.stdout.read().decode().strip()}, in {time.perf_counter() - started:.0f} s")
    assert (export.wait(), verify.returncode) == (0, 0)
    for name, sizes in zip(("export", "verify"), zip(*samples, strict=True), strict=True):
        early, peak = max(sizes[: len(sizes) // 10 + 1]), max(sizes)
        about = f"{early:.1f} MB at about {games // 10:,} games, {peak:.1f} MB at {games:,}"
        targets.at_most(f"{name}'s growth", peak / early, GROWTH, about)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=1_000_000)
    parser.add_argument("--no-export", action="store_true", help="leave out the longest part")
    arguments, random = parser.parse_args(), Random(0)
    strengths = {f"bot-{number}": random.gauss(0, 250) for number in range(BOTS)}
    with tempfile.TemporaryDirectory() as directory, Targets() as targets:
        path = Path(directory, "oxo.db")
        with closing(Database(path, create=True)) as database:
            games = ladder_games(strengths, database.add_event(LADDER, "{}"))
            database.add_games(islice(games, arguments.games))
            oxo_json("tournament", *["random"] * 16, "--db", path)
            time_ratings(path, strengths, targets)
            time_pages(path.parent, lambda: database.add_games([next(games)]), targets)
        if not arguments.no_export:
            watch_streaming(path, arguments.games, targets)


if __name__ == "__main__":
    main()
