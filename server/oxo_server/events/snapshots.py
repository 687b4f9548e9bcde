"""Saving an event's standings as it runs, so that a server can show them without its games."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING, TypeAlias

import trio
from msgspec.structs import asdict, replace

from oxo_protocol import queries
from oxo_server.duty_cycle import DutyCycle
from oxo_server.errors import DatabaseLostError, StorageError
from oxo_server.events.runner import Runner
from oxo_server.events.standings import short_status, standings
from oxo_server.launch.bot import Notify
from oxo_server.model.tally import Tally
from oxo_server.storage.players import LADDER
from oxo_server.storage.snapshots import StandingsSnapshot, write_snapshot

if TYPE_CHECKING:
    # This imports NumPy, which is slow to load, and which a match does not need.
    from oxo_server.events.batch_ladder import BatchLadder

_MAX_WARNINGS = 8  # A page of standings has to fit in one line.
_MIN_INTERVAL_S = 2.0
# Computing a large field's standings is slow, so we wait this many times the last computation's
# duration before the next.
_REST_FACTOR = 50


Source: TypeAlias = "Runner | BatchLadder"


async def save(source: Source, notify: Notify) -> None:
    await _store(source, snapshot_of(source), notify)


async def _store(source: Source, snapshot: StandingsSnapshot, notify: Notify) -> None:
    try:
        await source.async_db.call(lambda db: write_snapshot(db, source.event_id, snapshot))
    except DatabaseLostError:
        raise
    except StorageError as error:
        # A snapshot can be computed again from the games, so this need not stop the event.
        notify(f"the standings for the web page were not saved: {error}")


@asynccontextmanager
async def saving(source: Source, notify: Notify) -> AsyncIterator[None]:
    """Save the standings before the block, every few seconds during it, and after it."""

    async def keep_saving() -> None:
        saved, duty = source.tally.played, DutyCycle(_REST_FACTOR, min_rest_s=_MIN_INTERVAL_S)
        while True:
            await trio.sleep(duty.take_rest_s())
            if source.tally.played > saved:
                saved = source.tally.played
                with duty.working():
                    snapshot = snapshot_of(source)
                await _store(source, snapshot, notify)

    await save(source, notify)
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(keep_saving)
            yield
            nursery.cancel_scope.cancel()
    finally:
        with trio.CancelScope(shield=True):
            await save(source, notify)


def snapshot_of(source: Source) -> StandingsSnapshot:
    event, tally = source.event, source.tally
    limits = {str(entrant.limit) for entrant in event.entrants}
    common = StandingsSnapshot(
        version=StandingsSnapshot.VERSION,
        format=event.format,
        rules=[rules.name for rules in event.rules],
        players=[event.tuning.name] if event.tuning else event.names,
        games=tally.played,
        limit=limits.pop() if len(limits) == 1 else "limits differ",
        rows=[],
        match=None,
        sprt=None,
        distinct=tally.distinct,
        aborted=tally.aborted,
        forfeited=tally.forfeited,
        causes=dict(sum(tally.causes, Counter[str]())),
    )
    if not isinstance(source, Runner):
        return replace(
            common,
            format=LADDER,
            rows=_batch_rows(source),
            warnings=_first_few(source.warnings(None)),
            conditions=source.conditions,
        )
    return replace(
        common,
        # A tuning run's two sides change in every pair, so their scores mean nothing.
        rows=[] if event.tuning else _event_rows(source),
        match=_match(source) if event.format == "match" else None,
        sprt=_progress(source),
        warnings=_first_few(source.warnings()),
        tuning=source.tuning.progress() if source.tuning else None,
    )


def _first_few(warnings: Sequence[queries.ResultWarning]) -> tuple[queries.ResultWarning, ...]:
    if len(warnings) <= _MAX_WARNINGS:
        return tuple(warnings)
    shown, rest = warnings[: _MAX_WARNINGS - 1], warnings[_MAX_WARNINGS - 1 :]
    kinds = ", ".join(dict.fromkeys(warning.code for warning in rest))
    message = f"There are {len(rest):,} more warnings ({kinds}). The event's own output has them."
    return (*shown, queries.ResultWarning("more", message))


def _event_rows(runner: Runner) -> list[queries.EventStanding]:
    rows = standings(runner, with_ratings=runner.event.format != "match")
    order = [runner.event.names.index(row.name) for row in rows]
    return [
        queries.EventStanding(
            *(row.rank, row.name, row.points, row.wins, row.draws, row.losses),
            *(row.elo, row.error95, row.short_remark),
            against=_against(runner.tally, player, order),
            causes=row.causes,
        )
        for row, player in zip(rows, order, strict=True)
    ]


def _batch_rows(batch: "BatchLadder") -> list[queries.EventStanding]:
    """Return the batch's own results, by points. The ratings are the ladder's, so it has none."""
    tally, entrants = batch.tally, batch.event.entrants
    order = sorted(range(len(entrants)), key=lambda player: -tally.totals[player].points)
    rows: list[queries.EventStanding] = []
    for place, player in enumerate(order, 1):
        entrant, total = entrants[player], tally.totals[player]
        rank = rows[-1].rank if rows and rows[-1].points == total.points else place
        rows.append(
            queries.EventStanding(
                *(rank, entrant.name, total.points, total.wins, total.draws, total.losses),
                elo=None,
                error95=None,
                remark=short_status(tally.status(player, entrant)),
                against=_against(tally, player, order),
                causes=dict(tally.causes[player]),
            )
        )
    return rows


def _against(tally: Tally, player: int, order: Sequence[int]) -> list[tuple[float, int] | None]:
    scores = (tally.between(player, other) for other in order)
    return [(score.points, score.games) if score.games else None for score in scores]


def _match(runner: Runner) -> queries.MatchStats:
    figures, adjusted = runner.match.estimate(), runner.match.adjusted()
    return queries.MatchStats(
        *(figures.elo, figures.error95, figures.los, list(runner.tally.penta)),
        queries.AdjustedStats(**asdict(adjusted)) if adjusted else None,
    )


def _progress(runner: Runner) -> queries.SprtProgress | None:
    if (sprt := runner.event.sprt) is None:
        return None
    match = runner.match
    history = [*match.llr_history, (runner.tally.played, match.llr)]
    return queries.SprtProgress(
        sprt.elo0, sprt.elo1, sprt.model, match.llr, sprt.bounds, match.verdict, history
    )
