"""Helper processes: modules of our own that run as children, and the messages that they exchange.

A helper ends when its standard input does, so none outlives its parent, even one that is killed.
The workers and the query process exchange msgspec structs with it through a `MessagePipe`.
"""

import math
import os
import subprocess
import sys
import threading
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from typing import Any, Generic, Self, TypeVar

import msgspec
import trio

_Incoming = TypeVar("_Incoming")

_PARENT_POLL_S = 0.5


@asynccontextmanager
async def open_helper(
    module: str,
    argument: str,
    *,
    pass_fds: Sequence[int] = (),
    exit_s: float = 0,
    environment: Mapping[str, str] = {},
    new_session: bool = True,
) -> AsyncIterator[trio.Process]:
    """Run `python -m module argument`. After the block it has `exit_s` to end, and is killed.

    Without `new_session` it only leads a process group. Then, if we die while it is stopped, the
    system sends it SIGHUP and SIGCONT.
    """
    # Either way it is out of our group, since Ctrl-C is for the parent to handle.
    apart: dict[str, Any] = {"start_new_session": True} if new_session else {"process_group": 0}
    process = await trio.lowlevel.open_process(
        # With -P, a file in the working directory cannot shadow a library.
        [sys.executable, "-P", "-m", module, argument],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        pass_fds=pass_fds,
        env={**os.environ, **environment},
        **apart,
    )
    assert process.stdio
    try:
        yield process
    finally:
        with trio.CancelScope(shield=True):
            await process.stdio.send_stream.aclose()
            with trio.move_on_after(exit_s):
                await process.wait()
            process.kill()
            await process.wait()
            await process.stdio.aclose()


def exit_with_parent() -> None:
    """In a helper, end with our children when the parent dies, even if we are stuck or busy."""
    import psutil  # It is slow to load, and the workers of a match do not need it.

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(_PARENT_POLL_S)
        for child in psutil.Process().children():
            with suppress(psutil.NoSuchProcess):
                child.kill()
        os._exit(0)

    threading.Thread(target=watch, args=(os.getppid(),), daemon=True).start()


class MessagePipe(Generic[_Incoming]):
    """One end of the conversation between a parent and a helper.

    Each message is a line of JSON. `send` never waits: it queues the message for `deliver`, which
    must be running in a task. Iterating gives the other end's messages, until that end closes.
    """

    def __init__(self, stream: trio.abc.Stream, decode: Callable[[bytes], _Incoming]) -> None:
        self._stream = stream
        self._decode = decode
        self._buffer = bytearray()
        # The queue needs no limit, since each end has only so many games or questions in hand.
        self._outbox, self._queued = trio.open_memory_channel[bytes](math.inf)

    @classmethod
    def to_helper(cls, process: trio.Process, decode: Callable[[bytes], _Incoming]) -> Self:
        assert process.stdio
        return cls(process.stdio, decode)

    @classmethod
    def to_parent(cls, decode: Callable[[bytes], _Incoming]) -> Self:
        stdin, stdout = trio.lowlevel.FdStream(0), trio.lowlevel.FdStream(1)
        return cls(trio.StapledStream(stdout, stdin), decode)

    def send(self, message: msgspec.Struct) -> None:
        self._outbox.send_nowait(msgspec.json.encode(message) + b"\n")

    async def deliver(self) -> None:
        # If the other end has gone, the reader sees its messages end, and reports that.
        with suppress(trio.BrokenResourceError):
            async for line in self._queued:
                await self._stream.send_all(line)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> _Incoming:
        while (end := self._buffer.find(b"\n")) < 0:
            if not (data := await self._stream.receive_some()):
                raise StopAsyncIteration
            self._buffer += data
        line = bytes(self._buffer[:end])
        del self._buffer[: end + 1]
        return self._decode(line)
