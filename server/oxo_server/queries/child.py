"""The query process or a fitter, as its parent sees it: its messages, its end and its stalls."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Generic, TypeVar

import msgspec
import trio

from oxo_server.launch.helper import MessagePipe, open_helper
from oxo_server.queries.watchdog import Watchdog

_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}  # A ratings fit must leave the referee its core.
_EXIT_S = 1.0  # A process whose output has ended gets this long to exit, so we can log its status.

_Incoming = TypeVar("_Incoming")


class Child(Generic[_Incoming]):
    """A running helper process."""

    def __init__(self, process: trio.Process, pipe: MessagePipe[_Incoming]) -> None:
        self._process, self._pipe = process, pipe

    def send(self, message: msgspec.Struct) -> None:
        self._pipe.send(message)

    async def listen(
        self, on_message: Callable[[_Incoming], bool], max_cpu_s: float, until: Callable[[], bool]
    ) -> str | None:
        """Pass on its messages `until` that is true, or else return how the process failed.

        `on_message` says whether the message shows progress. The process may use `max_cpu_s`
        between two that do.
        """
        watchdog, cause = Watchdog(self._process.pid, max_cpu_s), None

        async def watch() -> None:
            nonlocal cause
            cause = await watchdog.wait_for_stall()
            nursery.cancel_scope.cancel()

        async with trio.open_nursery() as nursery:
            nursery.start_soon(watch)
            try:
                while not until():
                    if on_message(await anext(self._pipe)):
                        watchdog.reset()
            except StopAsyncIteration:
                with trio.move_on_after(_EXIT_S):
                    await self._process.wait()
                cause = f"exited with status {self._process.returncode}"
            except msgspec.DecodeError as error:
                cause = f"sent a message that cannot be read: {error}"
            nursery.cancel_scope.cancel()
        return cause


@asynccontextmanager
async def open_child(
    module: str, argument: str, decode: Callable[[bytes], _Incoming]
) -> AsyncIterator[Child[_Incoming]]:
    """Run a helper during the block, and then kill it. Raise an OSError if it cannot start."""
    async with (
        open_helper(module, argument, environment=_ONE_THREAD, new_session=False) as process,
        trio.open_nursery() as nursery,
    ):
        pipe = MessagePipe[_Incoming].to_helper(process, decode)
        nursery.start_soon(pipe.deliver)
        yield Child(process, pipe)
        nursery.cancel_scope.cancel()
