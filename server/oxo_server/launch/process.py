"""Running a bot as a child process that leaves nothing behind.

Each bot leads a process group, so killing the group also kills whatever the bot started. The
reaper does that if we die first.
"""

import os
import signal
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress
from itertools import count

import trio

from oxo_protocol.text import printable
from oxo_server.errors import StartError
from oxo_server.launch.bot import BotConnection
from oxo_server.launch.codingame_process import TerminalLink, codingame_environment, open_terminal
from oxo_server.launch.program import Program
from oxo_server.launch.reaper import Reaper, kill_group
from oxo_server.referee.seat import Fault
from oxo_server.transport import stalls
from oxo_server.transport.link import FdLink, Link

_DRAIN_S = 0.2  # When a process ends, we wait this long for output that is still in its pipes.
_MEMORY_POLL_S = 0.02
_POLLS_PER_CHILD_SCAN = 10  # Finding a process's children means reading every process's status.


class BotProcess(BotConnection):
    """The connection to a bot that is our child process."""

    def __init__(self, process: trio.Process, link: Link, close_stdin: Callable[[], None]) -> None:
        super().__init__(link)
        self._process = process
        self._close_stdin = close_stdin
        self._killed_for: Fault | None = None
        self._stderr_closed = trio.Event()

    def close_input(self) -> None:
        super().close_input()
        self._close_stdin()

    async def exit_fault(self) -> Fault:
        if self.link.overflowed:
            return await super().exit_fault()
        with stalls.move_on_after(_DRAIN_S):
            await self._process.wait()
            await self._stderr_closed.wait()
        status = self._process.returncode
        if status is None:
            return Fault("disconnect", "closed its input or output", "crash")
        if status >= 0:
            return Fault("disconnect", f"exited with status {status}", "crash")
        died = f"died of signal {-status} ({signal.strsignal(-status)})"
        return self._killed_for or Fault("disconnect", died, "crash")

    async def drain_stderr(self, pipe: int) -> None:
        # Left unread, stderr would block the bot once the pipe held 64 KiB.
        async with trio.lowlevel.FdStream(os.dup(pipe)) as stream:
            while output := bytes(await stream.receive_some()):
                self.add_output(output)
                if self.link.tap:
                    self.link.tap("!", output)
        self._stderr_closed.set()

    async def close_on_exit(self) -> None:
        await self._process.wait()
        # The bot's children may hold its pipes open, and then we would never see them close.
        kill_group(self._process.pid)
        await trio.sleep(_DRAIN_S)
        self.link.close()

    async def cap_memory(self, max_mb: int) -> None:
        import psutil

        try:
            await _wait_for_memory_above(self._process.pid, max_mb)
        except psutil.AccessDenied as error:
            print(f"a bot's memory cannot be read, so it has no limit: {error}", file=sys.stderr)
            return
        self._killed_for = Fault(
            "disconnect", f"used more than its {max_mb} MB of memory", "memory"
        )
        kill_group(self._process.pid)


@asynccontextmanager
async def open_bot_process(reaper: Reaper, program: Program) -> AsyncIterator[BotProcess]:
    """Start a program. After the block, it and everything that it started are dead."""
    open_stdout, link_kind, environment = os.pipe, FdLink, None
    if program.kind == "codingame":
        open_stdout, link_kind = open_terminal, TerminalLink
        environment = codingame_environment(os.environ)
    # No shell has seen these words, and a home directory is that of the machine that runs them.
    command = [os.path.expanduser(word) for word in program.command]  # noqa: PTH111
    with ExitStack() as ours, ExitStack() as our_input:
        try:
            with ExitStack() as theirs:
                stdin, to_stdin = _pipe(theirs, our_input)
                from_stdout, stdout = _pipe(ours, theirs, open_stdout)
                from_stderr, stderr = _pipe(ours, theirs)
                process = await trio.lowlevel.open_process(
                    command,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=program.directory,
                    env=environment,
                    start_new_session=True,
                )
        except OSError as error:
            culprit = f": {printable(str(error.filename))}" if error.filename else ""
            raise StartError(f"cannot start `{program}`: {error.strerror}{culprit}") from None
        our_input.callback(trio.lowlevel.notify_closing, to_stdin)
        try:
            with reaper.guarding(process.pid):
                if program.niceness:
                    # This fails if the bot has exited already, or if we are nicer than this.
                    with suppress(OSError):
                        os.setpriority(os.PRIO_PGRP, process.pid, program.niceness)
                child = BotProcess(process, link_kind(from_stdout, to_stdin), our_input.close)
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(child.drain_stderr, from_stderr)
                    nursery.start_soon(child.close_on_exit)
                    if program.memory_mb:
                        nursery.start_soon(child.cap_memory, program.memory_mb)
                    yield child
                    nursery.cancel_scope.cancel()
        finally:
            with trio.CancelScope(shield=True):
                await process.wait()


async def _wait_for_memory_above(pid: int, max_mb: int) -> None:
    """Return when a process and its descendants together hold more than `max_mb`.

    A resource limit would count address space, of which Java, Node and Numba reserve far more than
    they use, and the bot would die with no word of why. So we poll what is really resident.
    """
    import psutil

    # A process can exit at any moment, and then it holds no memory.
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        children: list[psutil.Process] = []
        for poll in count():
            if poll % _POLLS_PER_CHILD_SCAN == 0:
                children = await trio.to_thread.run_sync(parent.children, True)
            used = parent.memory_info().rss
            for child in children:
                # A child that we may not read is left out, so that the limit still holds.
                with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
                    used += child.memory_info().rss
            if used > max_mb << 20:
                return
            await trio.sleep(_MEMORY_POLL_S)
    await trio.sleep_forever()


def _pipe(
    reader: ExitStack, writer: ExitStack, open_ends: Callable[[], tuple[int, int]] = os.pipe
) -> tuple[int, int]:
    """Make a pipe, each of whose ends is closed by its own stack."""
    read_end, write_end = open_ends()
    reader.callback(os.close, read_end)
    writer.callback(os.close, write_end)
    return read_end, write_end
