"""The readiness loop: one task that calls a function whenever its descriptor is readable.

With a trio task for each connection, every line would wake that task and register its descriptor
again, which costs more than refereeing the move. Here a descriptor stays registered with one
selector, and only the selector's own descriptor is awaited.

Even one pass of trio's scheduler costs a third as much as a move. So while input keeps coming and
no other task can run, the poller waits for it without returning to trio. Trio's own timers and I/O
are then late by at most `_SLICE_S` and `_WAIT_S` together.
"""

import math
import os
import select
import selectors
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import perf_counter
from typing import Any, Generic, TypeVar

import trio

_SLICE_S = 0.005  # After this long, the poller returns to trio even if more is readable.
_WAIT_S = 0.002  # Input that comes this soon after the last is worth waiting for.
# The poller needs one pass of trio's scheduler to wake and one to run. Within a pass it may run
# before the waiting task or after it, so we yield three times.
_YIELDS_TO_READ = 3
_HAS_EPOLL = hasattr(select, "epoll")

_Result = TypeVar("_Result")


class _PortableSelector:
    """The part of `select.epoll` that we use, for systems without it. It costs more per call."""

    def __init__(self) -> None:
        self._selector = selector = selectors.DefaultSelector()
        self.register, self.unregister = selector.register, selector.unregister
        self.fileno, self.close = selector.fileno, selector.close

    def poll(self, timeout: float, maxevents: int) -> list[tuple[int, int]]:
        return [(key.fd, events) for key, events in self._selector.select(timeout)]


class _Registration(Generic[_Result]):
    __slots__ = ("done", "error", "function", "result")

    def __init__(self, function: Callable[[], _Result | None]) -> None:
        self.function = function
        self.done = trio.Event()
        self.result: _Result | None = None
        self.error: Exception | None = None


class _RunnableTasks(trio.abc.Instrument):
    """Tracks the tasks that trio is about to run. Its own statistics are too slow to ask."""

    def __init__(self) -> None:
        self.tasks: set[trio.lowlevel.Task] = set()

    def task_scheduled(self, task: trio.lowlevel.Task) -> None:
        self.tasks.add(task)

    def before_task_step(self, task: trio.lowlevel.Task) -> None:
        self.tasks.discard(task)


class Poller:
    """The readiness loop of one event loop. `current_poller` returns it."""

    def __init__(self) -> None:
        self.drained_at = -math.inf
        """The `perf_counter` of the poll before this one. What was readable then has been read."""
        self._selector = select.epoll() if _HAS_EPOLL else _PortableSelector()
        self._registrations: dict[int, _Registration[object]] = {}
        self._runnable = _RunnableTasks()
        self._read_at = -math.inf
        """The `perf_counter` at which the last input had been dealt with."""
        self._resumptions: deque[Callable[[], None]] = deque()
        """For each thread that has finished, what resumes its task. Each has a byte in the pipe."""
        self._pipe_out, self._pipe_in = os.pipe()
        self._register(self._pipe_out, _Registration(self._resume_task))

    async def whenever_readable(self, fd: int, function: Callable[[], _Result | None]) -> _Result:
        """Call `function` whenever `fd` is readable, until it raises or returns other than None.

        The function runs in the poller's task, so it must not block.
        """
        self._register(fd, registration := _Registration(function))
        try:
            await registration.done.wait()
        finally:
            if not registration.done.is_set():
                self._unregister(fd)
        if registration.error:
            raise registration.error
        assert registration.result is not None
        return registration.result

    async def run_in_thread(self, function: Callable[[], _Result]) -> _Result:
        """Return what the function gives in a thread. This cannot be cancelled.

        Unlike with `trio.to_thread`, the result ends the poller's wait, and takes one pass of trio.
        """
        task = trio.lowlevel.current_task()

        def deliver(outcome: Any) -> None:
            self._resumptions.append(partial(trio.lowlevel.reschedule, task, outcome))
            os.write(self._pipe_in, b".")

        trio.lowlevel.start_thread_soon(function, deliver)
        result: _Result = await trio.lowlevel.wait_task_rescheduled(
            lambda _cancel: trio.lowlevel.Abort.FAILED
        )
        return result

    async def run(self) -> None:
        trio.lowlevel.add_instrument(self._runnable)
        try:
            while True:
                await trio.lowlevel.wait_readable(self._selector.fileno())
                while self._read_for_a_slice():
                    await trio.lowlevel.checkpoint()
        finally:
            self._selector.close()
            os.close(self._pipe_out)
            os.close(self._pipe_in)

    def _read_for_a_slice(self) -> bool:
        """Return whether input is coming so fast that more is to be expected."""
        poll, registrations = self._selector.poll, self._registrations
        runnable, began = self._runnable.tasks, perf_counter()
        is_busy = began - self._read_at < _WAIT_S
        while ready := poll(_WAIT_S if is_busy and not runnable else 0, len(registrations)):
            polled_at = perf_counter()
            for fd, _events in ready:
                registration = registrations[fd]
                try:
                    registration.result = registration.function()
                    if registration.result is None:
                        continue
                except Exception as error:
                    # It is raised again in the task that registered, so it stops no other link.
                    registration.error = error
                self._unregister(fd)
            self.drained_at, self._read_at = polled_at, perf_counter()
            if not is_busy or runnable or self._read_at - began > _SLICE_S:
                return is_busy
        return False

    def _resume_task(self) -> None:
        os.read(self._pipe_out, 1)
        self._resumptions.popleft()()

    def _register(self, fd: int, registration: _Registration[Any]) -> None:
        if fd in self._registrations:
            raise RuntimeError(f"descriptor {fd} was closed while it was being read")
        self._selector.register(fd, selectors.EVENT_READ)  # This equals `EPOLLIN`.
        self._registrations[fd] = registration

    def _unregister(self, fd: int) -> None:
        self._registrations.pop(fd).done.set()
        # A descriptor that is closed has left the selector by itself.
        with suppress(OSError):
            self._selector.unregister(fd)


_poller = trio.lowlevel.RunVar[Poller | None]("poller", None)


def current_poller() -> Poller:
    """Return this event loop's poller, and start it if need be."""
    if (poller := _poller.get()) is None:
        _poller.set(poller := Poller())
        trio.lowlevel.spawn_system_task(poller.run)
    return poller


async def read_pending_input() -> None:
    """Wait until the poller has had the chance to read what has already arrived."""
    for _ in range(_YIELDS_TO_READ):
        await trio.lowlevel.checkpoint()
