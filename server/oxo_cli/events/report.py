"""An event's plan and results, as lines of text or CSV."""

from oxo_cli import output
from oxo_server.events.runner import Runner
from oxo_server.events.standings import Standing, match_estimate, standings, summary
from oxo_server.model.event import MAX_GAMES

MAX_CROSS_TABLE_BOTS = 16

_MATCH_COLUMNS = (
    *("player", "opponent", "game", "games", "wins", "draws", "losses"),
    *("elo", "error95", "los", "nelo", "llr", "verdict", "seed"),
)
_TABLE_COLUMNS = ("rank", "name", "points", "games", "wins", "draws", "losses", "elo", "error95")


def expected_games(runner: Runner) -> int | None:
    return None if runner.event.games == MAX_GAMES else runner.format.expected_games()


def heading(runner: Runner) -> list[str]:
    event, total = runner.event, expected_games(runner)
    who = f"{event.format} of {len(event.entrants)} bots"
    if event.format == "match":
        who = " against ".join(event.names)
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
    else:
        rows = standings(runner)
        lines = _standings_table(rows)
        if not brief and len(rows) <= MAX_CROSS_TABLE_BOTS:
            lines += ["", *_cross_table(runner, rows)]
    for name, faults in zip(runner.event.names, runner.tally.faults, strict=True):
        if faults:
            causes = ", ".join(f"{reason} {count}" for reason, count in faults.most_common())
            lines.append(f"{name} lost by faults: {causes}")
    if count := runner.schedule.openings.ran_out_after:
        lines.append(
            f"The {count:,} openings were used more than once. If the bots repeat their games,"
            " the errors are too small."
        )
    if runner.tally.aborted:
        lines.append(f"Aborted, and counted for nobody: {runner.tally.aborted}")
    return lines


def print_csv(runner: Runner) -> None:
    fields = summary(runner)
    if runner.event.format == "match":
        player, opponent = runner.event.names
        output.print_csv([fields | {"player": player, "opponent": opponent}], _MATCH_COLUMNS)
    else:
        output.print_csv(fields["standings"], _TABLE_COLUMNS)


def _match_lines(runner: Runner) -> list[str]:
    tally = runner.tally
    rows: list[tuple[object, ...]] = [("Bot", "Won", "Drawn", "Lost", "Points", "Score")]
    for name, total in zip(runner.event.names, tally.totals, strict=True):
        share = f"{total.points / total.games:.1%}" if total.games else "-"
        rows.append((name, total.wins, total.draws, total.losses, _points(total.points), share))
    lines = output.table(rows, "<>")
    if tally.totals[0].games:
        lines.append(f"{runner.event.names[0]}: {output.describe_estimate(match_estimate(runner))}")
        lines.append(f"Pairs with 0, ½, 1, 1½, 2 points: {', '.join(map(str, tally.penta))}")
    if runner.event.sprt:
        lines.append(output.describe_sprt(runner.event.sprt, runner.llr))
    return lines


def _standings_table(rows: list[Standing]) -> list[str]:
    cells: list[tuple[object, ...]] = [
        ("", "Bot", "Points", "Games", "Won", "Drawn", "Lost", "Elo", "", "")
    ]
    for row in rows:
        counts = (row.games, row.wins, row.draws, row.losses)
        rating = (output.signed(row.elo), output.plus_minus(row.error95))
        cells.append((row.rank, row.name, _points(row.points), *counts, *rating, row.remark))
    return output.table(cells, "><>>>>>><<")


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
