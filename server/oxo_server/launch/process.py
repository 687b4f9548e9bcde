"""Child processes that leave nothing behind: each leads a process group, and a reaper watches."""

import os
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack, asynccontextmanager, suppress

import trio

from oxo_protocol.text import printable
from oxo_server.errors import StartError
from oxo_server.launch.channel import Channel
from oxo_server.launch.memory import wait_for_excess
from oxo_server.launch.program import Program
from oxo_server.launch.reaper import Reaper, kill_group
from oxo_server.transport.link import Link

_LAST_WORDS_S = 0.2  # For output that is still in the pipes when a process ends.


class Child(Channel):
    def __init__(self, process: trio.Process, link: Link, close_stdin: Callable[[], None]) -> None:
        super().__init__(link)
        self._process = process
        self._close_stdin = close_stdin
        self._killed_because: str | None = None
        self._stderr_closed = trio.Event()

    def close_input(self) -> None:
        super().close_input()
        self._close_stdin()

    async def how_it_ended(self) -> str:
        if self.link.overflowed:
            return await super().how_it_ended()
        with trio.move_on_after(_LAST_WORDS_S):
            await self._process.wait()
            await self._stderr_closed.wait()
        status = self._process.returncode
        if status is None:
            return "closed its input or output"
        if status >= 0:
            return f"exited with status {status}"
        return self._killed_because or f"died of signal {-status} ({signal.strsignal(-status)})"

    async def drain_stderr(self, pipe: int) -> None:
        # Left unread, it would block the bot at 64 KiB.
        async with trio.lowlevel.FdStream(os.dup(pipe)) as stream:
            while output := bytes(await stream.receive_some()):
                self.note(output)
                if self.link.tap:
                    self.link.tap("!", output)
        self._stderr_closed.set()

    async def close_on_exit(self) -> None:
        await self._process.wait()
        # Its children may hold the pipes open.
        kill_group(self._process.pid)
        await trio.sleep(_LAST_WORDS_S)
        self.link.close()

    async def cap_memory(self, most_mb: int) -> None:
        await wait_for_excess(self._process.pid, most_mb)
        self._killed_because = f"used more than its {most_mb} MB of memory"
        kill_group(self._process.pid)


@asynccontextmanager
async def open_child(program: Program, reaper: Reaper) -> AsyncIterator[Child]:
    """On leaving, the program and everything that it started are dead."""
    with ExitStack() as ours, ExitStack() as our_input:
        try:
            with ExitStack() as theirs:
                stdin, to_stdin = _pipe(theirs, our_input)
                from_stdout, stdout = _pipe(ours, theirs)
                from_stderr, stderr = _pipe(ours, theirs)
                process = await trio.lowlevel.open_process(
                    program.command,
                    stdin=stdin,
                    stdout=stdout,
                    stderr=stderr,
                    cwd=program.directory,
                    start_new_session=True,
                )
        except OSError as error:
            culprit = f": {printable(str(error.filename))}" if error.filename else ""
            raise StartError(f"cannot start `{program}`: {error.strerror}{culprit}") from None
        our_input.callback(trio.lowlevel.notify_closing, to_stdin)
        try:
            with reaper.guarding(process.pid):
                if program.niceness:
                    with suppress(OSError):
                        os.setpriority(os.PRIO_PGRP, process.pid, program.niceness)
                child = Child(process, Link(from_stdout, to_stdin), our_input.close)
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


def _pipe(reader: ExitStack, writer: ExitStack) -> tuple[int, int]:
    read_end, write_end = os.pipe()
    reader.callback(os.close, read_end)
    writer.callback(os.close, write_end)
    return read_end, write_end
