"""Answers about stored games."""

import msgspec

from oxo_engine import InputError, get_game
from oxo_engine.errors import quote
from oxo_protocol import queries
from oxo_protocol.queries import PAGE
from oxo_protocol.text import tidy_version
from oxo_server.library.paging import page_that_fits
from oxo_server.storage import results
from oxo_server.storage.bulletins import latest_events, read_bulletin
from oxo_server.storage.database import Database


def history(query: queries.GetHistory, database: Database) -> queries.History:
    before, most = query.offset or None, PAGE + 1
    if query.name is not None and query.event is None:
        game = None if query.game is None else get_game(query.game).name
        version = None if query.version is None else tidy_version(query.version) or ""
        rows = results.rows_of_player(database, query.name, game, version, before, most)
    elif (query.name, query.game, query.version) != (None, None, None):
        raise InputError("ask for a name, with a game and version if you like; or for an event")
    elif query.event is not None:
        rows = results.rows_of_event(database, query.event, before, most)
    else:
        rows = results.rows_of_latest(database, before, most)
    games = [results.past_game(database, row) for row in rows[:PAGE]]
    return queries.History(games, rows[PAGE - 1] if len(rows) > PAGE else None)


def record(query: queries.GetRecord, database: Database) -> queries.Record:
    if (stored := database.record(query.game_id)) is None:
        raise InputError(
            f"no game {quote(query.game_id)} is stored; `history` shows those that are"
        )
    position = get_game(stored.game, layout=stored.layout).start()
    for move in stored.moves:
        position = position.play(move)
    infos = stored.info if query.info else None
    columns = (stored.moves, stored.times_ms, infos or stored.moves)
    page, next_offset = page_that_fits(columns, query.offset)
    public = msgspec.structs.replace(
        stored,
        moves=stored.moves[page],
        times_ms=stored.times_ms[page],
        info=infos and infos[page],
        stderr=None,  # It is its author's, and may hold paths or keys.
    )
    return queries.Record(msgspec.to_builtins(public), position.fen(), next_offset)


def events(query: queries.GetEvents, database: Database) -> queries.Events:
    found = latest_events(database, query.offset or None, PAGE + 1)
    return queries.Events(found[:PAGE], found[PAGE - 1].event if len(found) > PAGE else None)


def event(query: queries.GetEvent, database: Database) -> queries.Event:
    if (found := read_bulletin(database, query.event)) is None:
        raise InputError(f"there is no match or tournament {query.event}; `events` shows them")
    about, bulletin = found
    page, next_offset = page_that_fits([bulletin.rows], query.offset)
    rows = bulletin.rows[page]
    return queries.Event(about, bulletin.limit, rows, bulletin.match, bulletin.sprt, next_offset)
