"""Running a session, with one task each for messages, the keyboard, hints and signals."""

import math
import os
import signal
from collections.abc import AsyncIterable, AsyncIterator, Callable
from functools import partial

import trio

from oxo_clients.bot_session import connection_lost
from oxo_clients.terminal.analysis import HintError, HintProvider
from oxo_clients.terminal.play.commands import handle_line
from oxo_clients.terminal.play.displays import ScreenDisplay, TextDisplay
from oxo_clients.terminal.play.session import Display, Session, SessionConfig
from oxo_clients.terminal.window import has_terminal
from oxo_protocol import ClientMessage, Quit, ServerMessage

_REPLY_TIMEOUT_S = 3.0  # A typed line, or leaving, waits this long for the referee's reply.
_LOBBY_POLL_S = 2.0


async def run_session(
    config: SessionConfig,
    send: Callable[[ClientMessage], None],
    messages: AsyncIterable[ServerMessage],
    get_hint: HintProvider,
    read_error: Callable[[], OSError | None] = lambda: None,
) -> None:
    """Run until the person leaves. A refusal or a lost connection raises a SessionError.

    If `messages` ends too soon, `read_error` is asked for the cause.
    """
    display: Display = ScreenDisplay() if has_terminal() else TextDisplay()
    session = Session(config, send, display)
    try:
        await _SessionRunner(session, display, read_error).run(messages, get_hint)
        send(Quit())
    finally:
        # Closing the window has erased it, so we print the results again.
        if display.is_live and os.isatty(1):
            for result_text in session.results:
                print(result_text)


class _SessionRunner:
    """The tasks of one session. Each waits with `_until` for the others to change it."""

    def __init__(
        self, session: Session, display: Display, read_error: Callable[[], OSError | None]
    ) -> None:
        self._session = session
        self._display = display
        self._read_error = read_error
        self._changed = trio.Event()

    async def run(self, messages: AsyncIterable[ServerMessage], get_hint: HintProvider) -> None:
        session = self._session
        outbox, typed = trio.open_memory_channel[str](math.inf)
        with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP) as signals:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(self._run_display, outbox)
                nursery.start_soon(self._handle_messages, messages)
                nursery.start_soon(self._handle_input, typed)
                nursery.start_soon(self._provide_hints, get_hint)
                nursery.start_soon(self._leave_on, signals)
                if self._display.is_live:
                    nursery.start_soon(self._poll_lobby)
                await self._until(lambda: session.is_leaving)
                with trio.move_on_after(_REPLY_TIMEOUT_S):
                    await self._until(lambda: not session.is_playing)
                nursery.cancel_scope.cancel()

    async def _run_display(self, outbox: trio.MemorySendChannel[str]) -> None:
        with outbox:
            await self._display.run(self._session, outbox.send_nowait)
        if self._display.is_live:
            self._leave()

    async def _handle_messages(self, messages: AsyncIterable[ServerMessage]) -> None:
        async for message in messages:
            self._session.handle(message)
            self._note_change()
        if not self._session.is_leaving:
            raise connection_lost(self._read_error())

    async def _handle_input(self, typed: AsyncIterable[str]) -> None:
        session, is_script = self._session, not os.isatty(0)

        def is_due() -> bool:
            """Return whether to act on the next line. A script's lines wait for their turns."""
            return not (session.is_waiting if is_script else session.awaits_reply)

        async for line in typed:
            with trio.move_on_after(math.inf if is_script else _REPLY_TIMEOUT_S):
                await self._until(is_due)
            if not session.is_leaving:
                handle_line(session, self._display, line)
                self._note_change()
        if is_script:
            await self._until(is_due)
        self._leave()

    async def _provide_hints(self, get_hint: HintProvider) -> None:
        session, notify = self._session, partial(self._display.notify, style="dim")
        while True:
            await self._until(lambda: session.hint_request is not None)
            assert session.hint_request
            try:
                session.show_hint(await get_hint(session.hint_request, notify))
            except HintError as error:
                self._display.notify(f"there is no hint: {error}", "error")
            session.hint_request = None
            self._note_change()

    async def _leave_on(self, signals: AsyncIterator[int]) -> None:
        await anext(signals)
        self._leave()

    async def _poll_lobby(self) -> None:
        while True:
            await trio.sleep(_LOBBY_POLL_S)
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
