"""Reserving cores for games, and keeping bots on them.

A sandboxed game reserves two physical cores, and each bot is pinned to one. So threads gain a bot
nothing, and one that escapes its pause still cannot run on its opponent's core. With `--pin`, any
other game reserves one core for both of its bots, since only one of them is to move.

A reservation holds across the machine, for workers and for other events alike. It is the name of an
abstract socket, which the system frees when a process dies, and which a sandbox cannot reach.
"""

import errno
import os
import socket
import sys
import zlib
from collections.abc import AsyncIterator, Callable, Collection, Mapping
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
_TOPOLOGY = Path("/sys/devices/system/cpu")

CorePair = tuple[int, int]

_next_in_line = trio.lowlevel.RunVar[trio.StrictFIFOLock]("cores")


def can_pin() -> bool:
    return hasattr(os, "sched_setaffinity")


def physical_cores() -> list[int]:
    """Return one hardware thread of each physical core that we may use."""
    by_core = {_siblings(cpu): cpu for cpu in sorted(os.sched_getaffinity(0), reverse=True)}
    return sorted(by_core.values())


def logical_cores() -> list[int]:
    """Return the hardware threads that we may use. Those of distinct physical cores come first."""
    first = physical_cores()
    return first + sorted(os.sched_getaffinity(0) - set(first))


def core_pairs() -> list[CorePair]:
    """Return the cores that we may use, in pairs. A machine's only core is paired with itself."""
    # Two hardware threads of one core slow each other, so we use only one of them.
    cores = physical_cores()
    return list(zip(cores[::2], cores[1::2], strict=False)) or [(cores[0], cores[0])]


def reserve_cores(notify: Callable[[str], None]) -> AbstractAsyncContextManager[CorePair]:
    """Wait for a pair that no other game or build has, and hold it during the block."""
    choices = {pair: _siblings(pair[0]) | _siblings(pair[1]) for pair in core_pairs()}
    return _reserve(choices, "two free cores", notify)


def cores_if(
    sandboxed: bool, notify: Callable[[str], None], *, pinned: bool = False
) -> AbstractAsyncContextManager[CorePair | None]:
    """Reserve each seat's core, or else leave the bots to the system's scheduler."""
    if sandboxed:
        return reserve_cores(notify)
    if pinned:
        return _reserve({(cpu, cpu): {cpu} for cpu in logical_cores()}, "a free core", notify)
    return nullcontext()


@asynccontextmanager
async def _reserve(
    choices: Mapping[CorePair, Collection[int]], wanted: str, notify: Callable[[str], None]
) -> AsyncIterator[CorePair]:
    """Hold the first free choice. Each comes with the hardware threads that it takes up."""
    started, usable = trio.current_time(), sorted(os.sched_getaffinity(0))
    names = {pair: [f"cpu-{cpu}" for cpu in cpus] for pair, cpus in choices.items()}
    _next_in_line.set(line := _next_in_line.get(trio.StrictFIFOLock()))

    async def wait() -> None:
        nonlocal started
        await trio.sleep(_RETRY_S)
        if trio.current_time() - started > _PATIENCE_S:
            started = float("inf")
            notify(f"waiting for {wanted}, as other games on this machine have reserved the cores")

    with ExitStack() as held:
        async with line:
            with ExitStack() as first_in_line:
                # Without this, a busy event would take its cores back before a waiting one looked.
                while not _claim(first_in_line, f"next-{zlib.crc32(repr(usable).encode())}"):
                    await wait()
                while not (pair := next((p for p in names if _claim(held, *names[p])), None)):
                    await wait()
        yield pair


def pin(leader: int, core: int) -> None:
    """Move a process that leads a session to one core, with all its threads and descendants."""
    # The session finds a process whose parent has ended, and the parent one that left the session.
    pids = (int(name) for name in os.listdir("/proc") if name.isdigit())  # noqa: PTH208 - for speed
    waiting, moved = {leader, *(pid for pid in pids if _session_of(pid) == leader)}, set()
    while waiting:
        moved.add(pid := waiting.pop())
        waiting |= _pin_threads(pid, core) - moved


def _pin_threads(pid: int, core: int) -> set[int]:
    """Move the threads of one process, and return its children."""
    children: set[int] = set()
    # A process or a thread may end at any moment, and then it needs no core.
    with suppress(FileNotFoundError, ProcessLookupError):
        for thread in Path(f"/proc/{pid}/task").iterdir():
            try:
                with suppress(FileNotFoundError, ProcessLookupError):
                    os.sched_setaffinity(int(thread.name), {core})
                    children.update(map(int, (thread / "children").read_text().split()))
            except OSError as error:
                _report_once(f"a process of a bot cannot be kept to its core: {error.strerror}")
    return children


def _session_of(pid: int) -> int | None:
    try:
        return os.getsid(pid)
    except (ProcessLookupError, PermissionError):
        return None  # It has ended, or is not ours.


@cache
def _report_once(text: str) -> None:
    print(text, file=sys.stderr)


@cache
def _siblings(cpu: int) -> frozenset[int]:
    """Return the hardware threads of this one's physical core."""
    listing = _TOPOLOGY / f"cpu{cpu}/topology/thread_siblings_list"
    text = listing.read_text() if listing.exists() else str(cpu)
    spans = ([int(end) for end in span.split("-")] for span in text.split(","))
    return frozenset(sibling for span in spans for sibling in range(span[0], span[-1] + 1))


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
