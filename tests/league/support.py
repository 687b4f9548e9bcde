"""A small league, stored without playing any bots."""

from contextlib import closing
from pathlib import Path

from oxo_server.storage.database import Database
from oxo_server.storage.players import EVENT, LADDER
from tests.commands import oxo_json
from tests.server.support import made_up


def store(*games, kind=EVENT, db="oxo.db", repeating=False):
    """Store an event. A game is its two players, as NAME@VERSION, its winner, and other fields."""
    with closing(Database(Path(db), create=True)) as database:
        event = database.add_event(kind, "{}")
        # A game's number decides its moves.
        first = 1 if repeating else 1000 * event + 1
        database.add_games(
            made_up(event, number, one, other, winner, rated=kind == LADDER, **dict(*fields))
            for number, (one, other, winner, *fields) in enumerate(games, first)
        )


def match(one, other, wins, draws, losses):
    """Return games with these results for the first player, whose seat alternates."""
    points = [1] * wins + [0.5] * draws + [0] * losses
    return [
        (*((one, other), (other, one))[n % 2], {1: n % 2, 0: 1 - n % 2}.get(score))
        for n, score in enumerate(points)
    ]


def title(row):
    return "@".join(filter(None, (row["name"], row["version"])))


def ratings(*flags):
    """Return each row of `oxo ratings` by NAME@VERSION, the best first."""
    return {title(row): row for row in oxo_json("ratings", *flags)["ratings"]}


def counts(row):
    return row["wins"], row["draws"], row["losses"]
