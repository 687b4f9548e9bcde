"""Formatting tables, statistics, JSON and CSV. Every cell is plain text, never markup."""

import csv
import sys
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import msgspec
from rich.cells import cell_len

from oxo_protocol.queries import ResultWarning
from oxo_server.stats.elo import Estimate
from oxo_server.stats.sprt import Sprt


def table(rows: Iterable[Sequence[object]], align: str) -> list[str]:
    """Return the rows as aligned lines.

    `align` has `<` or `>` for each column. Its last character also applies to any further columns.
    """
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        padded = []
        for cell, width, side in zip(row, widths, align.ljust(len(row), align[-1]), strict=False):
            padding = " " * (width - cell_len(cell))
            padded.append(cell + padding if side == "<" else padding + cell)
        lines.append("  ".join(padded).rstrip())
    return lines


def signed(figure: float | None, digits: int = 0) -> str:
    return "-" if figure is None else f"{figure:+z.{digits}f}"


def plus_minus(error: float | None, digits: int = 0) -> str:
    # No error is zero, so none is rounded down to it.
    return "" if error is None else f"± {max(error, 10**-digits):.{digits}f}"


def chance(probability: float) -> str:
    """Return a percentage that is never rounded to a certainty."""
    shown = f"{probability:.1%}"
    return {"100.0%": "over 99.9%", "0.0%": "under 0.1%"}.get(shown, shown)


def describe_estimate(estimate: Estimate) -> str:
    elo = "beyond measure" if estimate.elo is None else signed(estimate.elo, 1)
    if estimate.elo is not None:
        elo += f" {plus_minus(estimate.error95, 1) or '± too few games to say'}"
    normalized = "" if estimate.nelo is None else f", normalized {signed(estimate.nelo, 1)}"
    return f"Elo {elo}{normalized}, likelihood of superiority {chance(estimate.los)}"


def describe_sprt(sprt: Sprt, llr: float, verdict: str | None) -> str:
    lower, upper = sprt.bounds
    return (
        f"SPRT [{sprt.elo0:g}, {sprt.elo1:g}] {sprt.model}: LLR {llr:z.2f}"
        f" ({lower:.2f}, {upper:.2f}), {f'{verdict} accepted' if verdict else 'undecided'}"
    )


def describe_warning(warning: ResultWarning) -> str:
    return f"Warning ({warning.code}): {warning.message}"


def fault_lines(name: str, status: str, causes: Mapping[str, int]) -> list[str]:
    """Say why a player cannot play, and how it has lost games by its own fault, if either is so."""
    lines = [] if status == "ok" else [f"{name} {status}"]
    return [*lines, f"{name} lost by faults: {_describe_causes(causes)}"] if causes else lines


def fault_cells(causes: Mapping[str, int]) -> dict[str, object]:
    """Return a player's losses by fault as CSV has them: their number, and their causes."""
    return {"faults": sum(causes.values()), "causes": _describe_causes(causes)}


def _describe_causes(causes: Mapping[str, int]) -> str:
    return ", ".join(f"{cause} {count}" for cause, count in Counter(causes).most_common())


def print_warnings(warnings: Iterable[ResultWarning], *, to_stderr: bool) -> None:
    for warning in warnings:
        print(describe_warning(warning), file=sys.stderr if to_stderr else sys.stdout, flush=True)


def print_json(fields: object) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(msgspec.json.encode(fields) + b"\n")
    sys.stdout.flush()


def print_csv(rows: Sequence[Mapping[str, object]], columns: Sequence[str]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([escape_formula(row.get(column)) for column in columns] for row in rows)
    sys.stdout.flush()


def escape_formula(cell: object) -> object:
    """Quote text that starts like a formula, which a spreadsheet would otherwise run."""
    starts_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{cell}" if starts_formula else cell
