"""Filling in what version 2 of the schema derives from the games that version 1 stored.

Version 1 rated all of a bot's games together, whatever their limits, options and boards. Each game
is given to the player that it would have now. The records themselves do not change.
"""

import sqlite3
from collections.abc import Callable
from functools import cache

import msgspec
from msgspec.structs import replace

from oxo_engine import GameRecord, Limit, RecordError
from oxo_server.storage.conditions import (
    commonest,
    describe_conditions,
    describe_limits,
    describe_variant,
)
from oxo_server.storage.players import PlayerRow, digest_of, players_of

_PAGE_SIZE = 1000


class _Program(msgspec.Struct):
    options: tuple[tuple[str, str], ...] = ()
    memory_mb: int | None = None


class _Entrant(msgspec.Struct):
    name: str
    program: _Program
    limit: Limit

    @property
    def limits(self) -> str:
        return describe_limits(self.limit, self.program.memory_mb)


class _Settings(msgspec.Struct):
    entrants: tuple[_Entrant, ...] = ()


def reassign_games(connection: sqlite3.Connection) -> None:
    """Give each game its digest, and its players under their conditions and variants."""
    rows: dict[tuple[str, ...], int] = {}
    kept: set[int] = set()

    def row_for(player: PlayerRow, old_row: int) -> int:
        if player[:5] not in rows:
            # A player's first game keeps its row, and so the order of its versions.
            row = None if old_row in kept else old_row
            kept.add(old_row)
            cursor = connection.execute(
                "INSERT INTO players (id, key, game, kind, conditions, version, variant, name)"
                " VALUES (coalesce(?, max((SELECT max(id) FROM old_players),"
                " (SELECT max(id) FROM players)) + 1), ?, ?, ?, ?, ?, ?, ?)",
                (row, *player),
            )
            rows[player[:5]] = cursor.lastrowid or 0
        return rows[player[:5]]

    @cache
    def players_in(event: int) -> Callable[[GameRecord], list[PlayerRow]]:
        query = "SELECT kind, settings FROM events WHERE id = ?"
        kind, settings = connection.execute(query, (event,)).fetchone()
        label = _labeller(msgspec.json.decode(settings, type=_Settings).entrants)
        return lambda record: players_of(label(record), kind)

    last = 0
    while page := connection.execute(
        "SELECT id, event, number, player0, player1, json FROM games JOIN records USING (id)"
        " WHERE id > ? ORDER BY id LIMIT ?",
        (last, _PAGE_SIZE),
    ).fetchall():
        for last, event, number, *old_rows, json in page:
            try:
                record = GameRecord.from_json(json)
                players = map(row_for, players_in(event)(record), old_rows)
            except (RecordError, msgspec.DecodeError) as error:
                raise sqlite3.DataError(f"game {event}-{number} is damaged: {error}") from None
            connection.execute(
                "UPDATE games SET player0 = ?, player1 = ?, digest = ? WHERE id = ?",
                (*players, digest_of(record), last),
            )


def _labeller(entrants: tuple[_Entrant, ...]) -> Callable[[GameRecord], GameRecord]:
    """Return a function that gives an event's record the labels that a runner gives it."""
    if not entrants:
        return lambda record: record
    limits = commonest(entrant.limits for entrant in entrants)
    variants: dict[str, set[str | None]] = {}
    for entrant in entrants:
        variant = describe_variant(entrant.limits, limits, entrant.program.options)
        variants.setdefault(entrant.name, set()).add(variant)
    # A ladder's entrants may share a name, and then a record does not say whose settings it had.
    known = {name: found.pop() for name, found in variants.items() if len(found) == 1}

    def label(record: GameRecord) -> GameRecord:
        first, second = map(known.get, record.players)
        conditions = describe_conditions(limits, record.game, record.layout)
        return replace(record, conditions=conditions, variants=(first, second))

    return label
