"""Reading the games of a ladder's table, which many batches and runs of a server may share."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from oxo_server.storage.database import Database, game_id
from oxo_server.storage.game_filter import visibility
from oxo_server.storage.league import league_of
from oxo_server.storage.players import EVENT, LADDER, LOBBY, Player

_RATED_GAMES = "games JOIN players ON players.id = player0 AND players.kind = ?"


class LadderGame(NamedTuple):
    """The players and result of a ladder's game, without its moves."""

    row: int
    game_id: str
    players: tuple[Player, Player]
    winner: int | None
    reason: str
    cause: str | None
    started: str | None
    forfeit: int


def latest_event_with_results(database: Database) -> int | None:
    """Return the latest match, tournament, batch ladder, or run of a server with rated games.

    Hidden events are passed over.
    """
    ((event,),) = database.select(
        "SELECT max(id) FROM events WHERE id NOT IN hidden AND (kind IN (?, ?) OR kind = ?"
        f" AND EXISTS (SELECT 1 FROM {_RATED_GAMES} WHERE event = events.id))",
        *(EVENT, LADDER, LOBBY, LADDER),
    )
    return None if event is None else int(event)


def tables_of_event(database: Database, event: int) -> list[tuple[str, str]]:
    """Return the game and conditions of each table that the event added to, the busiest first."""
    query = (
        f"SELECT game, conditions FROM {_RATED_GAMES} WHERE event = ?"
        " GROUP BY game, conditions ORDER BY count(*) DESC"
    )
    return list(database.select(query, LADDER, event))


def latest_games(
    database: Database, game: str, conditions: str, limit: int
) -> Iterator[LadderGame]:
    """Yield the latest games of a table, the newest first."""
    # CROSS JOIN makes SQLite walk the games backwards and stop at the limit, instead of sorting.
    rows = database.select(
        "SELECT games.id, event, number, a.name, a.version, b.name, b.version,"
        " winner, reason, cause, started, forfeit FROM games"
        " CROSS JOIN players a ON a.id = player0 CROSS JOIN players b ON b.id = player1"
        " WHERE a.kind = ? AND a.game = ? AND a.conditions = ?"
        f" AND {visibility(database)} ORDER BY games.id DESC LIMIT ?",
        *(LADDER, game, conditions, limit),
    )
    shown = cache(league_of(database).shown)
    for row, event, number, name0, version0, name1, version1, *result in rows:
        players = (shown(Player(name0, version0)), shown(Player(name1, version1)))
        yield LadderGame(row, game_id(event, number), players, *result)
