"""The stored standings of matches and tournaments, which a server shows on its web page.

They are derived from the games, and `oxo resume` computes them again.
"""

from typing import ClassVar

import msgspec

from oxo_protocol import queries
from oxo_server.storage.database import MAX_EVENT, Database

_MAX_PLAYERS_NAMED = 2


class SnapshotHeader(msgspec.Struct, frozen=True, kw_only=True):
    """The fields of a snapshot that a list of events needs. They are quicker to decode alone."""

    VERSION: ClassVar[int] = 1

    version: int
    format: str
    rules: list[str]
    players: list[str]
    games: int


class StandingsSnapshot(SnapshotHeader, frozen=True, kw_only=True):
    """An event's standings at one moment. It is stored as JSON, so its fields are fixed."""

    limit: str
    rows: list[queries.EventStanding]
    match: queries.MatchStats | None
    sprt: queries.SprtProgress | None


def write_snapshot(database: Database, event: int, snapshot: StandingsSnapshot) -> None:
    json = msgspec.json.encode(snapshot).decode()
    database.change("INSERT OR REPLACE INTO bulletins VALUES (?, ?)", event, json)


def latest_events(database: Database, before: int | None, limit: int) -> list[queries.EventSummary]:
    rows = database.select(
        "SELECT event, started, finished, json FROM bulletins JOIN events ON id = event"
        " WHERE event < ? ORDER BY event DESC LIMIT ?",
        *(before or MAX_EVENT, limit),
    )
    return [
        _summary(event, started, finished, msgspec.json.decode(json, type=SnapshotHeader))
        for event, started, finished, json in rows
    ]


def read_snapshot(
    database: Database, event: int
) -> tuple[queries.EventSummary, StandingsSnapshot] | None:
    for started, finished, json in database.select(
        "SELECT started, finished, json FROM bulletins JOIN events ON id = event WHERE event = ?",
        event,
    ):
        snapshot = msgspec.json.decode(json, type=StandingsSnapshot)
        return _summary(event, started, finished, snapshot), snapshot
    return None


def _summary(
    event: int, started: str, finished: int, header: SnapshotHeader
) -> queries.EventSummary:
    return queries.EventSummary(
        event=event,
        format=header.format,
        rules=header.rules,
        players=header.players[:_MAX_PLAYERS_NAMED],
        entrants=len(header.players),
        games=header.games,
        started=started,
        finished=bool(finished),
    )
