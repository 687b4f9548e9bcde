"""An event's results as data: what `--json` prints, and what the tables are made from."""

from itertools import combinations
from typing import Any

import msgspec

from oxo_server.events.runner import Runner
from oxo_server.stats.elo import Estimate, estimate


class Standing(msgspec.Struct, frozen=True):
    rank: int
    name: str
    points: float
    games: int
    wins: int
    draws: int
    losses: int
    elo: float | None
    """From the mean of the field."""
    error95: float | None
    faults: dict[str, int]
    remark: str


def match_estimate(runner: Runner) -> Estimate:
    tally, first = runner.tally, runner.tally.totals[0]
    return estimate(tally.penta if any(tally.penta) else [first.losses, first.draws, first.wins])


def _ratings(runner: Runner) -> dict[str, tuple[float, float]]:
    from oxo_server.stats.ratings import fit_ratings  # A match need not wait for NumPy.

    names = runner.event.names
    meetings = [
        (names[first], names[second], score.wins, score.draws, score.losses)
        for (first, second), score in runner.tally.seatings.items()
    ]
    return {rating.name: (rating.elo, rating.error95) for rating in fit_ratings(meetings).ratings}


def standings(runner: Runner, *, rated: bool = True) -> list[Standing]:
    names, tally, format_ = runner.event.names, runner.tally, runner.format
    ratings = _ratings(runner) if rated else {}
    rows: list[Standing] = []
    last_merit = None
    for place, player in enumerate(format_.ranking(), 1):
        total, merit = tally.totals[player], format_.merit(player)
        elo, error95 = ratings.get(names[player], (None, None))
        rows.append(
            Standing(
                rank=rows[-1].rank if merit == last_merit else place,
                name=names[player],
                points=format_.points(player),
                games=total.games,
                wins=total.wins,
                draws=total.draws,
                losses=total.losses,
                elo=elo,
                error95=error95,
                faults=dict(tally.faults[player]),
                remark=format_.remark(player),
            )
        )
        last_merit = merit
    return rows


def summary(runner: Runner) -> dict[str, Any]:
    event, tally = runner.event, runner.tally
    facts = {
        "event": runner.event_id,
        "format": event.format,
        "game": ",".join(rules.name for rules in event.rules),
        "players": event.names,
        "seed": event.seed,
        "finished": runner.finished,
        "games": tally.played - tally.aborted,
        "aborted": tally.aborted,
    }
    return facts | (_match_facts(runner) if event.format == "match" else _table_facts(runner))


def _match_facts(runner: Runner) -> dict[str, Any]:
    tally, sprt = runner.tally, runner.event.sprt
    facts = msgspec.structs.asdict(tally.totals[0]) | {"penta": tally.penta}
    facts |= msgspec.structs.asdict(match_estimate(runner))
    if sprt:
        facts |= {"llr": runner.llr, "bounds": sprt.bounds, "verdict": runner.verdict}
    return facts | {"faults": [dict(faults) for faults in tally.faults]}


def _table_facts(runner: Runner) -> dict[str, Any]:
    names = runner.event.names
    pairings = [
        {"players": [names[a], names[b]], **msgspec.structs.asdict(score)}
        for a, b in combinations(range(len(names)), 2)
        if (score := runner.tally.between(a, b)).games
    ]
    return {"standings": msgspec.to_builtins(standings(runner)), "pairings": pairings}
