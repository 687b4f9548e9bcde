"""The server's end of the query process, which it starts when first needed and again if it dies."""

import math
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

import trio

from oxo_protocol import Error
from oxo_server.launch.helper import MessagePipe, open_helper
from oxo_server.monitoring.logs import log
from oxo_server.queries.messages import LadderQuery, Reply, Request, decode_reply
from oxo_server.transport import stalls

Ask = Callable[[Request, str | None], Awaitable[Reply]]
"""Answers a question from an IP address, or with None the server's own. A failure is an `Error`."""

_ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}  # A ratings fit must leave the referee its core.
_TIMEOUT_S = 300  # The first fit of thousands of bots takes a while.
_EXIT_S = 1.0  # A process whose output has ended gets this long to exit, so we can log its status.
_UNAVAILABLE = Error("limit", "stored games cannot be read just now; try again")


@dataclass(slots=True)
class _Question:
    request: Request
    reply: Reply = _UNAVAILABLE
    done: trio.Event = field(default_factory=trio.Event)


class QueryClient:
    """Puts questions to the query process, one at a time and in order. `run` must be running."""

    def __init__(self, database: Path) -> None:
        self._path = str(database)
        # The queue needs no limit, since each client has only one question in it at a time.
        self._enqueue, self._queue = trio.open_memory_channel[_Question](math.inf)

    async def ask(self, request: Request, address: str | None) -> Reply:
        question = _Question(request)
        self._enqueue.send_nowait(question)
        await question.done.wait()
        return question.reply

    async def run(self) -> None:
        while True:
            self._question = await self._queue.receive()
            try:
                cause = await self._run_process()
            except OSError as error:
                cause = f"could not be started: {error.strerror}"
            log.error("query_process_failed", request=self._request_name(), cause=cause)
            self._question.done.set()

    async def _run_process(self) -> str:
        """Answer `_question`, and those after it, until the process fails. Return the cause."""
        async with (
            open_helper("oxo_server.queries.worker", self._path, environment=_ONE_THREAD) as child,
            trio.open_nursery() as nursery,
        ):
            pipe = MessagePipe[Reply].to_helper(child, decode_reply)
            nursery.start_soon(pipe.deliver)
            while True:
                pipe.send(self._question.request)
                reply = None
                with stalls.move_on_after(_TIMEOUT_S) as timeout:
                    reply = await anext(pipe, None)
                if reply is None:
                    break
                if isinstance(reply, Error) and reply.code == "limit":
                    log.error("query_failed", request=self._request_name(), cause=reply.message)
                self._question.reply = reply
                self._question.done.set()
                self._question = await self._queue.receive()
            with trio.move_on_after(0 if timeout.cancelled_caught else _EXIT_S):
                await child.wait()
            nursery.cancel_scope.cancel()
        if timeout.cancelled_caught:
            return f"gave no answer within {_TIMEOUT_S} s"
        return f"exited with status {child.returncode}"

    def _request_name(self) -> str:
        request = self._question.request
        return type(request.query if isinstance(request, LadderQuery) else request).__name__
