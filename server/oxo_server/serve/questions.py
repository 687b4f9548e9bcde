"""The order of a client's lines while it waits for the answer to a question.

Lines are dealt with in the order that they came, so those after a question are held until it is
answered. Only what a game or a deadline depends on overtakes it.

A client that may be asked to move is always read, and its lines past the limit are refused. One
that has a challenge to answer is read up to the limit. Any other is not read until it has its
answer. That lets a script end its output after its last question: a link closes when it reads the
end of the input, and the questions that are left are then cancelled.

The throttle does not charge extra for a held request, since that would slow the reading of a move
behind it. Instead, held requests are worked off no faster than the throttle would have read them.
"""

from collections import deque
from typing import Protocol

import trio

from oxo_protocol import ProtocolError
from oxo_protocol import messages as oxi
from oxo_protocol.queries import Query
from oxo_protocol.reviews import ReviewQuery
from oxo_protocol.text import name_key
from oxo_server.referee.seat import PlayerMessage
from oxo_server.transport.link import Wait
from oxo_server.transport.throttle import LINES_PER_EXPENSIVE_REQUEST

MAX_HELD_LINES = 1000
MAX_HELD_BYTES = 64 * 1024  # The line that passes this is the last to be held.

ExpensiveRequest = oxi.List | oxi.Watch | oxi.Seek | oxi.Ladder | oxi.Id | Query | ReviewQuery
Received = oxi.ClientMessage | oxi.Error | None
"""A line as it was read: a message, the error to refuse it with, or None for a typed `help`."""


class Asker(Protocol):
    """What a `QuestionQueue` needs of its `Client`."""

    @property
    def is_playing(self) -> bool: ...

    @property
    def is_on_ladder(self) -> bool: ...

    @property
    def may_be_asked_to_move(self) -> bool: ...

    @property
    def offer(self) -> oxi.Challenge | None: ...

    def handle(self, received: Received) -> Wait | None: ...

    def refuse(self, error: ProtocolError, request: str | None = None) -> None: ...

    def disconnect(self, reason: str | None = None) -> None: ...

    def on_questions_done(self) -> None: ...


class QuestionQueue:
    """One client's unanswered question, the lines held behind it, and a task that works them off.

    The task starts at once. It is a system task, because a nursery would have to be opened in
    advance for every connection, and most never ask anything.
    """

    def __init__(self, client: Asker, answer: Wait, lines_per_second: int) -> None:
        self._client = client
        self._request_s = LINES_PER_EXPENSIVE_REQUEST / lines_per_second
        self._held: deque[tuple[Received, int]] = deque()
        """Each line with its length."""
        self._held_bytes = 0
        self._has_quit = self._is_done = False
        self._failures: list[Exception] = []
        self._changed = trio.Event()
        self._cancel_scope = trio.CancelScope()
        trio.lowlevel.spawn_system_task(self._run, answer)

    def receive(self, received: Received, length: int) -> Wait | None:
        """Act on a line or hold it. Return what `pause` does."""
        if isinstance(received, oxi.Quit) and self._overtakes(oxi.Leave()):
            self._handle(oxi.Leave())  # It would lose any game that began before its answer came.
        if self._overtakes(received):
            self._handle(received)
        elif isinstance(received, PlayerMessage) and not self._holds(oxi.Seek, oxi.Id):
            # This is late for its game. If it were held, it could land in the next one.
            try:
                self._client.handle(received)
            except ProtocolError as error:
                self._hold(error.to_message(oxi.type_of(received)), length)
        else:
            self._hold(received, length)
        return self.pause()

    def pause(self) -> Wait | None:
        """Return what the link must wait for before it reads the next line, if anything."""
        return None if self._may_read() else self._wait_until_readable

    def note_change(self) -> None:
        """Have a link that is paused look again at whether it may read."""
        self._changed.set()

    def cancel(self) -> None:
        """Give up the question and the held lines, because the connection is closing."""
        self._held.clear()
        self._cancel_scope.cancel()

    def raise_failure(self) -> None:
        """Raise the exception that ended the task, if one did, in the connection's own task."""
        if self._failures:
            raise self._failures.pop()

    def _overtakes(self, received: Received) -> bool:
        if isinstance(received, oxi.Seek) and (offer := self._client.offer):
            names_challenger = name_key(received.opponent or "") == name_key(offer.name)
            return names_challenger and not self._holds(oxi.Seek)
        if isinstance(received, PlayerMessage):
            return self._client.is_playing
        if isinstance(received, oxi.Leave):
            # Otherwise the ladder could start a rated game for a client that has left it.
            return self._client.is_on_ladder and not self._holds(oxi.Ladder, oxi.Seek, oxi.Watch)
        # A `decline` must stay ahead of the `readyok` that would otherwise accept.
        return isinstance(received, oxi.ReadyOk | oxi.Accept | oxi.Decline)

    def _holds(self, *kinds: type) -> bool:
        return any(isinstance(received, kinds) for received, _ in self._held)

    def _hold(self, received: Received, length: int) -> None:
        if isinstance(received, oxi.Quit):
            self._has_quit = True  # Nothing is read after it, so there is always room for it.
        elif self._is_full():
            limit = f"{MAX_HELD_LINES} lines or {MAX_HELD_BYTES // 1024} KiB"
            error = ProtocolError("limit", f"at most {limit} may wait for a question's answer")
            self._client.refuse(error, _request_of(received))
            return
        self._held.append((received, length))
        self._held_bytes += length

    def _is_full(self) -> bool:
        return len(self._held) >= MAX_HELD_LINES or self._held_bytes >= MAX_HELD_BYTES

    def _may_read(self) -> bool:
        if self._is_done or self._has_quit:
            return self._is_done
        client = self._client
        return client.may_be_asked_to_move or (client.offer is not None and not self._is_full())

    async def _wait_until_readable(self) -> None:
        while not self._may_read():
            self._changed = trio.Event()
            await self._changed.wait()

    async def _run(self, answer: Wait) -> None:
        try:
            with self._cancel_scope:
                await answer()
                while self._held:
                    await self._handle_next()
        except Exception as error:
            # An exception in a system task would stop the server.
            self._failures.append(error)
            self.cancel()
            self._client.disconnect("the server failed")
            return
        self._is_done = True
        self._client.on_questions_done()
        self.note_change()

    def _handle(self, received: Received) -> Wait | None:
        try:
            return self._client.handle(received)
        except ProtocolError as error:
            self._client.refuse(error, _request_of(received))
            return None

    async def _handle_next(self) -> None:
        received, length = self._held.popleft()
        self._held_bytes -= length
        cost_s = self._request_s if isinstance(received, ExpensiveRequest) else 0
        next_at = trio.current_time() + cost_s
        answer = self._handle(received)
        self.note_change()
        if answer:
            await answer()
        if self._held:
            await trio.sleep_until(next_at)


def _request_of(received: Received) -> str | None:
    if isinstance(received, oxi.Error):
        return received.request
    return None if received is None else oxi.type_of(received)
