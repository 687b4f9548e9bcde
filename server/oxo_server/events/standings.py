"""An event's results as data: what `--json` prints, and what the tables are made from."""

from itertools import combinations
from typing import Any

import msgspec

from oxo_server.events.runner import Runner
from oxo_server.events.tuning import TuningState


class Standing(msgspec.Struct, frozen=True):
    """One player's row in an event's table. Its fields are keys of `--json`."""

    rank: int
    name: str
    points: float
    games: int
    wins: int
    draws: int
    losses: int
    elo: float | None
    """The rating, where the mean of the field is 0."""
    error95: float | None
    """This is None if the player's games are mostly repeats."""
    faults: dict[str, int]
    remark: str
    causes: dict[str, int]
    repeats: int
    forfeits: int
    status: str
    """`ok`, or why the player cannot play."""
    version: str | None

    @property
    def short_remark(self) -> str:
        return ", ".join(filter(None, (self.remark, short_status(self.status))))


def short_status(status: str) -> str:
    """Return why a bot cannot play, if so, without the details, which may quote its source."""
    return "" if status == "ok" else status.partition(":")[0]


def _ratings(runner: Runner) -> dict[str, tuple[float, float]]:
    # This imports NumPy, which is slow to load, and which a match does not need.
    from oxo_server.stats.ratings import fit_ratings

    names, repeats = runner.event.names, runner.tally.repeats_by_seating
    meetings = [
        (names[a], names[b], score.wins, score.draws, score.losses, repeats[a, b])
        for (a, b), score in runner.tally.by_seating.items()
    ]
    return {rating.name: (rating.elo, rating.error95) for rating in fit_ratings(meetings).ratings}


def standings(runner: Runner, *, with_ratings: bool = True) -> list[Standing]:
    """Return the rows, best first. Players that no tie-break separates share a rank."""
    names, tally, format_ = runner.event.names, runner.tally, runner.format
    ratings = _ratings(runner) if with_ratings else {}
    rows: list[Standing] = []
    last_key = None
    for place, player in enumerate(format_.ranking(), 1):
        total, ranking_key = tally.totals[player], format_.ranking_key(player)
        elo, error95 = ratings.get(names[player], (None, None))
        evidence, entrant = tally.evidence_of(player), runner.event.entrants[player]
        rows.append(
            Standing(
                rank=rows[-1].rank if ranking_key == last_key else place,
                name=names[player],
                points=format_.points(player),
                games=total.games,
                wins=total.wins,
                draws=total.draws,
                losses=total.losses,
                elo=elo,
                error95=None if evidence.is_repetitive else error95,
                faults=dict(tally.faults[player]),
                remark=format_.remark(player),
                causes=dict(tally.causes[player]),
                repeats=evidence.repeats,
                forfeits=tally.forfeits[player],
                status=tally.status(player, entrant),
                version=entrant.version,
            )
        )
        last_key = ranking_key
    return rows


def summary(runner: Runner) -> dict[str, Any]:
    """Return the object that `--json` prints."""
    event, tally = runner.event, runner.tally
    fields = {
        "event": runner.event_id,
        "format": event.format,
        "game": ",".join(rules.name for rules in event.rules),
        "players": event.names,
        "seed": event.seed,
        "finished": runner.finished,
        "games": tally.played - tally.aborted,
        "aborted": tally.aborted,
        "forfeited": tally.forfeited,
        "distinct": tally.distinct,
        "repeats": tally.evidence.repeats,
        "warnings": runner.warnings(),
    }
    if event.is_contest:
        fields["played"] = tally.played - runner.already_stored
    if runner.tuning:
        return fields | _tuning_fields(runner, runner.tuning)
    return fields | (
        _match_fields(runner) if event.format == "match" else _tournament_fields(runner)
    )


def _match_fields(runner: Runner) -> dict[str, Any]:
    tally, sprt, match = runner.tally, runner.event.sprt, runner.match
    fields = msgspec.structs.asdict(tally.totals[0]) | {"penta": tally.penta}
    fields |= msgspec.structs.asdict(match.estimate())
    if adjusted := match.adjusted():
        fields["adjusted"] = msgspec.structs.asdict(adjusted)
    if sprt:
        fields |= {"llr": match.llr, "bounds": sprt.bounds, "verdict": match.verdict}
    if runner.search:
        fields["search"] = runner.search.players()
    status = [tally.status(*pair) for pair in enumerate(runner.event.entrants)]
    return fields | {"faults": tally.faults, "causes": tally.causes, "status": status}


def _tuning_fields(runner: Runner, tuning: TuningState) -> dict[str, Any]:
    progress, spsa = tuning.progress(), tuning.tuner.spsa
    return {
        "best": tuning.tuner.best,
        "parameters": [msgspec.structs.asdict(parameter) for parameter in progress.parameters],
        "path_games": progress.games,
        "spsa": {"c_end": spsa.c_end, "r_end": spsa.r_end, "lag": spsa.lag},
        "causes": runner.tally.causes,
    }


def _tournament_fields(runner: Runner) -> dict[str, Any]:
    names = runner.event.names
    pairings = [
        {"players": [names[a], names[b]], **msgspec.structs.asdict(score)}
        for a, b in combinations(range(len(names)), 2)
        if (score := runner.tally.between(a, b)).games
    ]
    return {"standings": msgspec.to_builtins(standings(runner)), "pairings": pairings}
