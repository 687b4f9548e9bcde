"""Calling a function whenever a descriptor is readable, from one task for all of them.

To wake a task for each line, and to arm its descriptor again, costs more than refereeing the move.
"""

import selectors
from collections.abc import Callable
from typing import Generic, TypeVar

import trio

_CALLS_IN_A_ROW = 64  # While more keep becoming readable. Then other tasks get a turn.

_Result = TypeVar("_Result")
_selector = trio.lowlevel.RunVar[selectors.BaseSelector | None]("switchboard", None)


async def whenever_readable(fd: int, function: Callable[[], _Result | None]) -> _Result:
    """Until it returns something other than None, or raises. It must not block."""
    if (selector := _selector.get()) is None:
        _selector.set(selector := selectors.DefaultSelector())
        trio.lowlevel.spawn_system_task(_operate, selector, selector.fileno())
    call = _Call(selector, fd, function)
    try:
        await call.over.wait()
    finally:
        call.hang_up()
    if call.error:
        raise call.error
    assert call.result is not None
    return call.result


class _Call(Generic[_Result]):
    def __init__(
        self, selector: selectors.BaseSelector, fd: int, function: Callable[[], _Result | None]
    ) -> None:
        self.over = trio.Event()
        self.result: _Result | None = None
        self.error: Exception | None = None
        self._selector, self._fd, self._function = selector, fd, function
        selector.register(fd, selectors.EVENT_READ, self.ring)

    def ring(self) -> None:
        try:
            self.result = self._function()
            if self.result is None:
                return
        except Exception as error:
            self.error = error
        self.hang_up()

    def hang_up(self) -> None:
        if not self.over.is_set():
            self.over.set()
            self._selector.unregister(self._fd)


async def _operate(selector: selectors.BaseSelector, selector_fd: int) -> None:
    with selector:
        while True:
            await trio.lowlevel.wait_readable(selector_fd)
            calls = 0
            while calls < _CALLS_IN_A_ROW and (ready := selector.select(0)):
                calls += len(ready)
                for key, _events in ready:
                    key.data()
