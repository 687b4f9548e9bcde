"""The server's line to the librarian, which is started when first needed, and again if it dies."""

import math
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
import trio

from oxo_protocol import Error
from oxo_server.launch.helper import open_helper
from oxo_server.library.requests import Reply, Request, decode_reply
from oxo_server.monitoring.logs import log

_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}  # A fit must leave the referee its core.
_PATIENCE_S = 300  # The first fit of thousands of bots takes a while.


@dataclass(slots=True)
class _Errand:
    request: Request
    reply: Reply = Error("limit", "stored games cannot be read just now; try again")  # noqa: RUF009
    done: trio.Event = field(default_factory=trio.Event)


class Desk:
    def __init__(self, database: Path) -> None:
        self._path = str(database)
        # Each client has one question at a time, so the clients bound it.
        self._post, self._errands = trio.open_memory_channel[_Errand](math.inf)

    async def ask(self, request: Request) -> Reply:
        errand = _Errand(request)
        self._post.send_nowait(errand)
        await errand.done.wait()
        return errand.reply

    async def run(self) -> None:
        async for errand in self._errands:
            with suppress(OSError, trio.BrokenResourceError, trio.TooSlowError):
                async with open_helper(
                    "oxo_server.library.librarian", self._path, environment=_ONE_THREAD
                ) as process:
                    assert process.stdio
                    while await _carry_out(errand, process.stdio):
                        errand = await self._errands.receive()
            log.error("librarian_failed", request=type(errand.request).__name__)
            errand.done.set()


async def _carry_out(errand: _Errand, stream: trio.abc.Stream) -> bool:
    line = bytearray()
    with trio.fail_after(_PATIENCE_S):
        await stream.send_all(msgspec.json.encode(errand.request) + b"\n")
        while not line.endswith(b"\n"):
            if not (piece := await stream.receive_some()):
                return False
            line += piece
    errand.reply = decode_reply(line)
    errand.done.set()
    return True
