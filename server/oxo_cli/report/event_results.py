"""Reading a match, a tournament or a contest for its report."""

from collections import defaultdict, deque
from collections.abc import Iterator

import trio

from oxo_cli.report.model import (
    MAX_LISTED_GAMES,
    ListedGame,
    Player,
    Recipient,
    Results,
    Row,
    Table,
    describe_conditions,
    describe_faults,
)
from oxo_cli.report.privacy import Redactor, public_version
from oxo_engine import GameRecord
from oxo_protocol.text import name_with_version
from oxo_server.errors import StorageError, first_cause
from oxo_server.events.runner import Runner
from oxo_server.events.snapshots import snapshot_of
from oxo_server.events.standings import standings
from oxo_server.model.event import Entrant, Event
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.database import Database

_PAGE_SIZE = 100


def read_event(database: Database, event_id: int) -> Results:
    event = Event.from_json(database.settings_of(event_id))
    runner = Runner(event, event_id, AsyncDatabase(database))
    try:
        trio.run(runner.recount)
    except* StorageError as errors:
        raise first_cause(errors) from None
    redactor, snapshot = Redactor(event), snapshot_of(runner)
    ranked = standings(runner, with_ratings=False)
    by_name = {entrant.name: entrant for entrant in event.entrants}
    entrants = [by_name[standing.name] for standing in ranked]
    rows = [
        Row(
            *(standing.name, _version_of(entrant), standing.name),
            rank=standing.rank,
            points=standing.points,
            games=standing.games,
            wins=standing.wins,
            draws=standing.draws,
            losses=standing.losses,
            elo=placing.elo,
            error95=placing.error95,
            remark=standing.remark,
            problem=None if standing.status == "ok" else redactor.text(standing.status),
            faults=describe_faults(standing.causes),
            forfeits=standing.forfeits,
            against=placing.against,
        )
        for entrant, standing, placing in zip(entrants, ranked, snapshot.rows, strict=True)
    ]
    warnings = runner.warnings()
    table = Table(
        title="Score" if snapshot.match else "Standings",
        rows=rows,
        match=snapshot.match if runner.tally.evidence.games else None,
        first_player=event.names[0],
        is_repetitive=any(warning.code == "repeats" for warning in warnings),
        sprt=snapshot.sprt,
    )
    seating = _Seating(entrants, rows)
    games = deque(map(seating.listed, _records(database, event_id)), MAX_LISTED_GAMES)
    limit = f"Only the latest {len(games):,} of the {runner.tally.played:,} games are listed."
    return Results(
        event_id=event_id,
        event=event,
        title=_title(event),
        conditions=[*describe_conditions(event), *_counts(runner)],
        is_unfinished=not runner.finished,
        warnings=[redactor.text(warning.message) for warning in warnings],
        limits=[limit] if runner.tally.played > MAX_LISTED_GAMES else [],
        tables=[table],
        players=seating.players,
        games=list(reversed(games)),
        recipients=[
            Recipient(
                name=row.name, version=row.version, status=standing.status, players=[at], row=row
            )
            for at, (row, standing) in enumerate(zip(rows, ranked, strict=True))
        ],
    )


class _Seating:
    """Finds which entrants played a stored game, from the names and versions in its record."""

    def __init__(self, entrants: list[Entrant], rows: list[Row]) -> None:
        self.players = [Player(row.name, row.version, row.key) for row in rows]
        self._namesakes: dict[str, dict[str | None, int]] = defaultdict(dict)
        for index, entrant in enumerate(entrants):
            self._namesakes[entrant.stored_name][entrant.version] = index

    def listed(self, record: GameRecord) -> ListedGame:
        first, second = map(self._find, record.players, record.versions or (None, None))
        return ListedGame(
            game_id=record.game_id,
            game=record.game,
            seats=(first, second),
            winner=record.winner,
            reason=record.reason,
            cause=record.cause,
            started=record.started,
            forfeit=record.forfeit,
        )

    def _find(self, name: str, version: str | None) -> int:
        versions = self._namesakes[name]
        if len(versions) == 1:
            return next(iter(versions.values()))
        if version not in versions:
            # One of two namesakes changed its version. A guess could give its stderr to the other.
            shown = public_version(version)
            versions[version] = len(self.players)
            self.players.append(Player(name, shown, name_with_version(name, shown)))
        return versions[version]


def _records(database: Database, event_id: int) -> Iterator[GameRecord]:
    number = 1
    while page := database.records_from(event_id, number, _PAGE_SIZE):
        yield from page.values()
        number = max(page) + 1


def _version_of(entrant: Entrant) -> str | None:
    # An entrant that shares its name with another already has its version in its name.
    return public_version(entrant.version) if entrant.name == entrant.stored_name else None


def _title(event: Event) -> str:
    if event.format == "match":
        return " against ".join(event.names)
    title = f"{event.format.replace('-', ' ')} of {len(event.entrants)} bots"
    return f"Contest: {title}" if event.is_contest else title.capitalize()


def _counts(runner: Runner) -> list[tuple[str, str]]:
    tally = runner.tally
    counts = [("Games", f"{tally.played - tally.aborted:,}")]
    if tally.forfeited:
        counts.append(("Forfeited", f"{tally.forfeited:,}"))
    if repeats := tally.evidence.repeats:
        counts.append(("Repeats", f"{repeats:,}"))
    if tally.aborted:
        counts.append(("Aborted", f"{tally.aborted:,}"))
    return counts
