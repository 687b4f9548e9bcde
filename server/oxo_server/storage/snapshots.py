"""The stored standings of matches and tournaments. `oxo resume` works them out again."""

from typing import ClassVar

import msgspec

from oxo_protocol import queries
from oxo_server.storage.database import MAX_EVENT, Database

_MOST_PLAYERS_NAMED = 2


class Heading(msgspec.Struct, frozen=True, kw_only=True):
    VERSION: ClassVar[int] = 1

    version: int
    format: str
    rules: list[str]
    players: list[str]
    games: int


class StandingsSnapshot(Heading, frozen=True, kw_only=True):
    limit: str
    rows: list[queries.Placing]
    match: queries.MatchFigures | None
    sprt: queries.SprtProgress | None


def post_bulletin(database: Database, event: int, bulletin: StandingsSnapshot) -> None:
    json = msgspec.json.encode(bulletin).decode()
    database.change("INSERT OR REPLACE INTO bulletins VALUES (?, ?)", event, json)


def latest_events(database: Database, before: int | None, most: int) -> list[queries.EventSummary]:
    rows = database.select(
        "SELECT event, started, finished, json FROM bulletins JOIN events ON id = event"
        " WHERE event < ? ORDER BY event DESC LIMIT ?",
        *(before or MAX_EVENT, most),
    )
    return [
        _summary(event, started, finished, msgspec.json.decode(json, type=Heading))
        for event, started, finished, json in rows
    ]


def read_bulletin(
    database: Database, event: int
) -> tuple[queries.EventSummary, StandingsSnapshot] | None:
    for started, finished, json in database.select(
        "SELECT started, finished, json FROM bulletins JOIN events ON id = event WHERE event = ?",
        event,
    ):
        bulletin = msgspec.json.decode(json, type=StandingsSnapshot)
        return _summary(event, started, finished, bulletin), bulletin
    return None


def _summary(event: int, started: str, finished: int, heading: Heading) -> queries.EventSummary:
    return queries.EventSummary(
        event=event,
        format=heading.format,
        rules=heading.rules,
        players=heading.players[:_MOST_PLAYERS_NAMED],
        entrants=len(heading.players),
        games=heading.games,
        started=started,
        finished=bool(finished),
    )
