"""Answers about stored games."""

from collections.abc import Sequence

import msgspec

from oxo_engine import GameRecord, InputError, get_game
from oxo_engine.errors import quote
from oxo_protocol import MAX_LINE_BYTES, queries
from oxo_protocol.queries import PAGE
from oxo_protocol.text import tidy_version
from oxo_server.storage import results
from oxo_server.storage.database import Database

_BYTES_OF_MOVES = MAX_LINE_BYTES * 3 // 4  # The rest of a record, and one more move, fit beside.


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
    page = slice(query.offset, _end_of_page(stored, query))
    public = msgspec.structs.replace(
        stored,
        moves=stored.moves[page],
        times_ms=stored.times_ms[page],
        info=infos and infos[page],
        stderr=None,  # It is its author's, and may hold paths or keys.
    )
    next_offset = page.stop if page.stop < len(stored.moves) else None
    return queries.Record(msgspec.to_builtins(public), position.fen(), next_offset)


def _end_of_page(stored: GameRecord, query: queries.GetRecord) -> int:
    columns: list[Sequence[object]] = [stored.moves, stored.times_ms]
    if query.info and stored.info:
        columns.append(stored.info)
    end, size = query.offset, 0
    while end < len(stored.moves) and size < _BYTES_OF_MOVES:
        size += len(msgspec.json.encode([column[end] for column in columns]))
        end += 1
    return end
