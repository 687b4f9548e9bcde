"""An event's plan and results, as lines of text or CSV."""

from oxo_cli import output
from oxo_cli.events import tune_report
from oxo_cli.events.search_table import search_table
from oxo_server.events.runner import Runner
from oxo_server.events.standings import Standing, standings, summary
from oxo_server.model.event import MAX_GAMES
from oxo_server.stats.elo import Estimate

MAX_CROSS_TABLE_BOTS = 16

_MATCH_COLUMNS = (
    *("player", "opponent", "game", "games", "wins", "draws", "losses"),
    *("elo", "error95", "los", "nelo", "llr", "verdict", "seed", "distinct", "warnings"),
)
_TABLE_COLUMNS = (
    *("rank", "name", "points", "games", "wins", "draws", "losses", "elo", "error95"),
    *("repeats", "faults", "causes", "forfeits", "status", "version"),
)


def expected_games(runner: Runner) -> int | None:
    return None if runner.event.games == MAX_GAMES else runner.format.expected_games()


def heading(runner: Runner) -> list[str]:
    event, total = runner.event, expected_games(runner)
    who = f"{event.format} of {len(event.entrants)} bots"
    if event.format == "match":
        who = " against ".join(event.names)
    elif event.tuning:
        who = f"tuning {event.tuning.name}"
    limits = {entrant.name: str(entrant.limit) for entrant in event.entrants}
    clock = "; ".join(f"{name} {limit}" for name, limit in limits.items())
    if len(set(limits.values())) == 1:
        clock = str(event.entrants[0].limit)
    length = "until decided" if total is None else f"{total:,} game{'s' * (total != 1)}"
    games = ", ".join(rules.name for rules in event.rules)
    return [
        f"Event {runner.event_id}: {who}, {games}, {length}",
        f"Limit: {clock}. Openings: {event.openings}. Seed: {event.seed}",
    ]


def results(runner: Runner, *, brief: bool = False) -> list[str]:
    if runner.event.format == "match":
        lines = _match_lines(runner)
        paired = 2 * sum(runner.tally.penta)
        if not brief and paired and (single := runner.tally.totals[0].games - paired):
            lines.append(f"Games with no partner, which count in the score alone: {single:,}")
        if runner.search and not brief and (table := search_table(runner.search.players())):
            lines = [*table, "", *lines]
    elif runner.tuning:
        lines = tune_report.parameter_lines(runner.tuning.progress(), finished=runner.finished)
    else:
        rows = standings(runner)
        lines = _standings_table(rows)
        if not brief and len(rows) <= MAX_CROSS_TABLE_BOTS:
            lines += ["", *_cross_table(runner, rows)]
    tally = runner.tally
    for player, entrant in enumerate(runner.event.entrants):
        causes = {} if entrant.failure else tally.causes[player]
        lines += output.fault_lines(entrant.name, tally.status(player, entrant), causes)
    if count := runner.schedule.openings.ran_out_after:
        lines.append(f"The {count:,} openings were used more than once.")
    if tally.distinct < tally.evidence.games:
        lines.append(f"Distinct games: {tally.distinct:,} of {tally.evidence.games:,}")
    if tally.aborted:
        lines.append(f"Aborted, and counted for nobody: {tally.aborted}")
    return lines + list(map(output.describe_warning, runner.warnings()))


def luck_hint(runner: Runner) -> list[str]:
    event = runner.event
    if event.format == "match" and event.rules[0].game.has_dice and not event.adjust_luck:
        return ["Between strong bots, --adjust-luck needs far fewer games for the same interval."]
    return []


def print_csv(runner: Runner) -> None:
    fields = summary(runner)
    if runner.event.format == "match":
        player, opponent = runner.event.names
        adjusted = {f"adjusted_{key}": value for key, value in fields.get("adjusted", {}).items()}
        codes = " ".join(warning.code for warning in fields["warnings"])
        row = fields | adjusted | {"player": player, "opponent": opponent, "warnings": codes}
        own, other = (sum(causes.values()) for causes in fields["causes"])
        faults = {"faults": own, "opponent_faults": other, "forfeited": fields["forfeited"]}
        output.print_csv([row | faults], (*_MATCH_COLUMNS, *adjusted, *faults))
    elif runner.tuning:
        output.print_csv(fields["parameters"], tune_report.CSV_COLUMNS)
    else:
        rows = [row | output.fault_cells(row["causes"]) for row in fields["standings"]]
        output.print_csv(rows, _TABLE_COLUMNS)
    output.print_warnings(fields["warnings"], to_stderr=True)


def _match_lines(runner: Runner) -> list[str]:
    tally, match = runner.tally, runner.match
    rows: list[tuple[object, ...]] = [("Bot", "Won", "Drawn", "Lost", "Points", "Score")]
    for name, total in zip(runner.event.names, tally.totals, strict=True):
        share = _share(total.points / total.games) if total.games else "-"
        rows.append((name, total.wins, total.draws, total.losses, _points(total.points), share))
    lines = output.table(rows, "<>")
    if tally.evidence.games:
        lines += _estimate_lines(runner)
        lines.append(f"Pairs with 0, ½, 1, 1½, 2 points: {', '.join(map(str, tally.penta))}")
    if runner.event.sprt:
        sprt = output.describe_sprt(runner.event.sprt, match.llr, match.verdict)
        lines.append(sprt + ", on the adjusted results" * runner.event.adjust_luck)
    return lines


def _estimate_lines(runner: Runner) -> list[str]:
    name, match = runner.event.names[0], runner.match
    if runner.tally.evidence.is_repetitive:
        return [f"{name}: no estimate of its Elo, since too many games are repeats"]
    lines = [f"{name}: {output.describe_estimate(match.estimate())}"]
    if (adjusted := match.adjusted()) and adjusted.score is not None:
        figures = output.describe_estimate(Estimate(adjusted.elo, adjusted.error95, adjusted.los))
        lines.append(f"Adjusted for luck: score {_share(adjusted.score)}, {figures}")
    return lines


def _share(share: float) -> str:
    # A clean sweep is not measured to a decimal place.
    return f"{share:.0%}" if share in (0, 1) else f"{share:.1%}"


def _standings_table(rows: list[Standing]) -> list[str]:
    faults = ["Faults"] if any(row.causes for row in rows) else []
    cells: list[tuple[object, ...]] = [
        ("", "Bot", "Points", "Games", "Won", "Drawn", "Lost", *faults, "Elo", "", "")
    ]
    for row in rows:
        counts = [row.games, row.wins, row.draws, row.losses]
        counts += [sum(row.causes.values())] if faults else []
        rating = (output.signed(row.elo), output.plus_minus(row.error95))
        cells.append((row.rank, row.name, _points(row.points), *counts, *rating, row.short_remark))
    return output.table(cells, f"><>>>>>{'>' * len(faults)}><<")


def _cross_table(runner: Runner, rows: list[Standing]) -> list[str]:
    order = [runner.event.names.index(row.name) for row in rows]
    cells: list[tuple[object, ...]] = [("", "", *range(1, len(rows) + 1))]
    for place, (player, row) in enumerate(zip(order, rows, strict=True), 1):
        scores = (runner.tally.between(player, opponent) for opponent in order)
        against = (f"{_points(s.points)}/{s.games}" if s.games else "." for s in scores)
        cells.append((place, row.name, *against))
    return output.table(cells, "><>")


def _points(points: float) -> str:
    return f"{points:.1f}".removesuffix(".0")
