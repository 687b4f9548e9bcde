"""The readiness loop: one task that calls a function whenever its descriptor is readable.

With a trio task for each connection, every line would wake that task and register its descriptor
again, which costs more than refereeing the move. Here a descriptor stays registered with one
selector, and only the selector's own descriptor is awaited.
"""

import selectors
from collections.abc import Callable
from typing import Generic, TypeVar

import trio

_CALLS_PER_YIELD = 64  # After this many calls, other tasks get to run even if more is readable.
# The poller needs one pass of trio's scheduler to wake and one to run. Within a pass it may run
# before the waiting task or after it, so we yield three times.
_YIELDS_TO_READ = 3

_Result = TypeVar("_Result")
_selector = trio.lowlevel.RunVar[selectors.BaseSelector | None]("poller", None)


async def whenever_readable(fd: int, function: Callable[[], _Result | None]) -> _Result:
    """Call `function` whenever `fd` is readable, until it raises or returns other than None.

    The function runs in the poller's task, so it must not block.
    """
    if (selector := _selector.get()) is None:
        _selector.set(selector := selectors.DefaultSelector())
        trio.lowlevel.spawn_system_task(_poll, selector, selector.fileno())
    registration = _Registration(selector, fd, function)
    try:
        await registration.done.wait()
    finally:
        registration.unregister()
    if registration.error:
        raise registration.error
    assert registration.result is not None
    return registration.result


async def read_pending_input() -> None:
    """Wait until the poller has had the chance to read what has already arrived."""
    for _ in range(_YIELDS_TO_READ):
        await trio.lowlevel.checkpoint()


class _Registration(Generic[_Result]):
    def __init__(
        self, selector: selectors.BaseSelector, fd: int, function: Callable[[], _Result | None]
    ) -> None:
        self.done = trio.Event()
        self.result: _Result | None = None
        self.error: Exception | None = None
        self._selector, self._fd, self._function = selector, fd, function
        selector.register(fd, selectors.EVENT_READ, self._call)

    def unregister(self) -> None:
        if not self.done.is_set():
            self.done.set()
            self._selector.unregister(self._fd)

    def _call(self) -> None:
        try:
            self.result = self._function()
            if self.result is None:
                return
        except Exception as error:
            # It is raised again in the task that registered, so it cannot stop the other links.
            self.error = error
        self.unregister()


async def _poll(selector: selectors.BaseSelector, selector_fd: int) -> None:
    with selector:
        while True:
            await trio.lowlevel.wait_readable(selector_fd)
            calls = 0
            while calls < _CALLS_PER_YIELD and (ready := selector.select(0)):
                calls += len(ready)
                for key, _events in ready:
                    key.data()
