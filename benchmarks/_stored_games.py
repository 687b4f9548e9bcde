"""Games to fill a large database, with players that are made up."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from random import Random

from msgspec.structs import replace

from oxo_engine import GameRecord, Limit, get_game
from oxo_protocol.text import name_key
from oxo_server.referee.scoresheet import GameConfig, Scoresheet
from oxo_server.storage.database import Database, game_id
from oxo_server.storage.players import LADDER

_DISTINCT_GAMES = 300


def random_game(random: Random) -> GameRecord:
    limits = (Limit.from_tc("10+0.1"),) * 2
    config = GameConfig(
        game_id="", game=get_game("oxomium"), secret=bytes(32), limits=limits, margin_ms=100
    )
    sheet = Scoresheet(config, ("", ""))
    while not (outcome := sheet.position.outcome):
        sheet.play(
            random.choice(sheet.position.legal_moves()), round(random.uniform(1, 99), 3), None
        )
    return sheet.record(outcome.winner, outcome.reason, None)


def ladder_games(strengths: dict[str, float], event: int) -> Iterator[GameRecord]:
    """Yield rated games without end, which verify, and follow the players' strengths."""
    random, names, number = Random(1), list(strengths), 0
    stock = [random_game(random) for _ in range(_DISTINCT_GAMES)]
    by_result = [[game for game in stock if game.winner == winner] for winner in (0, None, 1)]
    while number := number + 1:
        first, second = random.sample(names, 2)
        expected = 1 / (1 + 10 ** ((strengths[second] - strengths[first]) / 400))
        draw = expected * (1 - expected)
        (games,) = random.choices(by_result, (expected - draw / 2, draw, 1 - expected - draw / 2))
        yield replace(
            random.choice(games),
            game_id=game_id(event, number),
            players=(first, second),
            rated=True,
        )


def player_of(number: int) -> tuple[str, str]:
    """Return the name and version of a field's player. Each name has 500 versions."""
    return (f"bot-{number // 500}", str(number)) if number else ("greedy", "")


def store_field(path: Path, game: str, table: list[list[int]]) -> None:
    """Add a field from `_fields` to a game's ladder. For speed, its games have no moves."""
    with closing(Database(path, create=True)) as database:
        event = database.add_event(LADDER, "{}")
    with closing(sqlite3.connect(path)) as connection, connection:
        rows = {}
        for number in sorted({player for meeting in table for player in meeting[:2]}):
            name, version = player_of(number)
            rows[number] = connection.execute(
                "INSERT INTO players (key, game, kind, conditions, version, name)"
                " VALUES (?, ?, ?, '10+0.1', ?, ?)",
                (name_key(name), game, LADDER, version, name),
            ).lastrowid
        games = (
            (rows[first], rows[second], winner, max(index, repeats))
            for first, second, wins, draws, losses, repeats in table
            for index, winner in enumerate([0] * wins + [None] * draws + [1] * losses)
        )
        connection.executemany(
            "INSERT INTO games (event, number, reason, player0, player1, winner, digest)"
            " VALUES (?, ?, 'resign', ?, ?, ?, ?)",
            ((event, number, *game) for number, game in enumerate(games, 1)),
        )
