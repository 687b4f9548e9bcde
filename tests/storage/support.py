"""Small databases, made without playing any bots."""

from contextlib import closing
from pathlib import Path

from oxo_engine import GameRecord, Limit
from oxo_server.storage.database import Database
from oxo_server.storage.players import LOBBY
from tests.commands import stored


def game(number, event=1, **fields):
    played = {"winner": 0, "reason": "resign", "moves": ["e5"], "times_ms": [1.0], "opening": 0}
    return GameRecord(
        format=1,
        game_id=f"{event}-{number}",
        game="ultimate",
        **{"players": ("ann", "bob"), "clock": (Limit(), Limit())} | played | fields,
    )


def open_with_games(path, count, **fields):
    """An open database, whose games are still in its `-wal`."""
    database = Database(Path(path), create=True)
    event = database.add_event(LOBBY, "{}")
    database.add_games([game(number, event, **fields) for number in range(1, count + 1)])
    return database


def make_database(path, count, **fields):
    with closing(open_with_games(path, count, **fields)):
        return Path(path)


def ids_in(path):
    return [record.game_id for record in stored(path)]


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())
