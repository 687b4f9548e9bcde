"""The relay: all of our code that runs inside Dask's own processes.

It carries lines between a runner and a worker process of ours, over Dask's connections. They go by
way of the scheduler, because that is the only address that a client of Dask has to reach:

    runner ── scheduler ── Dask worker ── pipes ── our worker process (dask_worker.py)

The runner sends this file as source, so it imports only Dask and the standard library. No other
code of ours is loaded into Dask, where it would grow stale when the release on disk changes.

One connection goes as follows. dask_client.py is the runner's end.

    runner: the arguments of `_serve`     relay: {"files": the output of release.py}
    runner: lines for our worker process  relay: its lines, and {"stderr": text}
    runner: None, to end its input        relay: {"status": its exit status}

If the relay itself fails, it sends {"error": text}. When the connection closes, the process ends.
"""

import asyncio
import json
import logging
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any

# These describe a machine or a login to it, so the runner's values would be wrong on a worker.
_WORKERS_OWN = (
    *("HOME", "USER", "LOGNAME", "SHELL", "HOSTNAME"),
    *("TMPDIR", "TEMP", "TMP", "PYTHONHOME", "DISPLAY", "OXO_ENTRANT_CACHE"),
)
_WORKERS_OWN_PREFIXES = ("XDG_", "SSH_")
_WORKERS_OWN_IF_SET = ("CUDA_VISIBLE_DEVICES",)  # A batch system hands out devices with this.
_SEARCH_PATHS = ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")

_PLAY, _FINISHED = b'{"type":"Play"', b'{"type":"Finished"'
_MAX_LINE_BYTES = 64 << 20
_MAX_STDERR_BYTES = 8192  # This much is sent at a time.
_EXIT_S = 1.0  # A process whose input has ended has this long to dismiss its bots.
_TIMERS = ("tick", "profile")
_SLOW_TIMER_MS = 500

log = logging.getLogger("distributed.worker.oxo")


def install_on_scheduler(name: str, dask_scheduler: Any) -> None:
    """Have the scheduler relay the connections that ask for the operation `name`."""

    async def handle(comm: Any, worker: str, arguments: dict[str, str]) -> None:
        request = {"op": name, **arguments}
        with _slow_timers(dask_scheduler):
            await _reporting(comm, _forward(comm, dask_scheduler, worker, request))

    dask_scheduler.handlers[name] = handle


def install_on_worker(name: str, dask_worker: Any) -> None:
    """Have a worker serve the connections that ask for the operation `name`."""
    # The runners share this, so that a worker never plays more games than it has threads.
    threads = asyncio.Semaphore(dask_worker.state.nthreads)

    async def handle(comm: Any, **arguments: str) -> None:
        with _slow_timers(dask_worker):
            await _reporting(comm, _serve(comm, threads, **arguments))

    dask_worker.handlers.setdefault(name, handle)


def merged_environment(runners: Mapping[str, str], workers: Mapping[str, str]) -> dict[str, str]:
    """Return the environment for a worker's bots: the runner's, with what must stay its own."""

    def is_own(name: str) -> bool:
        if name in _WORKERS_OWN_IF_SET:
            return name in workers
        return name in _WORKERS_OWN or name.startswith(_WORKERS_OWN_PREFIXES)

    merged = {name: value for name, value in runners.items() if not is_own(name)}
    merged |= {name: value for name, value in workers.items() if is_own(name)}
    for name in _SEARCH_PATHS:
        if workers.get(name):
            first = runners[name].split(os.pathsep) if runners.get(name) else []
            # The worker's relative entries would mean something else in a bot's directory.
            own = workers[name].split(os.pathsep)
            rest = [str(Path(entry).absolute()) for entry in own if entry not in first]
            merged[name] = os.pathsep.join(first + rest)
    return merged


@contextmanager
def _slow_timers(server: Any) -> Iterator[None]:
    """Slow the timers with which Dask samples itself, until the server's last relay has ended.

    They wake a worker 150 times a second, which takes a few percent of a core from the bots.
    """
    timers = [timer for name, timer in server.periodic_callbacks.items() if name in _TIMERS]
    # This is kept on the server, because each runner brings its own copy of this module.
    state = vars(server).setdefault("_oxo_timers", {"relays": 0})
    if not state["relays"]:
        state["intervals_ms"] = [timer.callback_time for timer in timers]
        for timer in timers:
            timer.callback_time = max(timer.callback_time, _SLOW_TIMER_MS)
    state["relays"] += 1
    try:
        yield
    finally:
        state["relays"] -= 1
        if not state["relays"]:
            for timer, interval_ms in zip(timers, state["intervals_ms"], strict=True):
                timer.callback_time = interval_ms


async def _reporting(comm: Any, work: Coroutine[Any, Any, None]) -> None:
    from distributed.comm.core import CommClosedError

    # A closed connection is how a relay usually ends, and the runner reports any that it did not.
    with suppress(CommClosedError):
        try:
            await work
        except CommClosedError:
            raise
        except Exception as error:
            await comm.write({"error": f"{type(error).__name__}: {error}"})
        finally:
            await comm.close()


async def _forward(comm: Any, scheduler: Any, worker: str, request: dict[str, str]) -> None:
    from distributed.comm.core import connect

    async def copy(source: Any, target: Any) -> None:
        while True:
            await target.write(await source.read())
            scheduler.idle_since = None  # It sees no tasks, and `--idle-timeout` would end it.

    open_comm: Callable[..., Any] = connect
    to_worker = await open_comm(worker, **scheduler.connection_args)
    try:
        await to_worker.write({**request, "reply": False})
        await _until_first_ends(copy(comm, to_worker), copy(to_worker, comm))
    finally:
        to_worker.abort()


async def _serve(
    comm: Any, threads: asyncio.Semaphore, release_program: str, module: str, context: str
) -> None:
    """Report the installed release, and run `module` if the runner then sends anything.

    `context` holds the runner's environment and directory, in JSON, which can carry any bytes.
    """
    environment, directory = json.loads(context)
    # The check, our worker process and the house bots all start alike, so they load the same files.
    options = {
        "env": merged_environment(environment, os.environ),
        "cwd": directory if os.access(f"{directory}/.", os.X_OK) else None,
    }
    async with _python("-", **options) as check:
        output, errors = await check.communicate(release_program.encode())
    if check.returncode:
        await comm.write({"stderr": errors[-_MAX_STDERR_BYTES:].decode(errors="replace")})
        await comm.write({"status": check.returncode})
        return
    await comm.write({"files": json.loads(output.splitlines()[-1])})
    first_lines = await comm.read()
    async with _python("-m", module, str(Path.cwd()), **options) as process:
        await _Pipes(comm, process, threads).relay(first_lines)


class _Pipes:
    """Joins a connection to our worker process, and takes one of `threads` for each game."""

    def __init__(self, comm: Any, process: Process, threads: asyncio.Semaphore) -> None:
        assert process.stdin
        assert process.stdout
        assert process.stderr
        self._stdin, self._stdout, self._stderr = process.stdin, process.stdout, process.stderr
        self._comm = comm
        self._process = process
        self._threads = threads
        self._threads_held = 0
        self._waiting_games: asyncio.Queue[bytes] = asyncio.Queue()

    async def relay(self, first_lines: bytes) -> None:
        try:
            await _until_first_ends(self._feed(first_lines), self._start_games(), self._report())
        finally:
            for _ in range(self._threads_held):
                self._threads.release()

    async def _feed(self, lines: bytes | None) -> None:
        while True:
            if lines is None:
                self._stdin.close()
            for line in (lines or b"").splitlines(keepends=True):
                if line.startswith(_PLAY):
                    self._waiting_games.put_nowait(line)
                else:
                    self._write(line)
            lines = await self._comm.read()

    async def _start_games(self) -> None:
        while True:
            line = await self._waiting_games.get()
            await self._threads.acquire()
            self._threads_held += 1
            self._write(line)

    def _write(self, line: bytes) -> None:
        if not self._stdin.is_closing():
            self._stdin.write(line)

    async def _report(self) -> None:
        await asyncio.gather(self._copy_stdout(), self._copy_stderr())
        await self._comm.write({"status": await self._process.wait()})

    async def _copy_stdout(self) -> None:
        # A process that is killed may leave half a line, which is no message.
        while (line := await self._stdout.readline()).endswith(b"\n"):
            await self._comm.write(line)
            if line.startswith(_FINISHED) and self._threads_held:
                self._threads_held -= 1
                self._threads.release()

    async def _copy_stderr(self) -> None:
        while text := (await self._stderr.read(_MAX_STDERR_BYTES)).decode(errors="replace"):
            log.warning("%s", text.rstrip())
            await self._comm.write({"stderr": text})


@asynccontextmanager
async def _python(*arguments: str, **options: Any) -> AsyncIterator[Process]:
    """Run this Python. After the block its input ends, and it is killed unless it exits soon."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", *arguments),
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        limit=_MAX_LINE_BYTES,
        start_new_session=True,  # Ctrl-C is for Dask to handle.
        **options,
    )
    assert process.stdin
    try:
        yield process
    finally:
        process.stdin.close()
        try:
            await asyncio.wait_for(process.wait(), _EXIT_S)
        except TimeoutError:
            with suppress(ProcessLookupError):
                process.kill()


async def _until_first_ends(*coroutines: Coroutine[Any, Any, None]) -> None:
    tasks = [asyncio.create_task(coroutine) for coroutine in coroutines]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
    done.pop().result()
