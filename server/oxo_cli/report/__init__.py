"""`oxo report`, and the `--report` of other commands: a static site, and private pages beside it.

An event or a ladder is first read into `model.Results`. `site` and `private_pages` then write it,
and whatever they show to others goes through `privacy`.
"""

import sys
from contextlib import closing
from pathlib import Path

import msgspec

from oxo_cli import one_blas_thread, output  # noqa: F401 - the first must precede NumPy
from oxo_cli.report import folders
from oxo_cli.report.event_results import read_event
from oxo_cli.report.folders import check_destination, private_folder
from oxo_cli.report.ladder_results import read_ladder
from oxo_cli.report.private_pages import page_paths, write_private_pages
from oxo_cli.report.site import write_site
from oxo_engine.errors import InputError, format_path
from oxo_server.errors import StorageError
from oxo_server.storage.database import DEFAULT_PATH, Database
from oxo_server.storage.ladder_games import latest_event_with_results
from oxo_server.storage.players import EVENT, TUNE

__all__ = ["Report", "check_destination", "private_folder", "report", "write_report"]


class Report(msgspec.Struct, frozen=True, kw_only=True):
    """Where a report was written, and what it holds. Its fields are the keys of `--json`."""

    event: int
    index: Path
    private: Path
    """The folder of the private pages."""
    pages: dict[str, Path]
    """Each entrant's private page, by its name."""
    games: int
    """How many games the site lists."""
    replays: int


def report(
    out: Path, /, *, db: Path = DEFAULT_PATH, event: int | None = None, json: bool = False
) -> None:
    """Write a stored event or ladder as a static site, and a private page for each entrant.

    Parameters
    ----------
    out
        The folder to publish. The private pages go to OUT-private, beside it.
    db
        The database.
    event
        The match, tournament, contest, batch ladder or run of a server. Default: the latest.
    json
        Print one JSON object.
    """
    check_destination(out)
    with closing(Database(db)) as database:
        written = write_report(out, database, event)
    if db.resolve().is_relative_to(out.resolve()):
        warning = f"{format_path(db)} is inside the folder to publish, and holds seeds and stderr"
        print(f"Warning: {warning}; move it out first", file=sys.stderr)
    if json:
        output.print_json(msgspec.to_builtins(written, enc_hook=format_path))
        return
    print(f"Event {written.event}: games {written.games:,}, replays {written.replays:,}")
    print(f"The site, to publish: {format_path(written.index)}")
    print(f"The entrants' private pages: {format_path(written.private)}")


def write_report(out: Path, database: Database, event: int | None) -> Report:
    """Write the report of an event, or of the latest, in place of any earlier report in OUT.

    This blocks, and may call `trio.run`. From trio, call it in a thread.
    """
    check_destination(out)
    if event is None and (event := latest_event_with_results(database)) is None:
        raise StorageError(f"{database.path} holds no match, tournament or ladder")
    if database.kind_of(event) == TUNE:
        raise InputError(
            f"event {event} is a tuning run, which has no standings to report;"
            f" `oxo games --event {event}` lists its games"
        )
    read = read_event if database.kind_of(event) == EVENT else read_ladder
    results, private = read(database, event), private_folder(out)
    with folders.writing_to(out):
        pages = page_paths(private, results.recipients)
        replays = write_site(out, database, results)
        write_private_pages(private, pages, database, results)
    return Report(
        event=event,
        index=out / folders.INDEX,
        private=private,
        pages=pages,
        games=len(results.games),
        replays=replays,
    )
