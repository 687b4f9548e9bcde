"""Saving an event's standings as it runs, so that a server can show them without its games."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio
from msgspec.structs import asdict

from oxo_protocol import queries
from oxo_server.duty_cycle import DutyCycle
from oxo_server.errors import DatabaseLostError, StorageError
from oxo_server.events.runner import Runner
from oxo_server.events.standings import standings
from oxo_server.launch.bot import Notify
from oxo_server.storage.snapshots import StandingsSnapshot, write_snapshot

_MAX_WARNINGS = 8  # A page of standings has to fit in one line.
_MIN_INTERVAL_S = 2.0
# Computing a large field's standings is slow, so we wait this many times the last computation's
# duration before the next.
_REST_FACTOR = 50


async def save(runner: Runner, notify: Notify) -> None:
    await _store(runner, snapshot_of(runner), notify)


async def _store(runner: Runner, snapshot: StandingsSnapshot, notify: Notify) -> None:
    try:
        await runner.async_db.call(lambda db: write_snapshot(db, runner.event_id, snapshot))
    except DatabaseLostError:
        raise
    except StorageError as error:
        # A snapshot can be computed again from the games, so this need not stop the event.
        notify(f"the standings for the web page were not saved: {error}")


@asynccontextmanager
async def saving(runner: Runner, notify: Notify) -> AsyncIterator[None]:
    """Save the standings before the block, every few seconds during it, and after it."""

    async def keep_saving() -> None:
        saved, duty = runner.tally.played, DutyCycle(_REST_FACTOR, min_rest_s=_MIN_INTERVAL_S)
        while True:
            await trio.sleep(duty.take_rest_s())
            if runner.tally.played > saved:
                saved = runner.tally.played
                with duty.working():
                    snapshot = snapshot_of(runner)
                await _store(runner, snapshot, notify)

    await save(runner, notify)
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(keep_saving)
            yield
            nursery.cancel_scope.cancel()
    finally:
        with trio.CancelScope(shield=True):
            await save(runner, notify)


def snapshot_of(runner: Runner) -> StandingsSnapshot:
    event, tally = runner.event, runner.tally
    is_match = event.format == "match"
    # A tuning run's two sides change in every pair, so their scores mean nothing.
    rows = [] if event.tuning else standings(runner, with_ratings=not is_match)
    order = [event.names.index(row.name) for row in rows]
    placings = [
        queries.EventStanding(
            *(row.rank, row.name, row.points, row.wins, row.draws, row.losses),
            *(row.elo, row.error95, row.short_remark),
            [(s.points, s.games) if (s := tally.between(player, o)).games else None for o in order],
        )
        for row, player in zip(rows, order, strict=True)
    ]
    limits = {str(entrant.limit) for entrant in event.entrants}
    return StandingsSnapshot(
        version=StandingsSnapshot.VERSION,
        format=event.format,
        rules=[rules.name for rules in event.rules],
        players=[event.tuning.name] if event.tuning else event.names,
        games=tally.played,
        limit=limits.pop() if len(limits) == 1 else "limits differ",
        rows=placings,
        match=_match(runner) if is_match else None,
        sprt=_progress(runner),
        distinct=tally.distinct,
        warnings=tuple(runner.warnings()[:_MAX_WARNINGS]),
        tuning=runner.tuning.progress() if runner.tuning else None,
    )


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
