"""The server's end of the query process, which it starts when first needed and again if it fails.

The process has one question at a time, so the order is decided here. Every other question is either
in the queue, or set aside until the fit that it needs is ready.
"""

from collections import Counter
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path

import trio

from oxo_protocol import Error
from oxo_protocol.address import AddressGrouper
from oxo_server.monitoring.logs import log
from oxo_server.queries.child import Child, open_child
from oxo_server.queries.fair_queue import FairQueue
from oxo_server.queries.messages import (
    Deferred,
    FitFailed,
    Heartbeat,
    Question,
    Reply,
    Request,
    Table,
    TableReady,
    WorkerMessage,
    decode_worker_message,
    kind_of,
)
from oxo_server.transport import stalls

Ask = Callable[[Request, str | None], Awaitable[Reply]]
"""Answers a question from an IP address, or with None the server's own. A failure is an `Error`."""

MAX_WAIT_S = 60
MAX_QUESTIONS = 10_000
MAX_QUESTIONS_PER_ADDRESS = 500
_WORKER = "oxo_server.queries.worker"
_MAX_CPU_S = 5.0  # With 20,000 versions, the longest question takes about 0.1 s.
_MAX_ATTEMPTS = 2  # If the process fails this often while it has one question, that is to blame.
_MIN_RESTART_S = 1.0  # The process is started at most this often.
_UNAVAILABLE = "stored games cannot be read just now; try again"


@dataclass(slots=True, eq=False)
class _Pending:
    """A question that has no reply yet. It is `done` too when its asker has stopped waiting."""

    request: Request
    group: str | None
    reply: Reply | None = None
    done: trio.Event = field(default_factory=trio.Event)
    table: Table | None = None
    """The last table whose fit it was set aside for."""
    failures: int = 0

    def answer(self, reply: Reply) -> None:
        self.reply = reply
        self.done.set()


class QueryClient:
    """Shares the query process's time fairly among addresses. `run` must be running."""

    def __init__(self, database: Path) -> None:
        self._path = str(database)
        # A trusted network may have any number of connections, but no more than a fair share.
        self._grouper = AddressGrouper(trusted=())
        self._queue = FairQueue[_Pending]()
        self._set_aside: dict[Table, dict[_Pending, None]] = {}
        self._pending: set[_Pending] = set()
        self._count_by_group = Counter[str | None]()
        self._needed = trio.Event()
        self._child: Child[WorkerMessage] | None = None
        self._is_ready = False
        self._in_hand: _Pending | None = None
        self._sent_at = 0.0

    async def ask(self, request: Request, address: str | None) -> Reply:
        """Return the reply within `MAX_WAIT_S`. Cancelling this drops the question."""
        group = None if address is None else self._grouper.of(address)
        if refusal := self._refusal(group):
            await trio.lowlevel.checkpoint()
            return Error("limit", refusal, kind_of(request))
        question = _Pending(request, group)
        self._pending.add(question)
        self._count_by_group[group] += 1
        try:
            self._queue.add(group, question)
            self._needed.set()
            self._send_next()
            with stalls.move_on_after(MAX_WAIT_S):
                await question.done.wait()
        finally:
            self._forget(question)
        if question.reply is not None:
            return question.reply
        cause = f"there was no answer within {MAX_WAIT_S} s"
        log.warning("query_failed", request=kind_of(request), cause=cause)
        return Error("limit", f"{cause}; try again", kind_of(request))

    async def run(self) -> None:
        while True:
            await self._needed.wait()
            started = trio.current_time()
            try:
                async with open_child(_WORKER, self._path, decode_worker_message) as self._child:
                    cause = await self._child.listen(self._on_message, _MAX_CPU_S, lambda: False)
                    was_ready, self._is_ready = self._is_ready, False
            except OSError as error:
                cause, was_ready = f"could not be started: {error.strerror}", False
            request = self._in_hand and kind_of(self._in_hand.request)
            log.error("query_process_failed", request=request, cause=cause)
            if was_ready:
                self._take_back_questions()
            else:
                # Another start may fail in the same way, so it is left to the next question.
                self._needed = trio.Event()
                for question in self._pending:
                    self._refuse(question, _UNAVAILABLE)
            await trio.sleep_until(started + _MIN_RESTART_S)

    def _refusal(self, group: str | None) -> str | None:
        if self._count_by_group[group] >= MAX_QUESTIONS_PER_ADDRESS:
            return f"an address may have at most {MAX_QUESTIONS_PER_ADDRESS} questions waiting"
        if group is not None and len(self._pending) >= MAX_QUESTIONS:
            return f"the server has {MAX_QUESTIONS:,} questions waiting; try again"
        return None

    def _on_message(self, message: WorkerMessage) -> bool:
        """Act on a message, and return whether it shows that the process is not stuck."""
        is_progress = self._in_hand is None
        match message:
            case Heartbeat():
                self._is_ready = True
            case TableReady(table):
                self._requeue(table)
            case FitFailed((game, conditions), cause):
                log.error("ratings_fit_failed", game=game, conditions=conditions, cause=cause)
            case Deferred(table):
                is_progress = True
                if question := self._release():
                    question.table = table
                    self._set_aside.setdefault(table, {})[question] = None
            case _:
                is_progress = True
                if self._in_hand and isinstance(message, Error) and message.code == "limit":
                    log.error("query_failed", request=message.request, cause=message.message)
                if question := self._release():
                    question.answer(message)
        self._send_next()
        return is_progress

    def _send_next(self) -> None:
        if self._child and self._is_ready and not self._in_hand and (question := self._queue.pop()):
            self._in_hand, self._sent_at = question, trio.current_time()
            self._child.send(Question(question.request, has_waited=question.table is not None))

    def _release(self) -> _Pending | None:
        """End the turn of the question in hand, and return it if its asker still waits."""
        question, self._in_hand = self._in_hand, None
        self._queue.charge(stalls.elapsed_s(self._sent_at))
        return question if question and not question.done.is_set() else None

    def _requeue(self, table: Table) -> None:
        for question in reversed(self._set_aside.pop(table, {})):
            self._queue.add(question.group, question, first=True)

    def _take_back_questions(self) -> None:
        """Queue for the next process the questions that a failed one had seen."""
        for table in list(self._set_aside):
            self._requeue(table)
        if question := self._release():
            question.failures += 1
            if question.failures < _MAX_ATTEMPTS:
                self._queue.add(question.group, question, first=True)
            else:
                self._refuse(question, "the query process failed twice on this question")

    def _refuse(self, question: _Pending, why: str) -> None:
        self._queue.discard(question.group, question)
        question.answer(Error("limit", why, kind_of(question.request)))

    def _forget(self, question: _Pending) -> None:
        question.done.set()
        self._pending.remove(question)
        self._queue.discard(question.group, question)
        if question.table in self._set_aside:
            self._set_aside[question.table].pop(question, None)
        self._count_by_group[question.group] -= 1
        if not self._count_by_group[question.group]:
            del self._count_by_group[question.group]
