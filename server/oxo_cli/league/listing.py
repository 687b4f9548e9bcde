"""Printing a list as text, JSON or CSV, and saying what it leaves out."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from cyclopts import Parameter

from oxo_cli import output
from oxo_cli.values import within
from oxo_engine import InputError
from oxo_protocol.queries import ResultWarning
from oxo_server.storage.database import DEFAULT_PATH

MAX_LIMIT = 100_000

_Row = TypeVar("_Row")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ListFlags:
    """The flags of every list. A field's docstring is its help text."""

    db: Path = DEFAULT_PATH
    """The database."""
    limit: int = 50
    """The most rows to print."""
    json: bool = False
    """Print one JSON object."""
    csv: bool = False
    """Print CSV."""

    def checked_limit(self) -> int:
        if self.json and self.csv:
            raise InputError("give --json or --csv, not both")
        return within("--limit", self.limit, 1, MAX_LIMIT)


DEFAULT_LIST = ListFlags()


@dataclass(frozen=True, kw_only=True)
class Layout(Generic[_Row]):
    """How one kind of row is printed. In JSON it is printed as it is, in a list called `noun`."""

    noun: str
    headings: Sequence[str]
    align: str
    cells: Callable[[_Row], Sequence[object]]
    csv_columns: Sequence[str]
    csv_row: Callable[[_Row], Mapping[str, object]]

    def print(
        self,
        flags: ListFlags,
        rows: Sequence[_Row],
        total: int,
        *notes: str | None,
        warnings: Sequence[ResultWarning] = (),
        **extra_json: object,
    ) -> None:
        """Print the first rows of `total`. Beside JSON or CSV, the notes go to standard error."""
        if len(rows) < total:
            notes = (
                f"These are {len(rows):,} of {total:,} {self.noun}. --limit shows more.",
                *notes,
            )
        if flags.json:
            output.print_json({self.noun: rows, "total": total, "warnings": warnings} | extra_json)
        elif flags.csv:
            output.print_csv(list(map(self.csv_row, rows)), self.csv_columns)
        elif rows:
            print("\n".join(output.table([self.headings, *map(self.cells, rows)], self.align)))
        else:
            print(f"No {self.noun}.")
        for note in filter(None, notes):
            print(note, file=sys.stderr if flags.json or flags.csv else sys.stdout)
        if not flags.json:
            output.print_warnings(warnings, to_stderr=flags.csv)


def short_time(stamp: str | None) -> str:
    """Return a stored time, which is in UTC, to the minute."""
    return (stamp or "")[:16].replace("T", " ")
