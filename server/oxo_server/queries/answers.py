"""The answer to each kind of question. Long answers come in pages that fit an OXI line."""

from collections.abc import Sequence
from typing import TypeVar

import msgspec

from oxo_engine import InputError, get_game
from oxo_engine.errors import quote
from oxo_protocol import MAX_LINE_BYTES, Error, queries
from oxo_protocol.queries import PAGE
from oxo_protocol.text import name_with_version, normalise_version
from oxo_server.errors import StorageError
from oxo_server.queries.leaderboards import LeaderboardCache
from oxo_server.queries.messages import Estimates, GetEstimates, Reply, Request
from oxo_server.ratings import trend
from oxo_server.storage import results
from oxo_server.storage.database import Database
from oxo_server.storage.results import Player
from oxo_server.storage.snapshots import latest_events, read_snapshot

_MAX_VERSIONS_LISTED = 30
# This leaves room in the line for the rest of an answer, and for the row that passes the limit.
_MAX_PAGE_BYTES = MAX_LINE_BYTES * 3 // 4

_Row = TypeVar("_Row")


def answer(request: Request, database: Database, leaderboards: LeaderboardCache) -> Reply:
    """Answer a request, or reply with an `Error` that says why that cannot be done."""
    kind = str(request.__struct_config__.tag)
    try:
        match request:
            case GetEstimates():
                return _estimates(request, database, leaderboards)
            case queries.GetStandings():
                return _standings(request, database, leaderboards)
            case queries.GetProfile():
                return _profile(request, database, leaderboards)
            case queries.GetHistory():
                return _history(request, database)
            case queries.GetRecord():
                return _record(request, database)
            case queries.GetEvents():
                return _events(request, database)
            case queries.GetEvent():
                return _event(request, database)
    except InputError as error:
        return Error("unknown", str(error), kind)
    except StorageError as error:
        # The server logs each reply with this code.
        return Error("limit", f"stored games cannot be read: {error.cause}", kind)


def _estimates(
    request: GetEstimates, database: Database, leaderboards: LeaderboardCache
) -> Estimates:
    leaderboard, estimates = leaderboards.get(request.game), []
    for player in request.players:
        versions = results.ladder_versions(database, request.game, player.name)
        estimates.append(leaderboard.estimate_of(player, versions))
    return Estimates(estimates)


def _standings(
    query: queries.GetStandings, database: Database, leaderboards: LeaderboardCache
) -> queries.Standings:
    game = get_game(query.game).name
    leaderboard = leaderboards.get(game)
    rows, next_offset = _page_of(list(leaderboard.standings.values()), query.offset)
    players, ladders = len(leaderboard.standings), results.ladder_sizes(database)
    return queries.Standings(
        game, leaderboard.games, players, leaderboard.anchor, rows, ladders, next_offset
    )


def _profile(
    query: queries.GetProfile, database: Database, leaderboards: LeaderboardCache
) -> queries.Profile:
    game = get_game(query.game).name
    leaderboard = leaderboards.get(game)
    standings = leaderboard.standings
    rows = results.ladder_versions(database, game, query.name)
    versions = [version for version in rows if Player(query.name, version).key in standings]
    version = (
        next(iter(versions), "")
        if query.version is None
        else normalise_version(query.version) or ""
    )
    if version not in versions:
        who = quote(name_with_version(query.name, query.version))
        raise InputError(f"{who} has no rated games of {game}; `standings` shows who has")

    opponents = {
        row: queries.HeadToHead(standing.name, standing.version, standing.elo, *counts)
        for row, (player, *counts) in results.head_to_head(database, rows[version]).items()
        if (standing := standings.get(player.key))
    }
    totals = {
        row: (r.elo, r.wins + r.draws + r.losses, r.wins + r.draws / 2)
        for row, r in opponents.items()
    }
    latest = results.latest_results(database, rows[version], trend.MAX_GAMES)
    page, next_offset = _page_of(sorted(opponents.values(), key=lambda r: -r.elo), query.offset)
    return queries.Profile(
        game=game,
        standing=standings[Player(query.name, version).key],
        versions=[version or None for version in versions[:_MAX_VERSIONS_LISTED]],
        trend=trend.trend_of(totals, latest, leaderboard.mean_elo),
        opponents=page,
        next=next_offset,
    )


def _history(query: queries.GetHistory, database: Database) -> queries.History:
    before, limit = query.offset or None, PAGE + 1
    if query.name is not None and query.event is None:
        game = None if query.game is None else get_game(query.game).name
        version = None if query.version is None else normalise_version(query.version) or ""
        rows = results.rows_of_player(database, query.name, game, version, before, limit)
    elif (query.name, query.game, query.version) != (None, None, None):
        raise InputError("ask for a name, with a game and version if you like; or for an event")
    elif query.event is not None:
        rows = results.rows_of_event(database, query.event, before, limit)
    else:
        rows = results.rows_of_latest(database, before, limit)
    games = [results.past_game(database, row) for row in rows[:PAGE]]
    return queries.History(games, rows[PAGE - 1] if len(rows) > PAGE else None)


def _record(query: queries.GetRecord, database: Database) -> queries.Record:
    if (stored := database.record(query.game_id)) is None:
        raise InputError(
            f"no game {quote(query.game_id)} is stored; `history` shows those that are"
        )
    position = get_game(stored.game, layout=stored.layout).start()
    for move in stored.moves:
        position = position.play(move)
    infos = stored.info if query.info else None
    columns = (stored.moves, stored.times_ms, infos or stored.moves)
    page, next_offset = _page_that_fits(columns, query.offset)
    public = msgspec.structs.replace(
        stored,
        moves=stored.moves[page],
        times_ms=stored.times_ms[page],
        info=infos and infos[page],
        stderr=None,  # A bot's stderr is private, since it may hold paths or keys.
    )
    return queries.Record(msgspec.to_builtins(public), position.fen(), next_offset)


def _events(query: queries.GetEvents, database: Database) -> queries.Events:
    found = latest_events(database, query.offset or None, PAGE + 1)
    return queries.Events(found[:PAGE], found[PAGE - 1].event if len(found) > PAGE else None)


def _event(query: queries.GetEvent, database: Database) -> queries.Event:
    if (found := read_snapshot(database, query.event)) is None:
        raise InputError(f"there is no match or tournament {query.event}; `events` shows them")
    summary, snapshot = found
    page, next_offset = _page_that_fits([snapshot.rows], query.offset)
    rows = snapshot.rows[page]
    return queries.Event(summary, snapshot.limit, rows, snapshot.match, snapshot.sprt, next_offset)


def _page_of(rows: Sequence[_Row], offset: int) -> tuple[list[_Row], int | None]:
    """Return a page of small rows, and the offset of the next page if there is one."""
    end = offset + PAGE
    return list(rows[offset:end]), end if end < len(rows) else None


def _page_that_fits(columns: Sequence[Sequence[object]], offset: int) -> tuple[slice, int | None]:
    """Return which rows, of any size, fit in a line, and the offset of the next page."""
    end, size, length = offset, 0, len(columns[0])
    while end < length and size < _MAX_PAGE_BYTES:
        size += len(msgspec.json.encode([column[end] for column in columns]))
        end += 1
    return slice(offset, end), end if end < length else None
