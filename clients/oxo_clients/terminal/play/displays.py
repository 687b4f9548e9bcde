"""The two ways to show a session: on the whole terminal, or as plain text."""

import errno
import os
import sys
from collections import deque
from collections.abc import Callable

import trio

from oxo_clients.terminal.drawing.layout import arrange, as_text, player_strip
from oxo_clients.terminal.drawing.text import Line, fit, paragraph
from oxo_clients.terminal.play.session import Session
from oxo_clients.terminal.window import Window

_MAX_NOTICES = 3


class ScreenDisplay:
    """Shows a session in a full-screen window, with the latest notices under the board."""

    is_live = True

    def __init__(self) -> None:
        self._notices: deque[tuple[str, str]] = deque(maxlen=_MAX_NOTICES)
        self._pages: list[str] = []

    def notify(self, text: str, style: str = "") -> None:
        # A dim notice is a passing one, which the next notice replaces.
        while self._notices and self._notices[-1][1] == "dim":
            self._notices.pop()
        self._notices.append((text, style))

    def report(self, text: str) -> None:
        """Do nothing, since the window's list of moves or its prompt says the same."""

    def show_state(self, session: Session) -> None:
        """Do nothing, since the window redraws itself."""

    def show_help(self, pages: list[str]) -> None:
        self._pages = pages

    async def run(self, session: Session, on_line: Callable[[str], None]) -> None:
        def take(line: str) -> None:
            self._notices.clear()
            if self._pages and not line.strip():
                del self._pages[0]
            else:
                self._pages = []
                on_line(line)

        await Window(lambda *size: self._draw(session, *size), on_line=take).run()

    def _draw(self, session: Session, width: int, height: int) -> list[Line]:
        view = session.view()
        footer = [line for text, style in self._notices for line in paragraph(text, width, style)]
        if self._pages:
            body = _page(self._pages[0]) + ([[], *player_strip(view)] if view else [])
            footer = [[("dim", f"Enter {'shows more' if self._pages[1:] else 'goes back'}.")]]
        else:
            footer += paragraph(session.prompt(), width)
            if view:
                return arrange(view, footer, width, height)
            body = [[("strong", "OXO Arena")], []]
            body += [line for text in session.lobby for line in paragraph(text, width)]
            footer.insert(0, [])
        return [fit(line, width) for line in body[: max(height - len(footer), 0)] + footer]


def _page(text: str) -> list[Line]:
    return [[("" if line.startswith(" ") else "strong", line)] for line in text.splitlines()]


_MAX_LINE_BYTES = 4096


class TextDisplay:
    """Shows a session as lines of plain text, for a pipe or a terminal that cannot redraw."""

    is_live = False

    def notify(self, text: str, style: str = "") -> None:
        print(f"Error: {text}" if style == "error" else text, flush=True)

    def report(self, text: str) -> None:
        self.notify(text)

    def show_state(self, session: Session) -> None:
        view = session.view()
        picture = as_text(view) if view else "\n".join(session.lobby)
        self.notify(f"\n{picture}\n{session.prompt()}")

    def show_help(self, pages: list[str]) -> None:
        self.notify("\n\n".join(pages))

    async def run(self, session: Session, on_line: Callable[[str], None]) -> None:
        rest = b""
        while data := await _read_input():
            *lines, rest = (rest + data).split(b"\n")
            rest = rest[:_MAX_LINE_BYTES]
            for line in lines:
                on_line(line.decode("utf-8-sig", "replace"))
        if rest:
            on_line(rest.decode("utf-8-sig", "replace"))


async def _read_input() -> bytes:
    """Return the next bytes of standard input, or none at its end.

    We read in a thread, since a regular file cannot be polled. `os.read` holds none of Python's
    buffer locks, so the thread can be abandoned at exit.
    """
    if sys.stdin is None:
        return b""  # It was closed, so descriptor 0 is something else by now.
    try:
        return await trio.to_thread.run_sync(os.read, 0, _MAX_LINE_BYTES, abandon_on_cancel=True)
    except OSError as error:
        if error.errno != errno.EIO:  # EIO is how a terminal that has hung up ends its input.
            print(f"cannot read the input: {error.strerror}", file=sys.stderr)
        return b""
