"""`oxo dataset` on a million distinct games of `ultimate`: its memory, time and size."""

import argparse
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import count, islice
from pathlib import Path

import psutil

import oxo_envs
from benchmarks._running import OXO, Targets
from oxo_engine import GameRecord
from oxo_server.storage.database import Database, game_id
from oxo_server.storage.players import LADDER

GROWTH = 1.2
_GAME = "ultimate"


def random_games(event: int) -> Iterator[GameRecord]:
    batch, numbers = oxo_envs.Batch(_GAME, 1024, seed=1), count(1)
    histories: list[list[str]] = [[] for _ in range(len(batch))]
    while True:
        actions = batch.random_actions()
        for moves, action in zip(histories, actions.tolist(), strict=True):
            moves.append(batch.encoding.moves[action])
        rewards, done = batch.step(actions)
        for row in done.nonzero()[0]:
            moves, histories[row] = histories[row], []
            winner = int(rewards[row].argmax()) if rewards[row].any() else None
            yield GameRecord(
                format=GameRecord.FORMAT,
                game_id=game_id(event, next(numbers)),
                game=_GAME,
                players=("ann", "bob"),
                winner=winner,
                reason="exhausted" if winner is None else "line",
                opening=0,
                moves=moves,
                times_ms=[1.5] * len(moves),
                info=[{"score": 0.5, "nodes": 1000}] * len(moves),
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=1_000_000)
    games = parser.parse_args().games
    with tempfile.TemporaryDirectory() as directory, Targets() as targets:
        db, out = Path(directory, "oxo.db"), Path(directory, "data")
        with closing(Database(db, create=True)) as database:
            database.add_games(islice(random_games(database.add_event(LADDER, "{}")), games))

        started = time.perf_counter()
        subprocess.run([*OXO, "export", "--db", db], stdout=subprocess.DEVNULL, check=True)
        export_s, started = time.perf_counter() - started, time.perf_counter()
        command = psutil.Popen([*OXO, "dataset", out, "--db", db, "--json"], stdout=subprocess.PIPE)
        sizes = []
        while command.poll() is None:
            with suppress(psutil.Error):
                sizes.append(command.memory_info().rss / 2**20)
            time.sleep(0.05)
        spent_s, summary = time.perf_counter() - started, json.load(command.stdout)
        assert summary["games"] + summary["left_out"]["repeats"] == games

        arrays, table = (
            sum(path.stat().st_size for path in out.glob(pattern)) / 2**30
            for pattern in ("*.npz", "*.gz")
        )
        print(f"{summary['rows']:,} rows: {arrays:.2f} GiB of arrays, and {table:.2f} GiB of table")
        print(f"{spent_s:.0f} s, which is {spent_s / export_s:.0f} times as long as oxo export")
        early, peak = max(sizes[: len(sizes) // 10 + 1]), max(sizes)
        about = f"{early:.0f} MB at about {games // 10:,} games, {peak:.0f} MB at {games:,}"
        targets.at_most("growth of memory", peak / early, GROWTH, about)


if __name__ == "__main__":
    main()
