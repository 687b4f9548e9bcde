"""Queries across games: totals between players, and lists of games. None reads every game.

A "row" here is the id of a row in the `players` or `games` table. A list of games is read a page
at a time: `before` is the last row of the previous page.
"""

from collections import Counter
from collections.abc import Iterator
from heapq import nlargest
from typing import Any, NamedTuple

import msgspec

from oxo_protocol.queries import PastGame
from oxo_protocol.text import name_key
from oxo_server.storage.database import MAX_EVENT, Database, game_id
from oxo_server.storage.players import EVENT, LADDER


class Player(NamedTuple):
    """One version of a bot. Each version has a rating of its own."""

    name: str
    version: str = ""

    @property
    def key(self) -> "Player":
        return Player(name_key(self.name), self.version)


Meeting = tuple[Player, Player, int, int, int, int]
"""The players by seat, the first one's wins, draws and losses, and how many games were repeats."""


def rating_tables(database: Database, game: str, *, ladder_only: bool) -> list[str]:
    """Return each set of conditions under which the game has results, the earliest first."""
    # This steps through the index from one set of conditions to the next, and skips their players.
    query = (
        "WITH RECURSIVE tables (name) AS ("
        " SELECT min(conditions) FROM players WHERE kind = ? AND game = ? UNION ALL"
        " SELECT (SELECT min(conditions) FROM players WHERE kind = ? AND game = ?"
        " AND conditions > tables.name) FROM tables WHERE name IS NOT NULL"
        ") SELECT (SELECT id FROM players WHERE kind = ? AND game = ? AND conditions = tables.name"
        " AND EXISTS (SELECT 1 FROM meetings WHERE player0 = id) ORDER BY id LIMIT 1) AS first,"
        " name FROM tables WHERE first IS NOT NULL"
    )
    kinds = (LADDER,) if ladder_only else (LADDER, EVENT)
    rows = sorted(row for kind in kinds for row in database.select(query, *(kind, game) * 3))
    return list(dict.fromkeys(conditions for _, conditions in rows))


def meetings(database: Database, game: str, conditions: str, *, ladder_only: bool) -> list[Meeting]:
    """Return the ladder's totals, and unless `ladder_only` those of matches and tournaments.

    The same two players can appear in several entries, which the caller adds up.
    """
    table = (game, conditions, LADDER, LADDER if ladder_only else EVENT)
    spellings: dict[Player, Player] = {}
    players = {
        row: spellings.setdefault(Player(key, version), Player(name, version))
        for row, key, name, version in database.select(
            "SELECT id, key, name, version FROM players"
            " WHERE game = ? AND conditions = ? AND kind IN (?, ?) ORDER BY id",
            *table,
        )
    }
    rows = database.select(
        "SELECT player0, player1, wins, draws, losses, repeats FROM players JOIN meetings"
        " ON player0 = players.id WHERE game = ? AND conditions = ? AND kind IN (?, ?)",
        *table,
    )
    shared = {} if ladder_only else _repeats_of_ladder_games(database, game, conditions)
    # A player may have had its first game between the two queries.
    return [
        (players[a], players[b], wins, draws, losses, repeats + shared.get((a, b), 0))
        for a, b, wins, draws, losses, repeats in rows
        if a in players and b in players
    ]


def _repeats_of_ladder_games(
    database: Database, game: str, conditions: str
) -> dict[tuple[int, int], int]:
    """Count, by its players' rows, the distinct games of events that the ladder has too."""
    rows = database.select(
        "WITH twins AS (SELECT own.id, other.id AS twin FROM players own"
        " JOIN players other USING (key, game, conditions, version)"
        " WHERE game = ? AND conditions = ? AND own.kind = ? AND other.kind = ?)"
        " SELECT player0, player1, count(DISTINCT digest)"
        " FROM twins a CROSS JOIN games g ON player0 = a.id JOIN twins b ON player1 = b.id"
        " WHERE reason != 'aborted' AND EXISTS (SELECT 1 FROM games WHERE digest = g.digest"
        " AND player0 = a.twin AND player1 = b.twin AND reason != 'aborted')"
        " GROUP BY player0, player1",
        *(game, conditions, EVENT, LADDER),
    )
    return {(first, second): count for first, second, count in rows}


def ladder_games(database: Database, game: str, conditions: str) -> int:
    ((count,),) = database.select(
        "SELECT total(wins + draws + losses) FROM players"
        " JOIN meetings ON player0 = players.id WHERE game = ? AND conditions = ? AND kind = ?",
        *(game, conditions, LADDER),
    )
    return int(count)


def count_ladder_rows(
    database: Database, game: str, conditions: str, limit: int
) -> tuple[int, int]:
    """Return how many players and meetings a ladder's table has. Each count stops at `limit`."""
    where = "WHERE game = ? AND conditions = ? AND kind = ? LIMIT ?"
    ((players, met),) = database.select(
        f"SELECT (SELECT count(*) FROM (SELECT 1 FROM players {where})), (SELECT count(*) FROM"
        f" (SELECT 1 FROM players JOIN meetings ON player0 = id {where}))",
        *(game, conditions, LADDER, limit) * 2,
    )
    return players, met


def latest_row(database: Database) -> int:
    """Return the row of the latest game. Games are never removed, so it changes with each."""
    return next(iter(rows_of_latest(database, None, 1)), 0)


def ladder_sizes(database: Database) -> dict[str, int]:
    """Return how many players each game's ladder has, the largest first."""
    query = (
        "SELECT game, count(DISTINCT key || '/' || version) FROM players WHERE kind = ? AND ("
        " EXISTS (SELECT 1 FROM meetings WHERE player0 = id)"
        " OR EXISTS (SELECT 1 FROM meetings WHERE player1 = id)"
        ") GROUP BY game ORDER BY 2 DESC"
    )
    return dict(database.select(query, LADDER))


def ladder_versions(
    database: Database, game: str, name: str, conditions: str | None = None
) -> dict[str, int]:
    """Return the row of each of the name's versions on the game's ladder, the newest first."""
    query = (
        "SELECT version, id FROM players WHERE key = ? AND game = ? AND kind = ?"
        " AND conditions = coalesce(?, conditions) ORDER BY id DESC"
    )
    return dict(database.select(query, name_key(name), game, LADDER, conditions))


def ladder_entries(database: Database, game: str, name: str) -> list[tuple[str, str, str]]:
    """Return the conditions, version and variant of each of a name's players on a ladder."""
    query = (
        "SELECT conditions, version, variant FROM players WHERE key = ? AND game = ? AND kind = ?"
    )
    return list(database.select(f"{query} ORDER BY id", name_key(name), game, LADDER))


def latest_build(database: Database, game: str, player: Player) -> str | None:
    """Return the build that last played on the game's ladder as this player, if that is known."""
    for (build,) in database.select(
        "SELECT build FROM players JOIN builds ON player = id"
        " WHERE key = ? AND version = ? AND game = ? AND kind = ? ORDER BY last_game DESC LIMIT 1",
        *(*player.key, game, LADDER),
    ):
        return str(build)
    return None


def ladder_faults(database: Database, game: str, conditions: str, player: Player) -> Counter[str]:
    """Count, by cause, the games that a player has lost on a ladder by its own fault."""
    faults = Counter[str]()
    row = ladder_versions(database, game, player.name, conditions).get(player.version)
    for seat in (0, 1):
        query = (
            f"SELECT coalesce(cause, reason), count(*) FROM games WHERE player{seat} = ?"
            " AND winner = ? AND reason IN ('time', 'illegal', 'disconnect', 'resign')"
            " AND (reason != 'resign' OR cause IS NOT NULL) GROUP BY 1"
        )
        faults.update(dict(database.select(query, row, 1 - seat)))
    return faults


def mixed_builds(
    database: Database, game: str, conditions: str, *, ladder_only: bool
) -> dict[Player, int]:
    """Return the `Player.key` of each player that several builds have played as, and how many."""
    rows = database.select(
        "SELECT key, version, count(DISTINCT build) AS count FROM players"
        " JOIN builds ON player = id WHERE game = ? AND conditions = ? AND kind IN (?, ?)"
        " GROUP BY key, version HAVING count > 1",
        *(game, conditions, LADDER, LADDER if ladder_only else EVENT),
    )
    return {Player(key, version): count for key, version, count in rows}


def head_to_head(database: Database, row: int) -> dict[int, tuple[Player, int, int, int, int]]:
    """Return each opponent by row, with the player's wins, draws, losses and repeats against it."""
    rows = database.select(
        "SELECT id, name, version, sum(won), sum(drawn), sum(lost), sum(repeats) FROM players JOIN"
        " (SELECT player1 AS id, wins AS won, draws AS drawn, losses AS lost, repeats"
        " FROM meetings WHERE player0 = ?"
        " UNION ALL SELECT player0, losses, draws, wins, repeats FROM meetings WHERE player1 = ?"
        ") USING (id) GROUP BY id",
        *(row, row),
    )
    return {
        opponent: (Player(name, version), wins, draws, losses, repeats)
        for opponent, name, version, wins, draws, losses, repeats in rows
    }


def latest_results(database: Database, row: int, limit: int) -> list[tuple[int, float]]:
    """Return the opponent's row and the player's points for its latest games, newest first."""
    # One JSON value is quicker to fetch than thousands of rows.
    ((rows,),) = database.select(
        "WITH forfeited AS (SELECT id FROM games WHERE forfeit)"
        " SELECT json_group_array(json_array(id, opponent, points)) FROM ("
        " SELECT id, player1 AS opponent, coalesce(1 - winner, 0.5) AS points FROM games"
        " WHERE player0 = ? AND reason != 'aborted' AND id NOT IN forfeited"
        " UNION ALL SELECT id, player0, coalesce(winner, 0.5) FROM games"
        " WHERE player1 = ? AND reason != 'aborted' AND id NOT IN forfeited"
        " ORDER BY id DESC LIMIT ?)",
        *(row, row, limit),
    )
    newest_first = sorted(msgspec.json.decode(rows), reverse=True)
    return [(opponent, points) for _, opponent, points in newest_first]


def rows_of_latest(database: Database, before: int | None, limit: int) -> list[int]:
    query = "SELECT id FROM games WHERE id < ? ORDER BY id DESC LIMIT ?"
    return _column(database.select(query, before or MAX_EVENT, limit))


def rows_of_event(database: Database, event: int, before: int | None, limit: int) -> list[int]:
    """Return the rows of an event's games, the highest game number first."""
    ((end,),) = database.select(
        "SELECT coalesce((SELECT number FROM carried WHERE game = ? AND event = ?),"
        " (SELECT number FROM games WHERE id = ?), ?)",
        *(before, event, before, MAX_EVENT),
    )
    return [row for _, row in database.rows_of(event, last=end - 1, limit=limit, reverse=True)]


def rows_of_player(
    database: Database,
    name: str,
    game: str | None,
    version: str | None,
    before: int | None,
    limit: int,
) -> list[int]:
    players = database.select(
        "SELECT id FROM players WHERE key = ?"
        " AND game = coalesce(?, game) AND version = coalesce(?, version) ORDER BY id DESC",
        *(name_key(name), game, version),
    )
    found: list[int] = []
    for player in _column(players):
        for seat in (0, 1):
            query = (
                f"SELECT id FROM games WHERE player{seat} = ? AND id > ? AND id < ?"
                " ORDER BY id DESC LIMIT ?"
            )
            floor = found[-1] if len(found) == limit else 0
            rows = _column(database.select(query, player, floor, before or MAX_EVENT, limit))
            found = nlargest(limit, {*found, *rows})
    return found


def past_game(database: Database, row: int) -> PastGame:
    ((event, number, game, kind, forfeit, *columns),) = database.select(
        "SELECT event, number, a.game, a.kind, forfeit, a.name, b.name, a.version, b.version,"
        " winner, reason, cause, started, score0, score1 FROM games"
        " JOIN players a ON a.id = player0 JOIN players b ON b.id = player1 WHERE games.id = ?",
        row,
    )
    first, second, version0, version1, winner, reason, cause, started, score0, score1 = columns
    return PastGame(
        game_id=game_id(event, number),
        game=game,
        players=(first, second),
        versions=(version0 or None, version1 or None),
        rated=kind == LADDER and reason != "aborted" and not forfeit,
        winner=winner,
        reason=reason,
        cause=cause,
        started=started,
        score=None if score0 is None else (score0, score1),
    )


def _column(rows: Iterator[Any]) -> list[int]:
    return [value for (value,) in rows]
