"""What `oxo contest` and `oxo ladder --from` share: a folder of entrants, and their report."""

from collections.abc import Sequence
from pathlib import Path

import trio

from oxo_cli.events.builder import EventBuilder
from oxo_cli.events.display import Display
from oxo_cli.events.flags import RunFlags
from oxo_engine import InputError
from oxo_engine.errors import format_path
from oxo_server.events.bot_spec import BotSpec
from oxo_server.events.contest_entrants import build_all, with_feedback
from oxo_server.launch.bot import Notify
from oxo_server.launch.pool import BotPool
from oxo_server.model.event import Event
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.database import Database
from oxo_server.submissions.cache import cache_root, prune
from oxo_server.submissions.entries import Entry
from oxo_server.submissions.sources import Source, take_in


def private_paths(directory: Path | None, flags: RunFlags, report: Path | None) -> list[Path]:
    """Check where the command will write, and return all that the sandbox must hide."""
    private = flags.private_paths()
    written = private | {"--report": report}
    if directory:
        if not directory.is_dir():
            raise InputError(f"there is no folder {format_path(directory)}")
        for flag, path in written.items():
            if path and path.resolve().is_relative_to(directory.resolve()):
                raise InputError(
                    f"{format_path(path)} would be among the entrants, and nothing is ever written"
                    f" there; give {flag} a place outside {format_path(directory)}"
                )
        if cache_root().resolve().is_relative_to(directory.resolve()):
            raise InputError(f"{format_path(directory)} holds the cache of builds, {cache_root()}")
    paths = [*written.values(), directory, directory and cache_root()]
    if report:
        # Reports are slow to import, and most runs of `oxo ladder` write none.
        from oxo_cli.report import check_destination, private_folder

        check_destination(report)
        for path in private.values():
            if path.resolve().is_relative_to(report.resolve()):
                raise InputError(f"{format_path(path)} is private, so keep it outside the report")
        paths.append(private_folder(report))
    return [path for path in paths if path]


def publish(out: Path, database: Database, event_id: int, display: Display) -> None:
    from oxo_cli.report import write_report

    report = write_report(out, database, event_id)
    display.announce(
        f"To publish: {format_path(report.index)}",
        f"To send to each entrant alone: {format_path(report.private)}",
    )


async def take_all(entries: Sequence[Entry]) -> list[Source]:
    return [await trio.to_thread.run_sync(take_in, entry.path) for entry in entries]


async def build_event(
    builder: EventBuilder,
    submissions: Sequence[tuple[BotSpec, Source]],
    pool: BotPool,
    async_db: AsyncDatabase,
    notify: Notify,
) -> Event:
    """Build, start and check the submissions, which are among the builder's specs."""
    await build_all(submissions, notify, sandboxed=builder.event.sandbox)
    if submissions:
        # This comes after the builds, which mark the present versions as used.
        await trio.to_thread.run_sync(prune, notify)
    event = await builder.build(pool, notify)
    return await with_feedback(event, builder.specs, pool, async_db, notify)
