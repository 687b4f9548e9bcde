"""`oxo contest`, which plays a tournament among the submissions in a folder."""

from collections.abc import Sequence
from pathlib import Path

from oxo_cli import one_blas_thread  # noqa: F401 - it must precede NumPy
from oxo_cli.events.builder import EventBuilder
from oxo_cli.events.config import with_config
from oxo_cli.events.flags import FormatFlags, GameFlags, RunFlags
from oxo_cli.events.folder import build_event, private_paths, publish, take_all
from oxo_cli.events.run import EventRun
from oxo_engine import InputError
from oxo_engine.errors import format_path
from oxo_server.events.bot_spec import BotSpec
from oxo_server.events.contest import Contest
from oxo_server.events.contest_entrants import unbuilt_spec
from oxo_server.events.runner import Runner
from oxo_server.launch.pool import BotPool
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.submissions.entries import find_entries

_NO_FORMAT_FLAGS, _NO_GAME_FLAGS, _NO_RUN_FLAGS = FormatFlags(), GameFlags(), RunFlags()


def contest(
    directory: Path,
    /,
    *bots: str,
    report: Path | None = None,
    config: Path | None = None,
    format_flags: FormatFlags = _NO_FORMAT_FLAGS,
    game_flags: GameFlags = _NO_GAME_FLAGS,
    run_flags: RunFlags = _NO_RUN_FLAGS,
) -> None:
    """Build, sandbox and play a folder of other people's bots. Run it again after a resubmission.

    Parameters
    ----------
    directory
        Each folder, zip archive or source file in it is an entrant.
    bots
        Bots of your own that play too, as in a tournament.
    report
        Write the results as a web site here, and each entrant's private page beside it.
    config
        A TOML file of settings, as for a tournament. Flags override it.
    """
    specs, format_flags, game_flags, run_flags = with_config(
        config, bots, format_flags, game_flags, run_flags
    )
    run = _ContestRun(directory, report, run_flags)
    run.play(specs, format_flags, game_flags, config)


class _ContestRun(EventRun):
    """A tournament whose entrants are built first, and whose report is written last."""

    def __init__(self, directory: Path, report: Path | None, flags: RunFlags) -> None:
        super().__init__(flags)
        self._directory = directory
        self._out = report

    def play(
        self, own: Sequence[BotSpec], formats: FormatFlags, games: GameFlags, config: Path | None
    ) -> None:
        notify = self._display.notify
        private = private_paths(self._directory, self._flags, self._out)
        entries = find_entries(self._directory, notify)
        specs = [unbuilt_spec(entry.name) for entry in entries]
        if not specs or len(specs) + len(own) < 2:
            raise InputError(
                f"a contest needs two entrants, and {format_path(self._directory)} holds"
                f" {len(specs) or 'none'}. Each is a folder, a zip archive or a source file"
            )
        format_name = formats.format or "round-robin"
        builder = EventBuilder(format_name, [*own, *specs], games, formats, is_contest=True)
        builder.private += [*private, *filter(None, [config])]

        async def make_runner(pool: BotPool) -> Runner:
            await builder.require_sandbox(self._flags)
            database = self._open(create=True)
            async_db = AsyncDatabase(database)
            submissions = list(zip(specs, await take_all(entries), strict=True))
            event = await build_event(builder, submissions, pool, async_db, notify)
            contest = Contest(event, database, keeps_seed=games.seed is None)
            event_id = contest.open(self._resources)
            for note in contest.notes:
                self._display.announce(note)
            return Runner(contest.event, event_id, async_db)

        self._start(builder, make_runner)

    def _report(self, runner: Runner) -> None:
        super()._report(runner)
        if self._out and self._database and runner.finished:
            publish(self._out, self._database, runner.event_id, self._display)
