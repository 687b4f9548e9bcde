"""A session as plain text that only grows: for a pipe, or a terminal that cannot redraw."""

import os
import sys
from collections.abc import Callable

import trio

from oxo_clients.terminal.drawing.layout import as_text
from oxo_clients.terminal.play.session import Session

_MOST_LINE_BYTES = 4096


class Transcript:
    is_live = False

    def say(self, text: str, style: str = "") -> None:
        print(f"Error: {text}" if style == "error" else text, flush=True)

    def narrate(self, text: str) -> None:
        self.say(text)

    def present(self, session: Session) -> None:
        scene = session.scene()
        picture = as_text(scene) if scene else "\n".join(session.lobby)
        self.say(f"\n{picture}\n{session.guidance()}")

    def read_out(self, pages: list[str]) -> None:
        self.say("\n\n".join(pages))

    async def run(self, session: Session, on_line: Callable[[str], None]) -> None:
        rest = b""
        while data := await _read_input():
            *lines, rest = (rest + data).split(b"\n")
            rest = rest[:_MOST_LINE_BYTES]
            for line in lines:
                on_line(line.decode("utf-8-sig", "replace"))
        if rest:
            on_line(rest.decode("utf-8-sig", "replace"))


async def _read_input() -> bytes:
    """In a thread, since a file cannot be polled. Without Python's buffer, it can be abandoned."""
    if sys.stdin is None:
        return b""  # It was closed, so descriptor 0 is something else by now.
    try:
        return await trio.to_thread.run_sync(os.read, 0, _MOST_LINE_BYTES, abandon_on_cancel=True)
    except OSError:
        return b""
