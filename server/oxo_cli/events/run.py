"""Running an event from the command line, and reporting it however it ends."""

import shlex
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import trio
from msgspec.structs import replace

from oxo_cli import output
from oxo_cli.events import report, tune_report
from oxo_cli.events.builder import EventBuilder
from oxo_cli.events.display import Display
from oxo_cli.events.executor import open_executor, pool_config_for
from oxo_cli.events.flags import RunFlags
from oxo_cli.signals import on_stop_request, until_signal
from oxo_cli.streams import OutputError, ReaderGoneError
from oxo_server.errors import JobError, StartError, StorageError, first_cause
from oxo_server.events import snapshots
from oxo_server.events.contest import contest_runs
from oxo_server.events.entrants import find_change
from oxo_server.events.extension import extended
from oxo_server.events.runner import LuckOf, Runner
from oxo_server.events.standings import summary
from oxo_server.executors.base import PoolConfig
from oxo_server.launch.bot import Notify
from oxo_server.launch.pool import BotPool
from oxo_server.launch.sandbox import require_sandbox
from oxo_server.model.event import Event
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.database import DEFAULT_PATH, Database
from oxo_server.storage.entrant_names import notes_on_names
from oxo_server.storage.event_lock import is_asked_to_stop, lock_event, new_locked_event
from oxo_server.storage.monitor import monitoring
from oxo_server.storage.players import EVENT, TUNE

_MakeRunner = Callable[[BotPool], Awaitable[Runner]]
_KEEP_GOING = "To let it forfeit the games that it cannot start, add --keep-going"
_PEEKING = (
    "An interval is too hopeful if the number of games was chosen by looking at the result. To play"
    " until the result is clear, use --sprt."
)


class EventRun:
    """One run of an event, from its start or from where an earlier run stopped."""

    def __init__(self, flags: RunFlags) -> None:
        self._flags = flags
        self._path = flags.db or DEFAULT_PATH
        self._display = Display(machine_readable=bool(flags.json or flags.csv))
        self._runner: Runner | None = None
        self._database: Database | None = None
        self._resources = ExitStack()
        self._resume_flags: list[str] = []

    def start(self, builder: EventBuilder) -> None:
        async def make_runner(pool: BotPool) -> Runner:
            await builder.require_sandbox(self._flags)
            event = await builder.build(pool, self._display.notify)
            database = self._open(create=True)
            locked = new_locked_event(database, TUNE if event.tuning else EVENT, event.to_json())
            return Runner(event, self._resources.enter_context(locked), AsyncDatabase(database))

        self._start(builder, make_runner)

    def _start(self, builder: EventBuilder, make_runner: _MakeRunner) -> None:
        pool_config = pool_config_for(self._flags, builder.programs, builder.event.timeout_s)
        with self._resources:
            self._run(pool_config, make_runner)

    def resume(
        self, event_id: int | None, games: int | None, *, allow_new_build: bool, keep_going: bool
    ) -> None:
        """Finish an event. With `games`, it is first extended to so many for each pairing."""
        self._resume_flags = ["--allow-new-build"] * allow_new_build + ["--keep-going"] * keep_going
        with self._resources:
            database = self._open(create=False)
            event_id, is_finished = _event_to_resume(
                database, event_id, is_extending=games is not None
            )
            stored = Event.from_json(database.settings_of(event_id))
            is_extending = games is not None and games != stored.games
            if games is not None and is_extending:
                stored = trio.run(
                    extended, Runner(stored, event_id, AsyncDatabase(database)), games
                )
            event = replace(stored, keep_going=stored.keep_going or keep_going)
            runner = Runner(event, event_id, AsyncDatabase(database))
            if is_finished and not is_extending:
                self._display.announce(*report.heading(runner))
                trio.run(runner.recount)
                trio.run(snapshots.save, runner, self._display.notify)
                self._report(runner)
                return
            self._resources.enter_context(lock_event(self._path, event_id))

            async def make_runner(pool: BotPool) -> Runner:
                if event.sandbox:
                    await require_sandbox(list(self._flags.private_paths().values()))
                await self._check_builds(event, pool, allow_new_build=allow_new_build)
                if is_extending:
                    database.reopen_event(event_id, stored.to_json())
                    if not event.sprt:
                        self._display.notify(_PEEKING)
                return runner

            programs = [entrant.program for entrant in event.entrants]
            self._run(pool_config_for(self._flags, programs, event.timeout_s), make_runner)

    async def _check_builds(self, event: Event, pool: BotPool, *, allow_new_build: bool) -> None:
        """Refuse to resume with a program other than the one that played the stored games."""
        changes = []
        for entrant in event.entrants:
            try:
                change = await find_change(entrant, pool)
            except StartError as error:
                if not (event.keep_going and error.detail):
                    raise JobError(f"{error.naming(entrant.name)}\n{_KEEP_GOING}") from None
                self._display.notify(str(error.naming(entrant.name)))
                continue
            if change:
                changes.append(f"{entrant.name} has changed since the event began: {change}")
            elif not (entrant.build or entrant.failure) and entrant.program.kind in (
                "cmd",
                "codingame",
            ):
                self._display.notify(f"{entrant.name} has no stored build, so it is not checked")
        if changes and not allow_new_build:
            advice = "Its figures would mix two builds. Put the old one back, or start a new event."
            raise JobError("\n".join([*changes, advice, "To go on anyway, add --allow-new-build"]))
        for change in changes:
            self._display.notify(change)

    def _open(self, *, create: bool) -> Database:
        self._database = Database(self._path, create=create)
        return self._resources.enter_context(closing(self._database))

    def _run(self, pool_config: PoolConfig, make_runner: _MakeRunner) -> None:
        failure = None
        try:
            trio.run(self._play, pool_config, make_runner)
        except* JobError as errors:
            failure = first_cause(errors)
        loss = self._database.loss if self._database else None
        is_stopping = self._runner and self._runner.is_stopping
        cause = str(loss or failure or ("stopped as asked" if is_stopping else "interrupted"))
        if (runner := self._runner) is None or (loss and not loss.saved):
            # Standings are shown only for games that are in a file.
            raise JobError(cause)
        try:
            self._report(runner)
        except (OutputError, ReaderGoneError) as error:
            if not failure and isinstance(error, ReaderGoneError):
                raise
            failure = failure or error
            cause = str(loss or failure)
        if not runner.finished:
            command = self._resume_command(runner, loss.saved if loss else None)
            if runner.event.is_contest and not loss:
                command = "run the same `oxo contest` again"  # That writes its report too.
            is_bots_fault = isinstance(failure, StartError) and failure.detail
            hint = f"\n{_KEEP_GOING}" if is_bots_fault and not runner.event.keep_going else ""
            raise JobError(f"{cause}\nTo go on: {command}{hint}")
        if loss:
            raise JobError(cause)
        if isinstance(failure, OutputError):
            command = self._resume_command(runner, None)
            raise JobError(f"{cause}; the games are stored, and `{command}` shows the result")
        if failure:
            # Every game is stored, so a failure while shutting down is only a warning.
            self._display.notify(cause)

    def _resume_command(self, runner: Runner, rescued: Path | None) -> str:
        path = rescued or self._path
        words = ["oxo", "resume", "--db", str(path), "--event", str(runner.event_id)]
        for flag in ("listen", "dask", "stderr"):
            words += [f"--{flag}", str(value)] if (value := getattr(self._flags, flag)) else []
        return shlex.join(words + ["--pin"] * bool(self._flags.pin) + self._resume_flags)

    async def _play(self, pool_config: PoolConfig, make_runner: _MakeRunner) -> None:
        display = self._display
        async with until_signal(), pool_config.open_pool() as pool:
            self._runner = runner = await make_runner(pool)
            display.announce(*report.heading(runner))
            for note in await runner.async_db.call(partial(notes_on_names, event=runner.event_id)):
                display.notify(note)
            if runner.event.adjust_luck:
                runner.luck_of = await trio.to_thread.run_sync(
                    _load_luck_meter, display.notify, abandon_on_cancel=True
                )

            def stop() -> None:
                runner.is_stopping = True
                display.note_stopping()

            async with (
                on_stop_request(partial(is_asked_to_stop, self._path, runner.event_id), stop),
                monitoring(runner.async_db),
                snapshots.saving(runner, display.notify),
                open_executor(runner.event, self._flags, pool_config, pool, display) as executor,
                display.live_standings(runner),
            ):
                if runner.tuning and executor.concurrency > 2 * (
                    lag := runner.tuning.tuner.spsa.lag
                ):
                    display.notify(
                        f"this run's --lag is {lag}, so it plays {2 * lag} games at once"
                    )
                if await runner.run(executor, partial(display.on_game, runner)):
                    # The standings go first, so that a finished event never shows older ones.
                    await snapshots.save(runner, display.notify)
                    await runner.finish()

    def _report(self, runner: Runner) -> None:
        test = None
        if runner.tuning and runner.finished:
            best = runner.tuning.tuner.best
            test = tune_report.sprt_command(runner.event, runner.event_id, best, self._flags)
        if self._flags.json:
            output.print_json(summary(runner) | ({"confirm": test} if runner.tuning else {}))
        elif self._flags.csv:
            report.print_csv(runner)
        else:
            print("", *report.results(runner), sep="\n", flush=True)
        if test and not self._flags.json:
            self._display.announce("To confirm that the tuned values are stronger:", test)
        if hint := report.luck_hint(runner):
            self._display.announce(*hint)


def _event_to_resume(
    database: Database, event_id: int | None, *, is_extending: bool
) -> tuple[int, bool]:
    """Return the event's number, and whether it is finished."""
    finished = dict(database.events())
    # A later run of the contest may have played their missing games already.
    replaced = {run for run in contest_runs(database)[1:] if not finished[run]}
    if event_id in replaced:
        raise JobError(
            f"event {event_id} is a contest that has been run again since, so it is not"
            " resumed. `oxo contest` plays whatever games the present entrants lack"
        )
    if event_id is None and finished:
        events = finished.keys() - replaced
        unfinished = [] if is_extending else [event for event in events if not finished[event]]
        event_id = max(unfinished or events)
    if event_id not in finished or event_id is None:
        which = "match or tournament" + ("" if event_id is None else f" {event_id}")
        raise StorageError(f"{database.path} holds no {which}")
    return event_id, finished[event_id]


def _load_luck_meter(notify: Notify) -> LuckOf:
    # This imports Numba, which is slow to load, and which no other event needs in the runner.
    from oxo_bots.best.luck import LuckMeter

    return LuckMeter(notify).luck_of
