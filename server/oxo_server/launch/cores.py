"""Giving each bot of a sandboxed game a core of its own.

A game reserves two physical cores, and each bot is pinned to one. So threads gain a bot nothing,
and one that escapes its pause still cannot run on its opponent's core. The reservation holds across
the machine, for workers and for other events alike. It is the name of an abstract socket, which the
system frees when a process dies, and which a sandbox cannot reach.
"""

import errno
import os
import socket
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import (
    AbstractAsyncContextManager,
    ExitStack,
    asynccontextmanager,
    nullcontext,
    suppress,
)
from functools import cache
from pathlib import Path

import trio

_RETRY_S = 0.01
_PATIENCE_S = 10

CorePair = tuple[int, int]

_next_in_line = trio.lowlevel.RunVar[trio.StrictFIFOLock]("cores")


def core_pairs() -> list[CorePair]:
    """Return the cores that we may use, in pairs. A machine's only core is paired with itself."""
    # Two hardware threads of one core slow each other, so we use only one of them.
    by_core = {_physical_core(cpu): cpu for cpu in sorted(os.sched_getaffinity(0), reverse=True)}
    cores = sorted(by_core.values())
    return list(zip(cores[::2], cores[1::2], strict=False)) or [(cores[0], cores[0])]


@asynccontextmanager
async def reserve_cores(notify: Callable[[str], None]) -> AsyncIterator[CorePair]:
    """Wait for a pair that no other game or build has, and hold it during the block."""
    pairs, started = core_pairs(), trio.current_time()
    _next_in_line.set(line := _next_in_line.get(trio.StrictFIFOLock()))

    async def wait() -> None:
        nonlocal started
        await trio.sleep(_RETRY_S)
        if trio.current_time() - started > _PATIENCE_S:
            started = float("inf")
            notify("waiting for two free cores, which other sandboxed games on this machine hold")

    with ExitStack() as held:
        async with line:
            with ExitStack() as first_in_line:
                # Without this, a busy event would take its cores back before a waiting one looked.
                while not _claim(first_in_line, f"next-{zlib.crc32(repr(pairs).encode())}"):
                    await wait()
                while not (pair := next((p for p in pairs if _claim(held, *_names(p))), None)):
                    await wait()
        yield pair


def cores_if(
    sandboxed: bool, notify: Callable[[str], None]
) -> AbstractAsyncContextManager[CorePair | None]:
    """Reserve a pair for a sandboxed event. Any other leaves its bots to the system's scheduler."""
    return reserve_cores(notify) if sandboxed else nullcontext()


def pin(pid: int, core: int) -> None:
    """Move all the threads of a process to one core."""
    # A process or a thread may end at any moment, and then it needs no core.
    with suppress(FileNotFoundError, ProcessLookupError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(int(thread.name), {core})


@cache
def _physical_core(cpu: int) -> str:
    siblings = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list")
    return siblings.read_text().strip() if siblings.exists() else str(cpu)


def _names(pair: CorePair) -> set[str]:
    return {f"core-{_physical_core(cpu)}" for cpu in pair}


def _claim(stack: ExitStack, *names: str) -> bool:
    """Hold all of these names until the stack closes, or take none and return False."""
    with ExitStack() as claimed:
        for name in names:
            try:
                claimed.enter_context(socket.socket(socket.AF_UNIX)).bind(f"\0oxo-arena/{name}")
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
                return False
        stack.push(claimed.pop_all())
    return True
