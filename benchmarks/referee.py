"""The referee's CPU for each move, with clocks and storage, against the bare trio loop.

Everything shares one core. Start-up is taken out by subtracting a short match from a long one.
"""

import argparse
import shlex
import statistics
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks._running import YARDSTICKS, Targets, build_yardstick, use_one_core
from oxo_engine import GameRecord
from oxo_server.storage.database import Database

TARGETS = {"oxomium": 1.5, "oxo-a": 3, "oxo-d": 3, "oxo-all": 3}
_SHORT = 2
# The process's own time, every thread's, without its bots'.
_TIMED = """
import atexit, sys, time
from oxo_cli import main
atexit.register(lambda: print(time.process_time(), file=sys.stderr))
main()
"""


def floor_us(instant: str) -> float:
    return float(subprocess.check_output([sys.executable, YARDSTICKS / "floor.py", instant]))


def match_cost(instant: str, game: str, games: int) -> tuple[float, int]:
    """The CPU seconds, and the moves that players chose."""
    with tempfile.TemporaryDirectory() as directory:
        bot, db = "cmd:" + shlex.quote(instant), Path(directory, "games.db")
        flags = ["--game", game, "--games", str(games), "--tc", "60+1", "--seed", "1", "--db", db]
        command = [sys.executable, "-P", "-c", _TIMED, "match", bot, bot, *flags, "--json"]
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        with closing(Database(db)) as database:
            records = map(GameRecord.from_json, database.exported_games())
            moves = sum(time is not None for record in records for time in record.times_ms)
    return float(done.stderr.split()[-1]), moves


def move_us(instant: str, game: str, games: int) -> float:
    (short_s, few), (long_s, many) = (match_cost(instant, game, count) for count in (_SHORT, games))
    return (long_s - short_s) / (many - few) * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--moves", type=int, default=100_000, help="about so many in each run")
    parser.add_argument("--runs", type=int, default=5, help="to take the median of")
    parser.add_argument("--game", choices=TARGETS, help="only this one")
    arguments = parser.parse_args()
    use_one_core()
    with tempfile.TemporaryDirectory() as directory, Targets() as targets:
        instant = build_yardstick("instant", directory)
        for game in [arguments.game] if arguments.game else TARGETS:
            games = arguments.moves * 10 // match_cost(instant, game, 10)[1]
            runs = [
                (move_us(instant, game, games), floor_us(instant)) for _ in range(arguments.runs)
            ]
            ours, floor = map(statistics.median, zip(*runs, strict=True))
            about = f"{ours:.1f} µs a move against {floor:.1f}"
            targets.at_most(f"{game}, times the bare loop", ours / floor, TARGETS[game], about)


if __name__ == "__main__":
    main()
