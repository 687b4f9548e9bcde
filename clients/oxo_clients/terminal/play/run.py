"""Running a session: the referee's messages, the keyboard, hints and signals, side by side."""

import math
import os
import signal
from collections.abc import AsyncIterable, AsyncIterator, Callable
from functools import partial

import trio

from oxo_clients.terminal.play.commands import obey
from oxo_clients.terminal.play.display import Display
from oxo_clients.terminal.play.hints import AdviceError, Adviser
from oxo_clients.terminal.play.screen import Screen
from oxo_clients.terminal.play.session import Session, Wishes
from oxo_clients.terminal.play.transcript import Transcript
from oxo_clients.terminal.window import has_window
from oxo_clients.visit import VisitError
from oxo_protocol import ClientMessage, Quit, ServerMessage

_ANSWER_S = 3.0  # How long a person's next line, or their leaving, waits for the referee.
_LOBBY_EVERY_S = 2.0


async def run_session(
    wishes: Wishes,
    send: Callable[[ClientMessage], None],
    messages: AsyncIterable[ServerMessage],
    adviser: Adviser,
) -> None:
    """Until the person leaves. A VisitError tells of a refusal or a lost connection."""
    display: Display = Screen() if has_window() else Transcript()
    session = Session(wishes, send, display)
    try:
        await _Run(session, display).until_left(messages, adviser)
        send(Quit())
    finally:
        # The screen is gone, and all that was on it.
        if display.is_live and os.isatty(1):
            for verdict in session.verdicts:
                print(verdict)


class _Run:
    def __init__(self, session: Session, display: Display) -> None:
        self._session = session
        self._display = display
        self._changed = trio.Event()

    async def until_left(self, messages: AsyncIterable[ServerMessage], adviser: Adviser) -> None:
        session = self._session
        post, typed = trio.open_memory_channel[str](math.inf)
        with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._show, post)
                nursery.start_soon(self._listen, messages)
                nursery.start_soon(self._obey, typed)
                nursery.start_soon(self._advise, adviser)
                nursery.start_soon(self._leave_on, signals)
                if self._display.is_live:
                    nursery.start_soon(self._poll_lobby)
                await self._until(lambda: session.is_leaving)
                with trio.move_on_after(_ANSWER_S):
                    await self._until(lambda: not session.is_playing)
                nursery.cancel_scope.cancel()

    async def _show(self, post: trio.MemorySendChannel[str]) -> None:
        with post:
            await self._display.run(self._session, post.send_nowait)
        if self._display.is_live:
            self._leave()

    async def _listen(self, messages: AsyncIterable[ServerMessage]) -> None:
        async for message in messages:
            self._session.hear(message)
            self._note_change()
        if not self._session.is_leaving:
            raise VisitError("the connection was lost")

    async def _obey(self, typed: AsyncIterable[str]) -> None:
        session, is_script = self._session, not os.isatty(0)

        def is_due() -> bool:
            """A script's lines are all there at once, and each is meant for its own turn."""
            return not (session.is_waiting if is_script else session.owes_answer)

        async for line in typed:
            with trio.move_on_after(math.inf if is_script else _ANSWER_S):
                await self._until(is_due)
            if not session.is_leaving:
                obey(session, self._display, line)
                self._note_change()
        if is_script:
            await self._until(is_due)
        self._leave()

    async def _advise(self, adviser: Adviser) -> None:
        session, say = self._session, partial(self._display.say, style="dim")
        while True:
            await self._until(lambda: session.wants_hint is not None)
            assert session.wants_hint
            try:
                session.take_advice(await adviser(session.wants_hint, say))
            except AdviceError as error:
                self._display.say(f"there is no hint: {error}", "error")
            session.wants_hint = None
            self._note_change()

    async def _leave_on(self, signals: AsyncIterator[int]) -> None:
        await anext(signals)
        self._leave()

    async def _poll_lobby(self) -> None:
        while True:
            await trio.sleep(_LOBBY_EVERY_S)
            self._session.poll_lobby()

    def _leave(self) -> None:
        self._session.leave()
        self._note_change()

    def _note_change(self) -> None:
        self._changed.set()
        self._changed = trio.Event()

    async def _until(self, condition: Callable[[], bool]) -> None:
        while not condition():
            await self._changed.wait()
