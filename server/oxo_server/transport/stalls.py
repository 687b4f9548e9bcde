"""Noticing when this process does not run, so that no deadline counts that time against a peer.

A stall is a gap of `MIN_STALL_S` or more between two heartbeats of the event loop. That finds every
kind alike: Ctrl-Z, SIGSTOP, a frozen container or virtual machine, and a blocked loop. It does not
tell whether a peer was stopped too.

A deadline that blames a peer uses `move_on_after`, `sleep` or `elapsed_s` from here, in place of
trio's own. Until `watch` is called they know of no stalls, so a test's clock may jump.
"""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Generic, NamedTuple, TypeVar

import trio

from oxo_server.transport.poller import read_pending_input

MIN_STALL_S = 0.1  # A shorter delay is ordinary on a busy host, and the default margin covers it.
_HEARTBEAT_S = 0.025
_MAX_REMEMBERED = 4096

_Key = TypeVar("_Key")


class _Stall(NamedTuple):
    start: float
    end: float
    earlier_s: float
    """The length of all the stalls before it."""


class StallMonitor:
    """The heartbeat of one event loop. It records the stalls, and ends the waits that are due."""

    def __init__(self) -> None:
        self.on_stall: Callable[[float], None] | None = None
        """Is told the length of each stall, in seconds."""
        self._beat_at = trio.current_time()
        # An empty stall stands first, so that there always is a last one.
        self._stalls = [_Stall(self._beat_at - 1, self._beat_at - 1, 0.0)]
        self._waits: dict[trio.CancelScope, float] = {}
        """Each wait, with the `running_time` at which it ends."""
        self._next_due = math.inf

    def stalled_before(self, moment: float) -> float:
        """Return the seconds of stall up to a moment on trio's clock."""
        # The caller may have run before the heartbeat could record the latest stall.
        if (latest := self._unrecorded_stall()) is None or moment < latest.start:
            after = bisect_right(self._stalls, moment, key=lambda stall: stall.start)
            if after == 0:
                return self._stalls[0].earlier_s
            latest = self._stalls[after - 1]
        return latest.earlier_s + min(moment, latest.end) - latest.start

    def has_stalled(self, start: float, now: float) -> bool:
        """Return whether there has been a stall since `start`."""
        return now - self._beat_at >= MIN_STALL_S or self._stalls[-1].end > start

    def running_time(self) -> float:
        """Return the time on a clock that stands still during stalls."""
        now = trio.current_time()
        return now - self.stalled_before(now)

    @contextmanager
    def cancelling(self, scope: trio.CancelScope, seconds: float) -> Iterator[None]:
        """Cancel the scope if the block lasts for this much running time."""
        self._waits[scope] = due = self.running_time() + seconds
        self._next_due = min(self._next_due, due)
        try:
            yield
        finally:
            del self._waits[scope]

    async def run(self) -> None:
        while True:
            await trio.sleep(_HEARTBEAT_S)
            self._beat()
            if self._next_due <= (now := self.running_time()):
                # An answer may be waiting to be read.
                await read_pending_input()
                for scope, due in self._waits.items():
                    if due <= now:
                        scope.cancel()
                self._next_due = min((d for d in self._waits.values() if d > now), default=math.inf)

    def _beat(self) -> None:
        stall = self._unrecorded_stall()
        self._beat_at = stall.end if stall else trio.current_time()
        if stall:
            self._stalls.append(stall)
            del self._stalls[:-_MAX_REMEMBERED]
            if self.on_stall:
                self.on_stall(stall.end - stall.start)

    def _unrecorded_stall(self) -> _Stall | None:
        start, now = self._beat_at, trio.current_time()
        if now - start < MIN_STALL_S:
            return None
        last = self._stalls[-1]
        if last.end == start:
            # If every beat is late, some time must still pass, or a hung bot would never lose.
            start += _HEARTBEAT_S
        return _Stall(start, now, last.earlier_s + last.end - last.start)


_monitor = trio.lowlevel.RunVar[StallMonitor | None]("stalls", None)


def watch() -> StallMonitor:
    """Watch for stalls from now until the event loop ends. A second call changes nothing."""
    if (monitor := _monitor.get()) is None:
        _monitor.set(monitor := StallMonitor())
        trio.lowlevel.spawn_system_task(monitor.run)
    return monitor


def running_time() -> float:
    """Return the time on a clock that stands still during stalls."""
    monitor = _monitor.get()
    return monitor.running_time() if monitor else trio.current_time()


def stalled_s(start: float, end: float) -> float:
    """Return the seconds of stall between two moments on trio's clock."""
    monitor = _monitor.get()
    return monitor.stalled_before(end) - monitor.stalled_before(start) if monitor else 0.0


def has_stalled(start: float, now: float) -> bool:
    """Return whether there has been a stall since `start`. This is quicker than measuring."""
    monitor = _monitor.get()
    return monitor is not None and monitor.has_stalled(start, now)


def elapsed_s(start: float) -> float:
    """Return the seconds since a moment on trio's clock, without the stalls."""
    now = trio.current_time()
    return now - start - stalled_s(start, now)


@contextmanager
def move_on_after(seconds: float) -> Iterator[trio.CancelScope]:
    """Do as trio's function does, without counting stalls. It may end a heartbeat late."""
    with trio.CancelScope() as scope:
        if (monitor := _monitor.get()) and seconds > 0:
            with monitor.cancelling(scope, seconds):
                yield scope
        else:
            scope.relative_deadline = max(seconds, 0)
            yield scope


async def sleep(seconds: float) -> None:
    """Sleep for this long, without counting stalls."""
    with move_on_after(seconds):
        await trio.sleep_forever()


class Timers(Generic[_Key]):
    """Timers of one length, which does not count stalls. Each calls `on_due` with its key.

    They share one task, so a timer that is stopped early costs next to nothing.
    """

    def __init__(
        self, nursery: trio.Nursery, seconds: float, on_due: Callable[[_Key], None]
    ) -> None:
        self._nursery = nursery
        self._seconds = seconds
        self._on_due = on_due
        self._due_at: dict[_Key, float] = {}
        """The `running_time` at which each timer ends, with the earliest first."""
        self._has_task = False

    def start(self, key: _Key) -> None:
        self.stop(key)
        self._due_at[key] = due_at = running_time() + self._seconds
        if not self._has_task:
            self._has_task = True
            self._nursery.start_soon(self._run, due_at)

    def stop(self, key: _Key) -> None:
        self._due_at.pop(key, None)

    async def _run(self, until: float) -> None:
        await sleep(until - running_time())
        while self._due_at:
            key, due_at = next(iter(self._due_at.items()))
            if due_at > until:
                until = due_at
                await sleep(until - running_time())
            else:
                del self._due_at[key]
                self._on_due(key)
        self._has_task = False
