"""Our worker process on a Dask worker, which plays one runner's jobs until its input closes.

Each message is a line of JSON, which dask_relay.py carries. cluster.py is the runner's side.

    runner: Setup   worker: Ready
    runner: Files   worker: Pong        (before the first game of each of a contest's entrants)
    runner: Play    worker: Finished    runner: Stored, after which the bots hear the result
    runner: Ping    worker: Pong

A runner that is killed closes the input. One whose machine dies just falls silent, so the process
also ends, and its bots with it, when it has heard nothing for `LEASE_S`.
"""

import os
import sys
import traceback
from collections import defaultdict
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import trio
from msgspec.structs import replace

from oxo_engine import GameRecord, InputError
from oxo_protocol.text import printable
from oxo_server.errors import JobError, first_cause
from oxo_server.executors.base import PoolConfig, describe_error
from oxo_server.executors.local import LocalExecutor
from oxo_server.executors.worker import Failed, Finished, Notice, Ping, Play, Pong, Stored
from oxo_server.launch.bot import Notify
from oxo_server.launch.cores import can_pin, logical_cores
from oxo_server.launch.helper import MessagePipe
from oxo_server.launch.program import Program
from oxo_server.launch.sandbox import require_sandbox
from oxo_server.launch.stderr_log import prepare_directory
from oxo_server.model.event import Entrant
from oxo_server.model.job import Job
from oxo_server.referee.seat import is_fault
from oxo_server.submissions.building import Built, build
from oxo_server.submissions.sources import unpack

LEASE_S = 5
_TICK_S = 0.5


class Setup(msgspec.Struct, frozen=True, tag=True):
    """The runner's first message."""

    pool_config: PoolConfig
    directory: str
    """The runner's working directory, in which the house bots run."""
    relative_files: list[tuple[Program, str]]
    """Each program that names a file by a relative path, and one such path."""
    sandbox: bool = False


class Files(msgspec.Struct, frozen=True, tag=True):
    """The next part of a submission's packed files."""

    version: str
    part: bytes


class Ready(msgspec.Struct, frozen=True, tag=True):
    """The worker can play."""


RunnerMessage = Setup | Files | Play | Stored | Ping
WorkerMessage = Ready | Finished | Notice | Failed | Pong
decode_runner_message = msgspec.json.Decoder(RunnerMessage).decode
decode_worker_message = msgspec.json.Decoder(WorkerMessage).decode


class _Submissions:
    """Builds each of a contest's entrants on this machine, from the files that the runner sends."""

    def __init__(self, notify: Notify) -> None:
        self._notify = notify
        self._parts = defaultdict[str, bytearray](bytearray)
        self._built: dict[str, Built] = {}
        self._building = trio.Lock()

    def receive(self, files: Files) -> None:
        self._parts[files.version] += files.part

    async def place(self, job: Job) -> Job:
        """Return the job with this machine's builds in it."""
        entrants = list(job.entrants)
        for seat, version in job.submissions().items():
            async with self._building:
                if version not in self._built:
                    self._built[version] = await self._build(entrants[seat], version)
            built = self._built[version]
            program = replace(
                entrants[seat].program, words=built.words, directory=str(built.directory)
            )
            entrants[seat] = replace(entrants[seat], program=program)
        return replace(job, entrants=(entrants[0], entrants[1]))

    async def _build(self, entrant: Entrant, version: str) -> Built:
        source = await trio.to_thread.run_sync(unpack, version, bytes(self._parts[version]))
        announce = partial(self._notify, f"Building {entrant.name} [{version}]")
        built = await build(source, sandboxed=entrant.program.sandbox, on_start=announce)
        if built.failure:
            # It built on the runner, so this machine is at fault, and the entrant forfeits nothing.
            raise JobError(f"{entrant.name} builds on the runner, but here it {built.failure}")
        del self._parts[version]
        return built


class _Directories:
    """Gives an empty directory to a bot whose own is not on this machine.

    In any other directory, a relative path might find a different file of the same name.
    """

    def __init__(self, setup: Setup, empty: str, notify: Notify) -> None:
        self._runners = setup.directory
        self._relative_files = dict(setup.relative_files)
        self._empty = empty
        self._notify = notify
        self._placed: dict[Entrant, Entrant] = {}

    def place(self, job: Job) -> tuple[Job, str]:
        """Return the job as it can be played here, and a remark for any fault in its game."""
        for entrant in job.entrants:
            if entrant not in self._placed:
                self._placed[entrant] = self._place(entrant)
        first, second = (self._placed[entrant] for entrant in job.entrants)
        moved = [e for e in job.entrants if e.program.directory and self._placed[e] != e]
        return replace(job, entrants=(first, second)), "; ".join(map(self._remark, moved))

    def _place(self, entrant: Entrant) -> Entrant:
        program = entrant.program
        directory = program.directory or self._runners
        if program.submission or entrant.failure or os.access(f"{directory}/.", os.X_OK):
            return entrant
        if file := self._relative_files.get(program):
            raise JobError(f"{entrant.name} needs {file}, but there is no directory {directory}")
        if program.directory:
            self._notify(self._remark(entrant))
        return replace(entrant, program=replace(program, directory=self._empty))

    def _remark(self, entrant: Entrant) -> str:
        missing = printable(str(entrant.program.directory), 300)
        return f"{entrant.name} runs in an empty directory, as its worker has no {missing}"


class _Games:
    """The games in play, each of which waits for the runner to store it."""

    def __init__(
        self,
        executor: LocalExecutor,
        directories: _Directories,
        submissions: _Submissions,
        pipe: MessagePipe[RunnerMessage],
    ) -> None:
        self._submissions = submissions
        self._executor = executor
        self._directories = directories
        self._pipe = pipe
        self._waiting: dict[int, tuple[trio.Event, trio.Event]] = {}

    async def play(self, job: Job) -> None:
        stored, announced, remark = trio.Event(), trio.Event(), ""

        async def store(record: GameRecord) -> None:
            if remark and is_fault(record.reason, record.cause):
                record = replace(record, detail=f"{record.detail} ({remark})")
            self._waiting[job.number] = stored, announced
            self._pipe.send(Finished(job.number, record))
            await stored.wait()

        try:
            placed, remark = self._directories.place(await self._submissions.place(job))
            await self._executor.play(placed, store)
        except* (JobError, InputError) as errors:
            self._pipe.send(Failed(f"{first_cause(errors)}\n{remark}".rstrip()))
        announced.set()

    async def announce(self, number: int) -> None:
        """Tell the bots a result, and return once they are free for the next game."""
        stored, announced = self._waiting.pop(number)
        stored.set()
        await announced.wait()


async def serve(pipe: MessagePipe[RunnerMessage], own_directory: Path) -> None:
    """Play until the runner has gone. `own_directory` is the one in which Dask was started."""
    silent_s = 0.0

    def notify(text: str) -> None:
        pipe.send(Notice(text))

    async def end_with_lease(scope: trio.CancelScope) -> None:
        nonlocal silent_s
        # We count our own sleeps, so that a pause of this process is not the runner's silence.
        while silent_s < LEASE_S:
            await trio.sleep(_TICK_S)
            silent_s += _TICK_S
        scope.cancel()

    setup = await anext(pipe, None)
    if not isinstance(setup, Setup):
        return
    if setup.sandbox:
        await require_sandbox()
    config = replace(
        setup.pool_config,
        log_path=_log_path(setup, own_directory, notify),
        stderr_dir=_stderr_dir(setup, own_directory, notify),
    )
    if config.pin:
        _check_pinning(config.concurrency, notify)
    async with AsyncExitStack() as stack:
        empty = stack.enter_context(TemporaryDirectory(prefix="oxo-", ignore_cleanup_errors=True))
        pool = await stack.enter_async_context(config.open_pool())
        nursery = await stack.enter_async_context(trio.open_nursery())
        executor = LocalExecutor(pool, config.concurrency, notify, pin=config.pin)
        submissions = _Submissions(notify)
        games = _Games(executor, _Directories(setup, empty, notify), submissions, pipe)
        nursery.start_soon(pipe.deliver)
        nursery.start_soon(end_with_lease, nursery.cancel_scope)
        pipe.send(Ready())
        async for message in pipe:
            silent_s = 0
            match message:
                case Files():
                    submissions.receive(message)
                    # On a slow network, the runner's pings wait behind these parts.
                    pipe.send(Pong())
                case Play(job):
                    nursery.start_soon(games.play, job)
                case Stored(number):
                    await games.announce(number)
                case Ping():
                    pipe.send(Pong())
        nursery.cancel_scope.cancel()


def _log_path(setup: Setup, own_directory: Path, notify: Notify) -> str | None:
    path = setup.pool_config.log_path
    if path is None or os.access(path, os.W_OK) or os.access(Path(path).parent, os.W_OK):
        return path
    instead = str(own_directory / Path(path).name)
    notify(f"its part of the wire log is in {instead}, as it cannot write to {path}")
    return instead


def _stderr_dir(setup: Setup, own_directory: Path, notify: Notify) -> str | None:
    path = setup.pool_config.stderr_dir
    if path is None or (cause := prepare_directory(Path(path))) is None:
        return path
    instead = str(own_directory / Path(path).name)
    notify(f"its bots' stderr is in {instead}, as it cannot write to {path}: {cause}")
    return instead


def _check_pinning(threads: int, notify: Notify) -> None:
    if not can_pin():
        raise JobError("its system cannot keep a process to a core, which --pin needs")
    if threads > (cores := len(logical_cores())):
        notify(f"--pin gives each game a core, so only {cores} of its {threads} threads play")


def main() -> None:
    async def serve_parent() -> None:
        await serve(MessagePipe[RunnerMessage].to_parent(decode_runner_message), Path(sys.argv[1]))

    # The runner takes the last line of standard error as the cause of a failure.
    try:
        trio.run(serve_parent)
    except Exception as error:
        if isinstance(cause := first_cause(error), JobError):
            sys.exit(" ".join(str(cause).splitlines()))
        traceback.print_exc()
        if isinstance(cause, trio.TrioInternalError) and cause.__cause__:
            cause = first_cause(cause.__cause__)
        sys.exit(f"our process there crashed: {describe_error(cause)}")


if __name__ == "__main__":
    main()
