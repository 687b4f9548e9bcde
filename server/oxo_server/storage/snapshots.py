"""The stored standings of events, which a server shows on its web page.

They are derived from the games, and `oxo resume` computes them again.
"""

from collections import Counter, defaultdict
from typing import ClassVar, TypeVar

import msgspec
from msgspec.structs import replace

from oxo_protocol import queries
from oxo_protocol.text import name_with_version
from oxo_server.errors import StorageError
from oxo_server.stats.elo import estimate
from oxo_server.stats.repeats import Evidence
from oxo_server.storage.database import Database
from oxo_server.storage.entrant_names import shown_names
from oxo_server.storage.schema import IS_FAULT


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
    aborted: int | None = None
    """This is None in a snapshot of release 0.1.0, which held no faults either."""
    forfeited: int = 0
    causes: dict[str, int] = {}
    conditions: str | None = None


_Snapshot = TypeVar("_Snapshot", bound=SnapshotHeader)


def write_snapshot(database: Database, event: int, snapshot: StandingsSnapshot) -> None:
    """Store the snapshot, unless the stored one counts more games, as it does early in a resume."""
    database.change(
        "INSERT INTO bulletins VALUES (?, ?) ON CONFLICT (event) DO UPDATE SET json = excluded.json"
        " WHERE NOT CASE WHEN json_valid(json) THEN coalesce(json_extract(json, '$.games'), 0) > ?"
        " ELSE 0 END",
        *(event, msgspec.json.encode(snapshot).decode(), snapshot.games),
    )


def read_header(database: Database, event: int) -> SnapshotHeader | None:
    if (header := _decode(database, event, SnapshotHeader)) is None:
        return None
    return replace(header, players=shown_names(database, event, header.players))


def read_snapshot(database: Database, event: int) -> StandingsSnapshot | None:
    """Return the event's standings, under the names that the league shows now."""
    if (snapshot := _decode(database, event, StandingsSnapshot)) is None:
        return None
    if snapshot.distinct is None:
        snapshot = _checked_for_repeats(database, event, snapshot)
    if snapshot.aborted is None:
        snapshot = _with_faults(database, event, snapshot)
    players = shown_names(database, event, snapshot.players)
    names = dict(zip(snapshot.players, players, strict=True))
    rows = [replace(row, name=names.get(row.name, row.name)) for row in snapshot.rows]
    return replace(snapshot, players=players, rows=rows)


def _decode(database: Database, event: int, kind: type[_Snapshot]) -> _Snapshot | None:
    for (json,) in database.select(
        "SELECT CAST(json AS BLOB) FROM bulletins WHERE event = ?", event
    ):
        try:
            return msgspec.json.decode(json, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise StorageError(f"the standings of event {event} are damaged: {error}") from None
    return None


def _with_faults(database: Database, event: int, snapshot: StandingsSnapshot) -> StandingsSnapshot:
    """Add to an old snapshot the faults and the aborted games that its event has stored."""
    aborted, names = 0, set(snapshot.players)
    causes: dict[str, Counter[str]] = defaultdict(Counter)
    for name, version, cause, count in database.select(
        "SELECT name, version, coalesce(cause, reason), count(*) FROM games"
        " LEFT JOIN players ON players.id = CASE winner WHEN 0 THEN player1 WHEN 1 THEN player0 END"
        f" WHERE event = ? AND (reason = 'aborted' AND NOT forfeit OR {IS_FAULT}) GROUP BY 1, 2, 3",
        event,
    ):
        if name is None:
            aborted += count
        else:
            causes[name if name in names else name_with_version(name, version)][cause] += count
    return replace(
        snapshot,
        rows=[replace(row, causes=dict(causes[row.name])) for row in snapshot.rows],
        aborted=aborted,
        causes=dict(sum(causes.values(), Counter[str]())),
    )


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
