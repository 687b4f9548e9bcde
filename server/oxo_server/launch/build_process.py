"""Running one command that builds an entrant, within limits, in a copy of its files."""

import os
import subprocess
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, AsyncExitStack, ExitStack, asynccontextmanager
from pathlib import Path

import msgspec
import trio

from oxo_server.launch.caps import POLL_S, CapMonitor, Caps
from oxo_server.launch.cores import reserve_cores
from oxo_server.launch.launching import WORKING_DIRECTORY, private_copy, unconfined_environment
from oxo_server.launch.process_group import (
    describe_exit,
    describe_os_error,
    open_pipe,
    open_process_group,
    wait_for_memory_above,
)
from oxo_server.launch.reaper import Reaper, kill_group, open_reaper
from oxo_server.launch.sandbox import Confinement, open_sandbox
from oxo_server.launch.toolchains import build_toolchain, with_our_python
from oxo_server.referee.seat import Fault
from oxo_server.transport import stalls

MAX_BUILD_S = 120
BUILD_CAPS = Caps(memory_mb=2048, processes=256, disk_mb=512, output_mb=8)
_SOURCE = Path("/source")
_DRAIN_S = 0.2  # Without a sandbox, a process that has left the group may hold the pipe open.


class BuildResult(msgspec.Struct, frozen=True):
    """How a build's command ended, and the directory that it left."""

    directory: Path
    log: str
    fault: Fault | None


@asynccontextmanager
async def run_build(
    command: Sequence[str], source: Path, *, sandboxed: bool
) -> AsyncIterator[BuildResult]:
    """Run the command to its end. Its directory lasts until the end of the block.

    The entrant's code has written that directory, so a reader must not follow its links.
    """
    async with AsyncExitStack() as stack:
        reaper = stack.enter_context(open_reaper())
        writing = stack.enter_context(ExitStack())
        output, writer = open_pipe(stack, writing)
        streams = {"stdin": subprocess.DEVNULL, "stdout": writer, "stderr": writer}
        if sandboxed:
            # A build must not take a core from a game that is on the clock.
            async with reserve_cores(lambda _: None) as cores:
                process, monitor = await stack.enter_async_context(
                    _open_confined(reaper, command, source, cores, streams, output)
                )
                writing.close()
                log, fault = await _supervise(process, monitor, output)
            while monitor.processes():
                await trio.sleep(POLL_S)
            directory = Path(f"/proc/self/fd/{monitor.root}{WORKING_DIRECTORY}")
        else:
            directory = await stack.enter_async_context(private_copy(source))
            environment = unconfined_environment(BUILD_CAPS.memory_mb)
            group = open_process_group(
                reaper, with_our_python(command), cwd=directory, env=environment, **streams
            )
            try:
                process = await stack.enter_async_context(group)
            except OSError as error:
                detail = f"could not be started: {describe_os_error(error)}"
                log, fault = "", Fault("disconnect", detail, "crash")
            else:
                writing.close()
                log, fault = await _supervise(process, None, output)
        if not fault and (directory.is_symlink() or not directory.is_dir()):
            fault = Fault("disconnect", "removed its own folder", "crash")
        yield BuildResult(directory, log, fault)


def _open_confined(
    reaper: Reaper,
    command: Sequence[str],
    source: Path,
    cores: Sequence[int],
    streams: dict[str, int],
    output: int,
) -> AbstractAsyncContextManager[tuple[trio.Process, CapMonitor]]:
    confinement = Confinement(
        toolchain=build_toolchain(),
        directory=WORKING_DIRECTORY,
        read_only={_SOURCE: source},
        caps=BUILD_CAPS,
        cores=set(cores),
    )
    script = (
        f'cp -RP {_SOURCE}/. . && find . -mindepth 1 ! -type l -exec chmod u+w {{}} + && exec "$@"'
    )
    wrapped = ["sh", "-c", script, "sh", *with_our_python(command)]
    return open_sandbox(reaper, wrapped, confinement, streams, output)


async def _supervise(
    process: trio.Process, monitor: CapMonitor | None, output: int
) -> tuple[str, Fault | None]:
    """Collect the build's output until it ends, or is killed for passing a limit."""
    log, faults, drained = bytearray(), list[Fault](), trio.Event()

    def stop(fault: Fault | None) -> None:
        if fault:
            faults.append(fault)
            kill_group(process.pid)

    async def read() -> None:
        async with trio.lowlevel.FdStream(os.dup(output)) as stream:
            while not faults and (data := await stream.receive_some()):
                log.extend(data)
                stop(BUILD_CAPS.check_output(len(log), 0))
        drained.set()

    async def enforce_caps() -> None:
        if monitor is None:
            await wait_for_memory_above(process.pid, BUILD_CAPS.memory_mb)
            stop(BUILD_CAPS.too_much_memory())
        while monitor and not faults:
            await trio.sleep(POLL_S)
            stop(monitor.check())

    async with trio.open_nursery() as nursery:
        nursery.start_soon(read)
        nursery.start_soon(enforce_caps)
        with stalls.move_on_after(MAX_BUILD_S) as wait:
            await process.wait()
        if wait.cancelled_caught:
            stop(Fault("time", f"took more than {MAX_BUILD_S} s"))
        kill_group(process.pid)
        status = await process.wait()
        with stalls.move_on_after(_DRAIN_S):
            await drained.wait()
        nursery.cancel_scope.cancel()
    stop(monitor.check() if monitor and not faults else None)
    if status:
        faults.append(Fault("disconnect", describe_exit(status, sandboxed=bool(monitor)), "crash"))
    return log.decode(errors="replace"), next(iter(faults), None)
