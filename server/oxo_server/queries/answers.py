"""The answer to each kind of question. Long answers come in pages that fit an OXI line."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Protocol, TypeVar

import msgspec

from oxo_engine import InputError, get_game
from oxo_engine.errors import quote, unknown_name_message
from oxo_protocol import MAX_LINE_BYTES, Error, queries
from oxo_protocol.queries import PAGE
from oxo_protocol.text import name_key, name_with_version, normalise_version
from oxo_server.errors import StorageError
from oxo_server.queries.messages import (
    Estimates,
    GetEstimates,
    LadderQuery,
    Reply,
    Request,
    kind_of,
)
from oxo_server.queries.stored_events import latest_events, read_event
from oxo_server.ratings import trend
from oxo_server.ratings.leaderboard import Ranking
from oxo_server.stats.repeats import Evidence
from oxo_server.storage import history, results
from oxo_server.storage.database import Database
from oxo_server.storage.game_filter import GameFilter, read_causes, read_results
from oxo_server.storage.league import Selector, league_of
from oxo_server.storage.players import LADDER, Player
from oxo_server.storage.roster import ALL_KINDS, Roster, parse_selector

_MAX_VERSIONS_LISTED = _MAX_TABLES_LISTED = 30
# This leaves room in the line for the rest of an answer, and for the row that passes the limit.
_MAX_PAGE_BYTES = MAX_LINE_BYTES * 3 // 4
_MAX_OPTIONS_BYTES = 2048
_RETIRED = queries.ResultWarning("retired", "This version is retired, so it has no rank.")

_Row = TypeVar("_Row")


class Leaderboards(Protocol):
    """The source of each ladder's ratings."""

    def get(self, game: str, conditions: str) -> Ranking: ...


def answer(request: Request, database: Database, leaderboards: Leaderboards) -> Reply:
    """Answer a request, or reply with an `Error` that says why that cannot be done."""
    own_conditions = None
    if isinstance(request, LadderQuery):
        request, own_conditions = request.query, request.conditions
    kind = kind_of(request)
    try:
        match request:
            case GetEstimates():
                return _estimates(request, database, leaderboards)
            case queries.GetStandings():
                return _standings(request, own_conditions, database, leaderboards)
            case queries.GetProfile():
                return _profile(request, own_conditions, database, leaderboards)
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


def _estimates(request: GetEstimates, database: Database, leaderboards: Leaderboards) -> Estimates:
    leaderboard = leaderboards.get(request.game, request.conditions)
    if not leaderboard.games:
        # Until a new clock has its first result, another table is the best guide to pairing.
        tables = results.rating_tables(database, request.game, ladder_only=True)
        leaderboard = leaderboards.get(request.game, _default_table(request.conditions, tables))

    def versions_of(player: Player) -> Iterator[str]:
        """Read a name's versions only if they are needed, which is for a newcomer."""
        yield from results.ladder_versions(database, request.game, player.name)

    players = map(league_of(database).shown, request.players)
    return Estimates([leaderboard.estimate_of(player, versions_of(player)) for player in players])


def _standings(
    query: queries.GetStandings,
    own_conditions: str | None,
    database: Database,
    leaderboards: Leaderboards,
) -> queries.Standings:
    game = get_game(query.game).name
    tables = results.rating_tables(database, game, ladder_only=True)
    if query.conditions is None:
        conditions = _default_table(own_conditions, tables)
    else:
        conditions = _find_table(query.conditions, tables)
    leaderboard = leaderboards.get(game, conditions)
    rows, next_offset = _page_of(leaderboard.rows, query.offset)
    players, ladders = len(leaderboard.standings), results.ladder_sizes(database)
    return queries.Standings(
        *(game, leaderboard.games, players, leaderboard.anchor, rows, ladders, next_offset),
        conditions=conditions,
        all_conditions=tuple(tables[:_MAX_TABLES_LISTED]),
        warnings=_warnings_of(leaderboard),
    )


def _warnings_of(leaderboard: Ranking) -> tuple[queries.ResultWarning, ...]:
    """A client of release 0.1.0 takes the anchor's rating to be 0, so it is told of pins."""
    pinned = queries.ResultWarning("pinned", leaderboard.describe_scale())
    return leaderboard.warnings_of_fit() + (pinned,) * bool(leaderboard.pinned)


def _find_table(asked: str, tables: Sequence[str]) -> str:
    """Return the conditions that were asked for, by their text or by their number in the list."""
    if asked in tables:
        return asked
    numbered = {str(number): table for number, table in enumerate(tables, 1)}
    if asked not in numbered:
        raise InputError(unknown_name_message("table", asked, tables[:_MAX_TABLES_LISTED]))
    return numbered[asked]


def _default_table(own: str | None, tables: Sequence[str]) -> str:
    """Return the server's own conditions, unless only others have games."""
    return tables[0] if tables and own not in tables else own or ""


def _profile(
    query: queries.GetProfile,
    own_conditions: str | None,
    database: Database,
    leaderboards: Leaderboards,
) -> queries.Profile:
    game = get_game(query.game).name
    asked = None if query.version is None else normalise_version(query.version) or ""
    name = query.name
    entries = results.ladder_entries(database, game, name)
    if all(asked not in (None, entry.shown.version) for entry in entries):
        # A client, or an old link, may ask by a name that the league has changed.
        stored = Roster(database, (LADDER,)).where("key = ? AND game = ?", name_key(name), game)
        newest = stored[-1].stored.version if stored and asked is None else asked
        name, asked = league_of(database).follow(Selector(name, newest))
        entries = results.ladder_entries(database, game, name)
    if query.conditions is None:
        played = [entry.conditions for entry in entries if asked in (None, entry.shown.version)]
        conditions = _default_table(own_conditions, played)
    else:
        tables = results.rating_tables(database, game, ladder_only=True)
        conditions = _find_table(query.conditions, tables)
    leaderboard = leaderboards.get(game, conditions)
    fitted, key = leaderboard.fitted, name_key(name)
    rows = results.versions_among(entries, conditions)
    versions = [version for version in rows if Player(key, version) in fitted]
    versions.sort(key=lambda version: fitted[Player(key, version)].standing.retired)
    version = next(iter(versions), "") if asked is None else asked
    if version not in versions:
        who = quote(name_with_version(query.name, query.version))
        raise InputError(f"{who} has no rated games of {game}; `standings` shows who has")

    standing, totals = fitted[Player(key, version)].standing, {}
    opponents: dict[Player, queries.HeadToHead] = {}
    for row, met in results.head_to_head(database, rows[version]).items():
        player, wins, draws, losses, repeats = met
        if entry := fitted.get(player.key):
            other, games = entry.standing, wins + draws + losses
            totals[row] = (other.elo, games, wins + draws / 2, Evidence(games, repeats).weight)
            # A merged opponent has several rows.
            if known := opponents.get(entry.key):
                wins, draws, losses = wins + known.wins, draws + known.draws, losses + known.losses
            opponents[entry.key] = queries.HeadToHead(
                other.name, other.version, other.elo, wins, draws, losses
            )
    latest = results.latest_results(database, rows[version], trend.MAX_GAMES)
    points = trend.trend_of(totals, latest, leaderboard.mean_elo) if totals else []
    page, next_offset = _page_of(sorted(opponents.values(), key=lambda r: -r.elo), query.offset)
    return queries.Profile(
        game=game,
        standing=standing,
        versions=[version or None for version in versions[:_MAX_VERSIONS_LISTED]],
        trend=trend.ending_at(standing, points),
        opponents=page,
        next=next_offset,
        conditions=conditions,
        warnings=_warnings_of(leaderboard) + (_RETIRED,) * standing.retired,
    )


def _history(query: queries.GetHistory, database: Database) -> queries.History:
    found, next_offset = history.search(
        database,
        _game_filter(query, database),
        rated=query.rated,
        conditions=query.conditions,
        before=query.offset or None,
        limit=PAGE,
    )
    return queries.History([history.past_game(database, row) for row in found], next_offset)


def _game_filter(query: queries.GetHistory, database: Database) -> GameFilter:
    chosen = GameFilter(
        events=() if query.event is None else (query.event,),
        results=read_results([query.result] if query.result else []),
        causes=read_causes([query.cause] if query.cause else []),
    )
    if query.name is None or query.event is not None:
        if (query.name, query.game, query.version) != (None, None, None):
            raise InputError("ask for a name, with a game and version if you like; or for an event")
        if query.opponent or {"win", "loss"} & set(chosen.results):
            raise InputError("an opponent, a win or a loss is somebody's, so give a name too")
        return chosen
    roster, opponents = Roster(database, ALL_KINDS), []
    game = None if query.game is None else get_game(query.game).name
    version = None if query.version is None else normalise_version(query.version) or ""
    if query.opponent:
        opponents.append(roster.current(parse_selector(query.opponent), game))
        if not roster.rows_of(opponents[0]):
            raise InputError(f"no player called {quote(query.opponent)} has any stored games")
    player = roster.current(Selector(query.name, version), game)
    return dataclasses.replace(chosen, players=(player,), opponents=tuple(opponents), game=game)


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
    options_bytes = len(msgspec.json.encode(stored.options))
    public = msgspec.structs.replace(
        stored,
        moves=stored.moves[page],
        times_ms=stored.times_ms[page],
        info=infos and infos[page],
        stderr=None,  # A bot's stderr is private, since it may hold paths or keys.
        options=stored.options if options_bytes <= _MAX_OPTIONS_BYTES else None,
    )
    return queries.Record(msgspec.to_builtins(public), position.fen(), next_offset)


def _events(query: queries.GetEvents, database: Database) -> queries.Events:
    found = latest_events(database, query.offset or None, PAGE + 1, ladders=query.ladders)
    return queries.Events(found[:PAGE], found[PAGE - 1].event if len(found) > PAGE else None)


def _event(query: queries.GetEvent, database: Database) -> queries.Event:
    if (event := read_event(database, query.event)) is None:
        raise InputError(f"there is no match or tournament {query.event}; `events` shows them")
    page, next_offset = _page_that_fits([event.rows], query.offset)
    return msgspec.structs.replace(event, rows=event.rows[page], next=next_offset)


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
