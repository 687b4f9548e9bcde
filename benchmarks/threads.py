"""What `best` gains from a second thread, in nodes and in a match. It needs two idle cores."""

import argparse
import statistics
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks._running import Targets, oxo_json
from benchmarks.strength import describe, score_of
from oxo_engine import GameRecord
from oxo_server.storage.database import Database

EARLY_PLIES = 30  # Later searches end early, with a proof.


def median_nodes(db: Path, player: str) -> float:
    with closing(Database(db)) as database:
        records = [GameRecord.from_json(line) for line in database.exported_games()]
    return statistics.median(
        info["nodes"]
        for record in records
        for info in record.info[record.players.index(player) : EARLY_PLIES : 2]
        if info
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--game", default="ultimate-count")
    parser.add_argument("--games", type=int, default=1200)
    parser.add_argument("--movetime", type=int, default=10)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, Targets() as targets:
        result = oxo_json(
            *("match", "two=best", "one=best", "--set", "two.Threads=2", "--game", arguments.game),
            *("--games", arguments.games, "--movetime", arguments.movetime, "--concurrency", 1),
            *("--seed", 1, "--db", f"{directory}/games.db"),
        )
        one, two = (median_nodes(Path(directory, "games.db"), name) for name in ("one", "two"))
        print(f"nodes a move: {one:,.0f} and {two:,.0f}, or {two / one:.2f} times as many")
        targets.at_least("two threads against one", score_of(result), 0.5, describe(result))


if __name__ == "__main__":
    main()
