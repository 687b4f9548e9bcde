"""How many positions from played games load from an openings file, and how fast, by depth.

The baseline for the time is reading the same positions' own move lists.
"""

import argparse
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path

from benchmarks._running import Targets, oxo_json
from oxo_engine import Game, GameRecord, get_game
from oxo_engine.notations import UnreachableError, read_line
from oxo_server.storage.database import Database

BAND = 10


def played(game: Game, bot: str, games: int, directory: str) -> Iterator[GameRecord]:
    path = Path(directory, f"{game.name}-{bot}.db")
    oxo_json(
        *("match", f"a={bot}", f"b={bot}", "--game", game.name, "--games", games),
        *("--nodes", 400, "--openings", "random:4", "--seed", 1, "--db", path),
    )
    with closing(Database(path)) as database:
        yield from map(GameRecord.from_json, database.exported_games())


def timed(text: str, game: Game) -> tuple[float, bool]:
    """Return the milliseconds that reading a line takes, and whether it loaded."""
    started, loaded = time.process_time(), False
    with suppress(UnreachableError):
        read_line(text, game)
        loaded = True
    return 1000 * (time.process_time() - started), loaded


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("game", nargs="*", default=["oxomium", "ultimate", "ultimate-count"])
    parser.add_argument("--games", type=int, default=100, help="for each bot")
    parser.add_argument("--bots", nargs="+", default=["random", "greedy", "best"])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, Targets() as targets:
        for game in map(get_game, arguments.game):
            bands: dict[int, dict[str, list[str]]] = defaultdict(dict)
            for bot in arguments.bots:
                for record in played(game, bot, arguments.games, directory):
                    position = game.start()
                    for marks, move in enumerate(record.moves, 1):
                        position = position.play(move)
                        bands[marks // BAND][position.fen()] = record.moves[:marks]
            for band, positions in sorted(bands.items()):
                times, loaded = zip(*(timed(fen, game) for fen in positions), strict=True)
                baseline = sum(timed(" ".join(moves), game)[0] for moves in positions.values())
                targets.at_least(
                    f"{game.name}, {BAND * band}+ marks, % loaded",
                    100 * sum(loaded) / len(loaded),
                    99,
                    f"{sum(loaded):,} of {len(loaded):,}; mean {sum(times) / len(times):.1f} ms,"
                    f" {sum(times) / baseline:.0f} times a move list's;"
                    f" longest {max(times):.0f} ms",
                )


if __name__ == "__main__":
    main()
