"""An event's standings as a server shows them. Stored, they need no pass over its games."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import trio

from oxo_protocol import queries
from oxo_server.duty_cycle import DutyCycle
from oxo_server.errors import StorageError
from oxo_server.events.runner import Runner
from oxo_server.events.standings import match_estimate, standings
from oxo_server.storage.snapshots import StandingsSnapshot, post_bulletin

_EVERY_S = 2.0
# Computing a large field's standings is slow, so we wait this many times the last computation's
# duration before the next.
_REST_FACTOR = 50


async def post(runner: Runner) -> None:
    await _store(runner, bulletin_of(runner))


async def _store(runner: Runner, bulletin: StandingsSnapshot) -> None:
    with suppress(StorageError):  # No event is lost for its sake.
        await runner.async_db.call(lambda db: post_bulletin(db, runner.event_id, bulletin))


@asynccontextmanager
async def posting(runner: Runner) -> AsyncIterator[None]:
    async def keep_posting() -> None:
        posted, duty = runner.tally.played, DutyCycle(_REST_FACTOR, min_rest_s=_EVERY_S)
        while True:
            await trio.sleep(duty.take_rest_s())
            if runner.tally.played > posted:
                posted = runner.tally.played
                with duty.working():
                    bulletin = bulletin_of(runner)
                await _store(runner, bulletin)

    await post(runner)
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(keep_posting)
            yield
            nursery.cancel_scope.cancel()
    finally:
        with trio.CancelScope(shield=True):
            await post(runner)


def bulletin_of(runner: Runner) -> StandingsSnapshot:
    event, tally = runner.event, runner.tally
    is_match = event.format == "match"
    rows = standings(runner, rated=not is_match)
    order = [event.names.index(row.name) for row in rows]
    placings = [
        queries.Placing(
            *(row.rank, row.name, row.points, row.wins, row.draws, row.losses),
            *(row.elo, row.error95, row.remark),
            [(s.points, s.games) if (s := tally.between(player, o)).games else None for o in order],
        )
        for row, player in zip(rows, order, strict=True)
    ]
    limits = {str(entrant.limit) for entrant in event.entrants}
    return StandingsSnapshot(
        version=StandingsSnapshot.VERSION,
        format=event.format,
        rules=[rules.name for rules in event.rules],
        players=event.names,
        games=tally.played,
        limit=limits.pop() if len(limits) == 1 else "limits differ",
        rows=placings,
        match=_match(runner) if is_match else None,
        sprt=_progress(runner),
    )


def _match(runner: Runner) -> queries.MatchFigures:
    figures = match_estimate(runner)
    return queries.MatchFigures(figures.elo, figures.error95, figures.los, list(runner.tally.penta))


def _progress(runner: Runner) -> queries.SprtProgress | None:
    if (sprt := runner.event.sprt) is None:
        return None
    trail = [*runner.llr_trail, (runner.tally.played, runner.llr)]
    return queries.SprtProgress(
        sprt.elo0, sprt.elo1, sprt.model, runner.llr, sprt.bounds, runner.verdict, trail
    )
