"""How long `oxo ratings` takes on a large database, against one plain pass over its results."""

import argparse
import sqlite3
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from random import Random

from benchmarks._running import oxo_json
from oxo_engine import GameRecord
from oxo_server.storage.database import EVENT, Database, game_id

TARGET_S = 5.0


def made_up_games(strengths: dict[str, float], event: int, count: int) -> Iterator[GameRecord]:
    """Only the results mean anything; the moves give each record its usual size."""
    random, names = Random(1), list(strengths)
    for number in range(1, count + 1):
        first, second = random.sample(names, 2)
        expected = 1 / (1 + 10 ** ((strengths[second] - strengths[first]) / 400))
        draw = expected * (1 - expected)
        (winner,) = random.choices(
            (0, None, 1), (expected - draw / 2, draw, 1 - expected - draw / 2)
        )
        yield GameRecord(
            format=GameRecord.FORMAT,
            game_id=game_id(event, number),
            game="oxomium",
            players=(first, second),
            winner=winner,
            reason="exhausted" if winner is None else "line",
            opening=0,
            moves=["e5"] * 60,
            times_ms=[12.345] * 60,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bots", type=int, default=200)
    parser.add_argument("--games", type=int, default=1_000_000)
    arguments, random = parser.parse_args(), Random(0)
    strengths = {f"bot-{number}": random.gauss(0, 250) for number in range(arguments.bots)}
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "large.db"
        with closing(Database(path, create=True)) as database:
            event = database.add_event(EVENT, "{}")
            database.add_games(made_up_games(strengths, event, arguments.games))
        started = time.perf_counter()
        with closing(sqlite3.connect(path)) as connection:
            for _ in connection.execute("SELECT player0, player1, winner FROM games"):
                pass
        baseline_s = time.perf_counter() - started
        started = time.perf_counter()
        rows = oxo_json("ratings", "--db", path, "--anchor", "bot-0")["ratings"]
        spent_s = time.perf_counter() - started
    misses = [row["elo"] - strengths[row["name"]] for row in rows]
    print(f"{len(rows)} bots, {arguments.games:,} games: {spent_s:.2f} s, target {TARGET_S:g} s")
    print(f"{spent_s / baseline_s:.1f} times a plain pass, which took {baseline_s:.2f} s")
    print(f"the ratings are {statistics.stdev(misses):.1f} Elo from the truth (deviation)")
    if spent_s > TARGET_S:
        sys.exit("missed")


if __name__ == "__main__":
    main()
