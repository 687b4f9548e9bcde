"""What a ladder and a server ask of the stored games. No query here reads every game.

Players are given and returned as the league shows them. Hidden games are left out. A "row" is the
id of a row in the `players` or `games` table.
"""

from collections import Counter
from collections.abc import Sequence

import msgspec

from oxo_protocol.text import name_key
from oxo_server.storage.database import Database
from oxo_server.storage.game_filter import visibility
from oxo_server.storage.league import Selector, league_of
from oxo_server.storage.players import EVENT, LADDER, Player
from oxo_server.storage.roster import IN_LIST, Roster, RosterRow, as_list
from oxo_server.storage.schema import IS_FAULT
from oxo_server.storage.totals import builds_of

_HAS_MET = (
    "(EXISTS (SELECT 1 FROM meetings WHERE player0 = players.id)"
    " OR EXISTS (SELECT 1 FROM meetings WHERE player1 = players.id))"
)


def rating_tables(
    database: Database, game: str, *, ladder_only: bool, hidden: bool = False
) -> list[str]:
    """Return each set of conditions under which the game has results, the earliest first.

    With `hidden`, those whose games are all hidden or unplayed are included.
    """
    has_results = "1" if hidden else "EXISTS (SELECT 1 FROM meetings WHERE player0 = id)"
    # This steps through the index from one set of conditions to the next, and skips their players.
    query = (
        "WITH RECURSIVE tables (name) AS ("
        " SELECT min(conditions) FROM players WHERE kind = ? AND game = ? UNION ALL"
        " SELECT (SELECT min(conditions) FROM players WHERE kind = ? AND game = ?"
        " AND conditions > tables.name) FROM tables WHERE name IS NOT NULL"
        ") SELECT (SELECT id FROM players WHERE kind = ? AND game = ? AND conditions = tables.name"
        f" AND {has_results} ORDER BY id LIMIT 1) AS first,"
        " name FROM tables WHERE first IS NOT NULL"
    )
    kinds = (LADDER,) if ladder_only else (LADDER, EVENT)
    rows = sorted(row for kind in kinds for row in database.select(query, *(kind, game) * 3))
    return list(dict.fromkeys(conditions for _, conditions in rows))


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
    ((row,),) = database.select("SELECT coalesce(max(id), 0) FROM games")
    return int(row)


def ladder_sizes(database: Database) -> dict[str, int]:
    """Return how many players each game's ladder has in its standings, the largest first."""
    roster = Roster(database, (LADDER,))
    league, changed = roster.league, roster.league.changed_keys
    keys = as_list({key for name in changed for key in league.stored_keys(name)})
    query = (
        "SELECT game, count(DISTINCT key || '/' || version) FROM players"
        f" WHERE kind = ? AND {_HAS_MET} AND key NOT {IN_LIST} GROUP BY game"
    )
    sizes = Counter(dict(database.select(query, LADDER, keys)))
    others = {
        (row.game, row.shown.key) for row in roster.where(f"key {IN_LIST} AND {_HAS_MET}", keys)
    }
    sizes.update(game for game, player in others if not league.is_retired(player))
    return dict(sizes.most_common())


def stored_versions(
    database: Database, game: str, name: str, conditions: str | None = None
) -> set[str]:
    """Return the versions that have played on the game's ladder under this very name."""
    query = (
        "SELECT version FROM players WHERE key = ? AND game = ? AND kind = ?"
        " AND conditions = coalesce(?, conditions)"
    )
    rows = database.select(query, name_key(name), game, LADDER, conditions)
    return {version for (version,) in rows}


def ladder_entries(database: Database, game: str, name: str) -> list[RosterRow]:
    """Return the rows of a name's players on a ladder, the oldest first."""
    return Roster(database, (LADDER,)).rows_of(Selector(name), game)


def ladder_versions(
    database: Database, game: str, name: str, conditions: str | None = None
) -> dict[str, list[int]]:
    """Return the rows of each of the name's versions on the game's ladder, the newest first."""
    return versions_among(ladder_entries(database, game, name), conditions)


def versions_among(entries: Sequence[RosterRow], conditions: str | None) -> dict[str, list[int]]:
    versions: dict[str, list[int]] = {}
    for entry in reversed(entries):
        if conditions in (None, entry.conditions):
            versions.setdefault(entry.shown.version, []).append(entry.row)
    return versions


def latest_build(database: Database, game: str, player: Player) -> str | None:
    """Return the build that last played on the game's ladder as this player, if that is known."""
    rows = ladder_versions(database, game, player.name).get(player.version, [])
    builds = builds_of(database, rows)
    return builds[-1][1] if builds else None


def ladder_faults(database: Database, game: str, conditions: str, player: Player) -> Counter[str]:
    """Count, by cause, the games that a player has lost on a ladder by its own fault."""
    faults = Counter[str]()
    rows = ladder_versions(database, game, player.name, conditions).get(player.version, [])
    for seat in (0, 1):
        query = (
            f"SELECT coalesce(cause, reason), count(*) FROM games WHERE player{seat} {IN_LIST}"
            f" AND winner = ? AND {IS_FAULT} AND {visibility(database)} GROUP BY 1"
        )
        faults.update(dict(database.select(query, as_list(rows), 1 - seat)))
    return faults


def head_to_head(
    database: Database, rows: Sequence[int]
) -> dict[int, tuple[Player, int, int, int, int]]:
    """Return each opponent by row, with a player's wins, draws, losses and repeats against it.

    `rows` are the player's own, whose games against each other do not count.
    """
    found = database.select(
        "SELECT id, name, version, sum(won), sum(drawn), sum(lost), sum(repeats) FROM players JOIN"
        " (SELECT player1 AS id, wins AS won, draws AS drawn, losses AS lost, repeats"
        f" FROM meetings WHERE player0 {IN_LIST} UNION ALL"
        f" SELECT player0, losses, draws, wins, repeats FROM meetings WHERE player1 {IN_LIST}"
        ") USING (id) GROUP BY id",
        *[as_list(rows)] * 2,
    )
    shown = league_of(database).shown
    return {
        opponent: (shown(Player(name, version)), wins, draws, losses, repeats)
        for opponent, name, version, wins, draws, losses, repeats in found
        if opponent not in rows
    }


def latest_results(database: Database, rows: Sequence[int], limit: int) -> list[tuple[int, float]]:
    """Return the opponent's row and the player's points for its latest games, newest first."""
    counts = f"reason != 'aborted' AND id NOT IN forfeited AND {visibility(database)}"
    found: list[tuple[int, int, float]] = []
    for row in rows:
        # One JSON value is quicker to fetch than thousands of rows.
        ((json,),) = database.select(
            "WITH forfeited AS (SELECT id FROM games WHERE forfeit)"
            " SELECT json_group_array(json_array(id, opponent, points)) FROM ("
            " SELECT id, player1 AS opponent, coalesce(1 - winner, 0.5) AS points FROM games"
            f" WHERE player0 = ? AND {counts}"
            " UNION ALL SELECT id, player0, coalesce(winner, 0.5) FROM games"
            f" WHERE player1 = ? AND {counts} ORDER BY id DESC LIMIT ?)",
            *(row, row, limit),
        )
        found += msgspec.json.decode(json)
    return [(opponent, points) for _, opponent, points in sorted(found, reverse=True)[:limit]]
