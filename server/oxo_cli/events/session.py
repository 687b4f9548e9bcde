"""Running an event from the command line, and reporting it however it ends."""

import shlex
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, closing
from functools import partial

import trio

from oxo_cli import output
from oxo_cli.events import report
from oxo_cli.events.display import Display
from oxo_cli.events.executor import open_executor, pool_config_for
from oxo_cli.events.flags import RunFlags
from oxo_cli.events.setup import Draft
from oxo_cli.signals import until_signal
from oxo_server.errors import JobError, StorageError, first_cause
from oxo_server.events import snapshots
from oxo_server.events.runner import Runner
from oxo_server.events.standings import summary
from oxo_server.executors.base import PoolConfig
from oxo_server.launch.pool import BotPool
from oxo_server.model.event import Event
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.claim import claim_event
from oxo_server.storage.database import DEFAULT_PATH, EVENT, Database

_Begin = Callable[[BotPool], Awaitable[Runner]]


class Session:
    """One run of an event, from its start or from where it was left."""

    def __init__(self, flags: RunFlags) -> None:
        self._flags = flags
        self._path = flags.db or DEFAULT_PATH
        self._display = Display(for_script=bool(flags.json or flags.csv))
        self._runner: Runner | None = None
        self._held = ExitStack()

    def start(self, draft: Draft) -> None:
        pool_config = pool_config_for(self._flags, draft.programs, draft.event.timeout_s)

        async def begin(pool: BotPool) -> Runner:
            event = await draft.complete(pool, self._display.notify)
            database = self._held.enter_context(closing(Database(self._path, create=True)))
            return self._claim(database, event, database.add_event(EVENT, event.to_json()))

        with self._held:
            self._run(pool_config, begin)

    def resume(self, event_id: int | None) -> None:
        with self._held:
            database = self._held.enter_context(closing(Database(self._path)))
            finished = dict(database.events())
            if event_id is None and finished:
                event_id = min(finished, key=lambda event: (finished[event], -event))
            if event_id not in finished or event_id is None:
                which = "match or tournament" + ("" if event_id is None else f" {event_id}")
                raise StorageError(f"{self._path} holds no {which}")
            event = Event.from_json(database.settings_of(event_id))
            runner = self._claim(database, event, event_id)
            if finished[event_id]:
                self._display.announce(*report.heading(runner))
                trio.run(runner.recount)
                trio.run(snapshots.post, runner)
                self._report(runner)
                return

            async def begin(_: BotPool) -> Runner:
                return runner

            programs = [entrant.program for entrant in event.entrants]
            self._run(pool_config_for(self._flags, programs, event.timeout_s), begin)

    def _claim(self, database: Database, event: Event, event_id: int) -> Runner:
        self._held.enter_context(claim_event(self._path, event_id))
        return Runner(event, event_id, AsyncDatabase(database))

    def _run(self, pool_config: PoolConfig, begin: _Begin) -> None:
        cause = "interrupted"
        try:
            trio.run(self._play, pool_config, begin)
        except* JobError as errors:
            cause = str(first_cause(errors))
        if (runner := self._runner) is None:
            raise JobError(cause)
        self._report(runner)
        if not runner.finished:
            words = ["oxo", "resume", "--db", str(self._path), "--event", str(runner.event_id)]
            for flag in ("listen", "dask"):
                words += [f"--{flag}", value] if (value := getattr(self._flags, flag)) else []
            raise JobError(f"{cause}\nTo go on: {shlex.join(words)}")

    async def _play(self, pool_config: PoolConfig, begin: _Begin) -> None:
        display = self._display
        async with until_signal(), pool_config.open_pool() as pool:
            self._runner = runner = await begin(pool)
            display.announce(*report.heading(runner))
            async with (
                snapshots.posting(runner),
                open_executor(runner.event, self._flags, pool_config, pool, display) as executor,
                display.following(runner),
            ):
                await runner.run(executor, partial(display.on_game, runner))

    def _report(self, runner: Runner) -> None:
        if self._flags.json:
            output.print_json(summary(runner))
        elif self._flags.csv:
            report.print_csv(runner)
        else:
            print("", *report.results(runner), sep="\n", flush=True)
