"""Adding up the games between each two players, as the league shows them.

A game is *played* if it was neither aborted nor forfeited, and only played games measure strength.
One shown player may have several rows: one for each kind of event, and those merged into it. A
game is a repeat if any of those rows has played it before, in that seat against that player.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from oxo_server.storage.database import Database
from oxo_server.storage.game_filter import GameFilter
from oxo_server.storage.players import EVENT, LADDER, Player
from oxo_server.storage.roster import IN_LIST, Roster, RosterRow, as_list
from oxo_server.storage.schema import IS_PLAYED, MEETING_TOTALS

Meeting = tuple[Player, Player, int, int, int, int]
"""The players by seat, the first one's wins, draws and losses, and how many games were repeats."""

ALL_VISIBLE = GameFilter()


def table_rows(
    database: Database, game: str, conditions: str, *, ladder_only: bool
) -> list[RosterRow]:
    roster = Roster(database, (LADDER,) if ladder_only else (LADDER, EVENT))
    return roster.where("game = ? AND conditions = ?", game, conditions)


def meetings_among(
    database: Database, rows: Sequence[RosterRow], chosen: GameFilter
) -> list[Meeting]:
    """Return one entry for each seating of two of a table's players that have met.

    Games between two players that have since been merged are left out.
    """
    players = one_spelling(rows)
    rows_by_player: dict[Player, list[RosterRow]] = defaultdict(list)
    for row in rows:
        rows_by_player[players[row.row]].append(row)
    shared = {row.row: row for own in rows_by_player.values() if len(own) > 1 for row in own}
    found: list[Meeting] = []
    parts: dict[tuple[Player, Player], list[Sequence[int]]] = defaultdict(list)
    for a, b, wins, draws, losses, repeats in row_totals(database, list(players), chosen):
        # A player may have had its first game since its table's rows were read.
        if b not in players:
            continue
        if a not in shared and b not in shared:
            found.append((players[a], players[b], wins, draws, losses, repeats))
        elif players[a] != players[b] or a == b:
            parts[players[a], players[b]].append((a, b, wins, draws, losses, repeats))
    condition = chosen.condition(database)
    for pair, totals in parts.items():
        _, _, wins, draws, losses, repeats = map(sum, zip(*totals, strict=True))
        if len(totals) > 1:
            repeats = max(_repeats_across(database, totals, condition), repeats)
        found.append((*pair, wins, draws, losses, repeats))
    return found


def _repeats_across(database: Database, totals: Sequence[Sequence[int]], condition: str) -> int:
    """Count the repeats in several rows of totals, without reading the games of the largest."""
    *smaller, (first, second, *_, repeats) = sorted(totals, key=lambda row: sum(row[2:5]))
    games = (
        "FROM games INDEXED BY games_by_pairing WHERE player0 = ? AND player1 = ?"
        f" AND {IS_PLAYED} AND +({condition})"
    )
    query = (
        f"SELECT own FROM (SELECT DISTINCT digest AS own {games})"
        f" WHERE NOT EXISTS (SELECT 1 {games} AND digest = own)"
    )
    new = {digest for a, b, *_ in smaller for digest in database.select(query, a, b, first, second)}
    return repeats + sum(sum(row[2:5]) for row in smaller) - len(new)


def row_totals(database: Database, rows: Sequence[int], chosen: GameFilter) -> Iterator[Any]:
    """Yield what `meetings` would hold of the chosen games that these rows played first in."""
    query = f"SELECT * FROM meetings WHERE player0 {IN_LIST}"
    if not chosen.is_default:
        query = (
            f"SELECT {MEETING_TOTALS} FROM games WHERE player0 {IN_LIST} AND {IS_PLAYED}"
            f" AND {chosen.condition(database)} GROUP BY player0, player1"
        )
    return database.select(query, as_list(rows))


def one_spelling(rows: Sequence[RosterRow]) -> dict[int, Player]:
    """Return each row's shown player. The rows of one player all get the first one's spelling."""
    spellings: dict[Player, Player] = {}
    return {row.row: spellings.setdefault(row.shown.key, row.shown) for row in rows}


def mixed_builds(
    database: Database, rows: Sequence[RosterRow], chosen: GameFilter = ALL_VISIBLE
) -> dict[Player, int]:
    """Return the `Player.key` of each player that several builds have played as, and how many."""
    players: Mapping[int, Player] = {row.row: row.shown for row in rows}
    builds: dict[Player, set[str]] = defaultdict(set)
    for row, build in builds_of(database, list(players), chosen):
        builds[players[row].key].add(build)
    return {player: len(own) for player, own in builds.items() if len(own) > 1}


def builds_of(
    database: Database, rows: Sequence[int], chosen: GameFilter = ALL_VISIBLE
) -> list[tuple[int, str]]:
    """Return each row with each build that played as it in the chosen events, the latest last."""
    in_scope = GameFilter(events=chosen.events, hidden=chosen.hidden).condition(database)
    query = (
        f"SELECT player, build FROM builds WHERE player {IN_LIST} AND (event = 0"
        f" OR EXISTS (SELECT 1 FROM games WHERE id = last_game AND {in_scope})) ORDER BY last_game"
    )
    return list(database.select(query, as_list(rows)))
