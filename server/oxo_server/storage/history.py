"""A server's lists of stored games, with the newest first, a page at a time.

An index gives the games of a player, of an event or of everyone in order, and a filter then picks
among them. One search reads at most `MAX_SEARCHED` of them, however few it picks. Hidden games are
left out, though a list has to step over them.

A "row" is the id of a row in the `players` or `games` table. `before` is the row at which the
previous page ended.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from typing import Any

from oxo_protocol.queries import PastGame
from oxo_server.storage.database import MAX_EVENT, Database, game_id
from oxo_server.storage.game_filter import GameFilter, visibility
from oxo_server.storage.league import League, league_of
from oxo_server.storage.players import LADDER, Player
from oxo_server.storage.roster import ALL_KINDS, IN_LIST, Roster, as_list
from oxo_server.storage.schema import IS_PLAYED

MAX_SEARCHED = 20_000
_MAX_LOOKED_UP = 8
_GROWTH = 8  # Most filters fill a page soon, so a search reads few games at first, and then more.

_Source = Callable[[int | None, int], list[int]]
"""Takes `before` and a limit, and returns the rows of the next games."""


def search(
    database: Database,
    chosen: GameFilter,
    *,
    rated: bool | None = None,
    conditions: str | None = None,
    before: int | None,
    limit: int,
) -> tuple[list[int], int | None]:
    """Return up to `limit` rows, and the next page's `before` if there may be one.

    The filter has at most one event, one player and one opponent.
    """
    source, others = _source(database, chosen)
    pick = _picker(database, chosen, rated, conditions)
    found: list[int] = []
    size, left = limit + 1, MAX_SEARCHED
    while left:
        candidates = source(before, size := min(size, left))
        found += islice(pick(_against(database, candidates, others)), limit + 1 - len(found))
        if len(found) > limit:
            return found[:limit], found[limit - 1]
        if len(candidates) < size:
            return found, None
        before, left, size = candidates[-1], left - size, size * _GROWTH
    return found, before


def _source(database: Database, chosen: GameFilter) -> tuple[_Source, list[int]]:
    """Return the games to search, and the other side's players if the filter names two sides."""
    if chosen.events:
        return partial(rows_of_event, database, chosen.events[0]), []
    if not chosen.players:
        return partial(_rows_of_latest, database), []
    roster = Roster(database, ALL_KINDS)
    sides = [
        [entry.row for entry in roster.rows_of(side, chosen.game)]
        for side in (*chosen.players, *chosen.opponents)
    ]
    if not chosen.opponents:
        return partial(_rows_of_players, database, sides[0]), []
    # The games between two players are among those of either, so we read the shorter list.
    players, others = sorted(sides, key=partial(_games_played, database))
    return partial(_rows_of_players, database, players), others


def _against(database: Database, rows: list[int], others: Sequence[int]) -> list[int]:
    """Drop the games that none of `others` played, if there are few enough of them to look up.

    A player's index entries lie together, so they are far quicker to read than its games.
    """
    if not 0 < len(others) <= _MAX_LOOKED_UP:
        return rows
    query = " UNION ".join(
        f"SELECT id FROM games INDEXED BY games_by_player{seat}"
        f" WHERE player{seat} {IN_LIST} AND id {IN_LIST}"
        for seat in (0, 1)
    )
    return _column(
        database.select(f"{query} ORDER BY id DESC", *[as_list(others), as_list(rows)] * 2)
    )


def _picker(
    database: Database, chosen: GameFilter, rated: bool | None, conditions: str | None
) -> Callable[[Sequence[int]], Iterator[int]]:
    """Return a function that yields the chosen games among a source's rows, in their order."""
    if not (chosen.opponents or chosen.is_by_outcome) and (rated, conditions) == (None, None):
        return iter
    # The source has already kept to the event, and left out the hidden games.
    condition = replace(chosen, events=(), hidden=True).condition(database)
    query = (
        f"SELECT games.id, player0, player1, kind = '{LADDER}' AND {IS_PLAYED} FROM json_each(?)"
        " CROSS JOIN games NOT INDEXED ON games.id = value"
        " CROSS JOIN players ON players.id = player0"
        f" WHERE conditions = coalesce(?, conditions) AND {condition}"
    )
    league = league_of(database)

    @cache
    def are_merged(*rows: int) -> bool:
        return _are_merged(league, *map(player_in, rows))

    @cache
    def player_in(row: int) -> Player:
        (found,) = database.select("SELECT name, version FROM players WHERE id = ?", row)
        return Player(*found)

    def pick(rows: Sequence[int]) -> Iterator[int]:
        has_changes, picked = bool(league.changed_keys), set()
        for row, first, second, counts in database.select(query, as_list(rows), conditions):
            if rated in (None, counts and not (has_changes and are_merged(first, second))):
                picked.add(row)
        return filter(picked.__contains__, rows)

    return pick


def _are_merged(league: League, one: Player, other: Player) -> bool:
    """Return whether two stored players are now one, so that their games are not rated."""
    return league.shown(one).key == league.shown(other).key and one.key != other.key


def _games_played(database: Database, players: Sequence[int]) -> int:
    query = f"SELECT total(wins + draws + losses) FROM meetings WHERE player0 {IN_LIST}"
    ((in_first_seat,),) = database.select(query, as_list(players))
    return int(2 * in_first_seat)  # This estimate is enough to choose between two lists.


def _rows_of_latest(database: Database, before: int | None, limit: int) -> list[int]:
    query = f"SELECT id FROM games WHERE id < ? AND {visibility(database)} ORDER BY id DESC LIMIT ?"
    return _column(database.select(query, before or MAX_EVENT, limit))


def rows_of_event(database: Database, event: int, before: int | None, limit: int) -> list[int]:
    """Return the rows of an event's games, the highest game number first."""
    if event in league_of(database).hidden:
        return []
    ((end,),) = database.select(
        "SELECT coalesce((SELECT number FROM carried WHERE game = ? AND event = ?),"
        " (SELECT number FROM games WHERE id = ?), ?)",
        *(before, event, before, MAX_EVENT),
    )
    return [row for _, row in database.rows_of(event, last=end - 1, limit=limit, reverse=True)]


def _rows_of_players(
    database: Database, players: Sequence[int], before: int | None, limit: int
) -> list[int]:
    visible, floor = visibility(database), 0
    found: set[int] = set()
    for player in reversed(players):
        for seat in (0, 1):
            query = (
                f"SELECT id FROM games WHERE player{seat} = ? AND id > ? AND id < ?"
                f" AND {visible} ORDER BY id DESC LIMIT ?"
            )
            found.update(_column(database.select(query, player, floor, before or MAX_EVENT, limit)))
            # A name may have thousands of versions, so we do not sort after each.
            if len(found) >= 2 * limit:
                latest = sorted(found)[-limit:]
                found, floor = set(latest), latest[0]
    return sorted(found, reverse=True)[:limit]


def past_game(database: Database, row: int) -> PastGame:
    ((event, number, game, kind, forfeit, *columns),) = database.select(
        "SELECT event, number, a.game, a.kind, forfeit, a.name, b.name, a.version, b.version,"
        " winner, reason, cause, started, score0, score1 FROM games"
        " JOIN players a ON a.id = player0 JOIN players b ON b.id = player1 WHERE games.id = ?",
        row,
    )
    first, second, version0, version1, winner, reason, cause, started, score0, score1 = columns
    league, stored = league_of(database), (Player(first, version0), Player(second, version1))
    one, other = map(league.shown, stored)
    is_played = reason != "aborted" and not forfeit
    return PastGame(
        game_id=game_id(event, number),
        game=game,
        players=(one.name, other.name),
        versions=(one.version or None, other.version or None),
        rated=kind == LADDER and is_played and not _are_merged(league, *stored),
        winner=winner,
        reason=reason,
        cause=cause,
        started=started,
        score=None if score0 is None else (score0, score1),
        forfeit=bool(forfeit),
    )


def _column(rows: Iterator[Any]) -> list[int]:
    return [value for (value,) in rows]
