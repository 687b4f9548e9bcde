"""The stored standings of matches and tournaments, which a server shows on its web page.

They are derived from the games, and `oxo resume` computes them again.
"""

from typing import ClassVar

import msgspec
from msgspec.structs import replace

from oxo_protocol import queries
from oxo_server.stats.elo import estimate
from oxo_server.stats.repeats import Evidence
from oxo_server.storage.database import MAX_EVENT, Database
from oxo_server.storage.entrant_names import shown_names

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
    distinct: int | None = None
    """This is None in a snapshot of release 0.1.0, which did not look for repeats."""
    warnings: tuple[queries.ResultWarning, ...] = ()
    tuning: queries.TuningProgress | None = None


def write_snapshot(database: Database, event: int, snapshot: StandingsSnapshot) -> None:
    json = msgspec.json.encode(snapshot).decode()
    database.change("INSERT OR REPLACE INTO bulletins VALUES (?, ?)", event, json)


def latest_events(database: Database, before: int | None, limit: int) -> list[queries.EventSummary]:
    rows = database.select(
        "SELECT event, started, finished, json FROM bulletins JOIN events ON id = event"
        " WHERE event < ? AND event NOT IN hidden ORDER BY event DESC LIMIT ?",
        *(before or MAX_EVENT, limit),
    )
    summaries = []
    for event, started, finished, json in rows:
        header = msgspec.json.decode(json, type=SnapshotHeader)
        header = replace(header, players=shown_names(database, event, header.players))
        summaries.append(_summary(event, started, finished, header))
    return summaries


def read_snapshot(
    database: Database, event: int
) -> tuple[queries.EventSummary, StandingsSnapshot] | None:
    for started, finished, json in database.select(
        "SELECT started, finished, json FROM bulletins JOIN events ON id = event"
        " WHERE event = ? AND event NOT IN hidden",
        event,
    ):
        snapshot = msgspec.json.decode(json, type=StandingsSnapshot)
        if snapshot.distinct is None:
            snapshot = _checked_for_repeats(database, event, snapshot)
        players = shown_names(database, event, snapshot.players)
        names = dict(zip(snapshot.players, players, strict=True))
        rows = [replace(row, name=names.get(row.name, row.name)) for row in snapshot.rows]
        snapshot = replace(snapshot, players=players, rows=rows)
        return _summary(event, started, finished, snapshot), snapshot
    return None


def _checked_for_repeats(
    database: Database, event: int, snapshot: StandingsSnapshot
) -> StandingsSnapshot:
    """Take out of an old snapshot the intervals and the verdict that its games cannot support."""
    (counts,) = database.select(
        "SELECT total(copies), total(copies - 1) FROM (SELECT count(*) AS copies FROM games"
        " WHERE event = ? AND reason != 'aborted' GROUP BY digest, player0, player1)",
        event,
    )
    evidence = Evidence(*map(int, counts))
    if match := snapshot.match:
        figures = estimate(match.penta, evidence.weight)
        error95 = None if evidence.is_repetitive else figures.error95
        if any(match.penta):
            snapshot = replace(snapshot, match=replace(match, error95=error95, los=figures.los))
    if not evidence.is_repetitive:
        return snapshot
    message = f"{evidence}, so no interval or verdict is given. `oxo resume` has the details."
    return replace(
        snapshot,
        rows=[replace(row, error95=None) for row in snapshot.rows],
        sprt=snapshot.sprt and replace(snapshot.sprt, verdict=None),
        warnings=(queries.ResultWarning("repeats", message),),
    )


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
