"""A bot as a child process: its pipes, its caps, and how it ended."""

import errno
import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from time import monotonic

import trio

from oxo_server.errors import StartError
from oxo_server.launch.bot import BotConnection
from oxo_server.launch.caps import POLL_S, CapMonitor, Caps
from oxo_server.launch.codingame_process import TerminalLink, open_terminal
from oxo_server.launch.cores import pin
from oxo_server.launch.launching import launch
from oxo_server.launch.process_group import (
    describe_exit,
    describe_os_error,
    open_pipe,
    wait_for_memory_above,
)
from oxo_server.launch.program import Program
from oxo_server.launch.reaper import Reaper, kill_group
from oxo_server.referee.seat import Fault
from oxo_server.transport import stalls
from oxo_server.transport.link import FdLink

_DRAIN_S = 0.2  # When a process ends, we wait this long for output that is still in its pipes.
# A sandboxed bot must be gone in less time than the next game on its core takes to start.
_SANDBOX_QUIT_S = 0.01
# Passing a cap takes longer than this, so a quicker answer is heard without a measurement.
_RECHECK_S = 0.005
_PIPE_BYTES = 64 << 10
_HOST_ERRORS = (errno.EAGAIN, errno.EMFILE, errno.ENFILE, errno.ENOMEM)


class BotProcess(BotConnection):
    """The connection to a bot that is our child process."""

    is_sandboxed = False

    def __init__(
        self, process: trio.Process, link: FdLink, close_stdin: Callable[[], None], stderr: int
    ) -> None:
        super().__init__(link)
        os.set_blocking(stderr, False)
        self._stderr = stderr
        self._process = process
        self._close_stdin = close_stdin
        self._killed_for: Fault | None = None
        self._stderr_closed = trio.Event()

    def close_input(self) -> None:
        super().close_input()
        self._close_stdin()

    def move_to_core(self, core: int) -> None:
        if self._process.returncode is None:  # After that, its id may be another process's.
            pin(self._process.pid, core)

    async def exit_fault(self) -> Fault:
        if self.link.overflowed:
            return await super().exit_fault()
        with stalls.move_on_after(_DRAIN_S):
            await self._process.wait()
            await self._stderr_closed.wait()
        if self._killed_for:
            return self._killed_for
        if (status := self._process.returncode) is None:
            return Fault("disconnect", "closed its input or output", "crash")
        return Fault("disconnect", describe_exit(status, sandboxed=self.is_sandboxed), "crash")

    def read_stderr(self) -> None:
        if self._stderr_closed.is_set():
            return
        try:
            output = os.read(self._stderr, _PIPE_BYTES)
        except BlockingIOError:
            return  # It has written nothing new.
        if output:
            self._on_stderr(output)
        else:
            self._stderr_closed.set()

    async def drain_stderr(self) -> None:
        # Left unread, stderr would block the bot once the pipe was full.
        try:
            while not self._stderr_closed.is_set():
                await trio.lowlevel.wait_readable(self._stderr)
                self.read_stderr()
        finally:
            trio.lowlevel.notify_closing(self._stderr)
            self.read_stderr()
            self._stderr_closed.set()
            if self.stderr_capture:
                self.stderr_capture.flush()

    async def close_on_exit(self) -> None:
        await self._process.wait()
        # The bot's children may hold its pipes open, and then we would never see them close.
        kill_group(self._process.pid)
        await trio.sleep(_DRAIN_S)
        self.link.close()

    async def enforce_caps(self, memory_mb: int | None) -> None:
        if memory_mb:
            await wait_for_memory_above(self._process.pid, memory_mb)
            self._kill_for(Caps(memory_mb).too_much_memory())

    def _on_stderr(self, output: bytes) -> None:
        self.add_output(output)
        if self.stderr_capture:
            self.stderr_capture.add(output)
        if self.link.tap:
            self.link.tap("!", output)

    def _kill_for(self, fault: Fault) -> None:
        self._killed_for = self._killed_for or fault
        kill_group(self._process.pid)


class SandboxedBotProcess(BotProcess):
    """A bot in the sandbox. One that has passed a cap is killed, and its next move is not heard."""

    is_sandboxed = True
    quit_s = _SANDBOX_QUIT_S

    def __init__(
        self,
        process: trio.Process,
        link: FdLink,
        close_stdin: Callable[[], None],
        stderr: int,
        monitor: CapMonitor,
    ) -> None:
        super().__init__(process, link, close_stdin, stderr)
        self._monitor = monitor
        self._heard_at = monotonic()
        self._is_paused = self._is_stopped = False
        self._output_bytes = self._output_lines = 0
        link.admit = self._admit_stdout

    def move_to_core(self, core: int) -> None:
        """Do nothing, since it was started on its core."""

    def pause(self, *, at_once: bool = False) -> None:
        self._is_paused = True
        if at_once and not self._is_stopped:
            self._set_stopped(True)

    def resume(self) -> None:
        self._is_paused = False
        if self._is_stopped:
            self._set_stopped(False)

    async def exit_fault(self) -> Fault:
        fault = await super().exit_fault()
        # A bot that fills its scratch space usually dies of the error, before we have measured it.
        return self._killed_for or self._monitor.check() or fault

    async def enforce_caps(self, memory_mb: int | None) -> None:
        while not self._killed_for:
            await trio.sleep(POLL_S)
            self._measure()
            if self._is_paused:
                self._set_stopped(True)

    def _set_stopped(self, stopped: bool) -> None:
        self._is_stopped = stopped
        if self._process.returncode is None:
            kill_group(self._process.pid, signal.SIGSTOP if stopped else signal.SIGCONT)

    def _measure(self) -> None:
        if fault := self._monitor.check():
            self._kill_for(fault)

    def _admit_stdout(self, output: bytes) -> bool:
        self._output_lines += output.count(b"\n")
        self._count_output(len(output))
        before, self._heard_at = self._heard_at, monotonic()
        if self._heard_at - before > _RECHECK_S:
            self._measure()
        return self._killed_for is None

    def _on_stderr(self, output: bytes) -> None:
        super()._on_stderr(output)
        self._count_output(len(output))

    def _count_output(self, size: int) -> None:
        self._output_bytes += size
        if fault := self._monitor.caps.check_output(self._output_bytes, self._output_lines):
            self._kill_for(fault)


@asynccontextmanager
async def open_bot_process(
    reaper: Reaper, program: Program, core: int | None = None
) -> AsyncIterator[BotProcess]:
    """Start a program. After the block, it and everything that it started are dead."""
    open_stdout, link_kind = os.pipe, FdLink
    if program.kind == "codingame":
        open_stdout, link_kind = open_terminal, TerminalLink
    async with AsyncExitStack() as ours:
        our_input = ours.enter_context(ExitStack())
        try:
            with ExitStack() as theirs:
                stdin, to_stdin = open_pipe(theirs, our_input)
                from_stdout, stdout = open_pipe(ours, theirs, open_stdout)
                from_stderr, stderr = open_pipe(ours, theirs)
                streams = {"stdin": stdin, "stdout": stdout, "stderr": stderr}
                process, monitor = await ours.enter_async_context(
                    launch(reaper, program, core, streams, from_stderr)
                )
        except OSError as error:
            detail = None if error.errno in _HOST_ERRORS else f"cannot be run: {error.strerror}"
            cause = describe_os_error(error)
            raise StartError(f"cannot start `{program}`: {cause}", detail) from None
        our_input.callback(trio.lowlevel.notify_closing, to_stdin)
        if program.niceness:
            # This fails if the bot has exited already, or if we are nicer than this.
            with suppress(OSError):
                os.setpriority(os.PRIO_PGRP, process.pid, program.niceness)
        connection = (process, link_kind(from_stdout, to_stdin), our_input.close, from_stderr)
        child = SandboxedBotProcess(*connection, monitor) if monitor else BotProcess(*connection)
        if core is not None:
            child.move_to_core(core)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(child.drain_stderr)
            nursery.start_soon(child.close_on_exit)
            nursery.start_soon(child.enforce_caps, program.memory_mb)
            yield child
            nursery.cancel_scope.cancel()
