"""The dice matches that the luck benchmarks measure, and each pair's score and luck in them."""

from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from benchmarks._running import oxo_json
from oxo_bots.best.luck import LuckMeter
from oxo_engine import GameRecord
from oxo_server.stats.luck import LuckAdjuster
from oxo_server.storage.database import Database

GAMES, NODES, SEED = 800, 200, 1
OWN_BOARD = '''
format = 1

[B]
cells = """
1 2 3  4 5   6  7 8
2 O 4  5 6   7  X 1
3 4 5* 6 7   8  1 2
4 5 6  7 812 1  2 3
5 6 7  8 1   2r 3 4
6 7 8  1 2   3  4 5
7 X 1  2 3   4  O 6
8 1 2  3 4   5  6 7
"""
'''

Pair = tuple[float, float]
"""The first bot's mean score and mean luck."""


class Match(NamedTuple):
    """Two house bots on one board."""

    bot: str
    opponent: str
    game: str
    own_board: bool = False

    def __str__(self) -> str:
        board = "a custom board" if self.own_board else self.game
        return f"{self.bot} against {self.opponent} on {board}"

    def records(self, games: int, folder: Path) -> list[GameRecord]:
        """The games in order. They are played only if the folder does not hold them yet."""
        folder.mkdir(parents=True, exist_ok=True)
        path = folder / f"{self} {games}.db".replace(" ", "-")
        if not path.exists():
            boards = folder / "boards.toml"
            boards.write_text(OWN_BOARD)
            oxo_json(
                *("match", f"first={self.bot}", f"second={self.opponent}", "--game", self.game),
                *("--games", games, "--nodes", NODES, "--seed", f"{SEED} {self}", "--db", path),
                *(("--boards", boards) if self.own_board else ()),
            )
        with closing(Database(path)) as database:
            records = list(map(GameRecord.from_json, database.exported_games()))
        if len(records) != games or any(record.reason == "aborted" for record in records):
            raise SystemExit(f"{path} does not hold {games} finished games; delete it")
        return records


def pairs_of(records: list[GameRecord], meter: LuckMeter) -> list[Pair]:
    games = []
    for record in records:
        score, luck = 0.5 if record.winner is None else 1 - record.winner, meter.luck_of(record)
        games.append((score, luck) if record.players[0] == "first" else (1 - score, -luck))
    return [
        ((one[0] + other[0]) / 2, (one[1] + other[1]) / 2)
        for one, other in zip(games[::2], games[1::2], strict=True)
    ]


def adjuster_of(pairs: list[Pair]) -> LuckAdjuster:
    adjuster = LuckAdjuster()
    for index, pair in enumerate(pairs):
        adjuster.add(2 * index + 1, *pair)
    return adjuster
