"""Running a program so that it leaves nothing behind, and capping its memory without a sandbox.

The program leads a process group, so killing the group also kills whatever it started. The reaper
does that if we die first.
"""

import os
import signal
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from itertools import count
from typing import Any

import trio

from oxo_protocol.text import printable
from oxo_server.launch.caps import POLL_S
from oxo_server.launch.reaper import Reaper

_POLLS_PER_CHILD_SCAN = 10  # Finding a process's children means reading every process's status.
_KILLED_IN_SANDBOX = 128  # Bubblewrap reports a signal as a shell does, by adding this to it.


@asynccontextmanager
async def open_process_group(
    reaper: Reaper, command: Sequence[str], **options: Any
) -> AsyncIterator[trio.Process]:
    """Start a program, or raise an OSError. After the block, its whole group is dead."""
    process = await trio.lowlevel.open_process(command, start_new_session=True, **options)
    try:
        with reaper.guarding(process.pid):
            yield process
    finally:
        with trio.CancelScope(shield=True):
            await process.wait()


def open_pipe(
    reader: ExitStack | AsyncExitStack,
    writer: ExitStack | AsyncExitStack,
    open_ends: Callable[[], tuple[int, int]] = os.pipe,
) -> tuple[int, int]:
    """Make a pipe, each of whose ends is closed by its own stack."""
    read_end, write_end = open_ends()
    reader.callback(os.close, read_end)
    writer.callback(os.close, write_end)
    return read_end, write_end


def describe_os_error(error: OSError) -> str:
    culprit = f": {printable(str(error.filename))}" if error.filename else ""
    return f"{error.strerror or error}{culprit}"


def describe_exit(status: int, *, sandboxed: bool) -> str:
    if sandboxed and 0 < status - _KILLED_IN_SANDBOX < signal.NSIG:
        status = _KILLED_IN_SANDBOX - status
    if status >= 0:
        return f"exited with status {status}"
    return f"died of signal {-status} ({signal.strsignal(-status)})"


async def wait_for_memory_above(pid: int, max_mb: int) -> None:
    """Return when a process and its descendants together hold more than `max_mb`.

    A resource limit would count address space, of which Java, Node and Numba reserve far more than
    they use, and the bot would die with no word of why. So we poll what is really resident.
    """
    import psutil

    try:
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
                await trio.sleep(POLL_S)
    except psutil.AccessDenied as error:
        print(f"a bot's memory cannot be read, so it has no limit: {error}", file=sys.stderr)
    await trio.sleep_forever()
