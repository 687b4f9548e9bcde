"""A session on the whole terminal."""

from collections import deque
from collections.abc import Callable

from oxo_clients.terminal.drawing.layout import arrange
from oxo_clients.terminal.drawing.panel import player_strip
from oxo_clients.terminal.drawing.text import Line, fitted, paragraph
from oxo_clients.terminal.play.session import Session
from oxo_clients.terminal.window import Window

_MOST_NOTES = 3


class Screen:
    is_live = True

    def __init__(self) -> None:
        self._notes: deque[tuple[str, str]] = deque(maxlen=_MOST_NOTES)
        self._pages: list[str] = []

    def say(self, text: str, style: str = "") -> None:
        # What is dim is only said in passing.
        while self._notes and self._notes[-1][1] == "dim":
            self._notes.pop()
        self._notes.append((text, style))

    def narrate(self, text: str) -> None:
        """The list of moves shows it."""

    def present(self, session: Session) -> None:
        """It is always on show."""

    def read_out(self, pages: list[str]) -> None:
        self._pages = pages

    async def run(self, session: Session, on_line: Callable[[str], None]) -> None:
        def take(line: str) -> None:
            self._notes.clear()
            if self._pages and not line.strip():
                del self._pages[0]
            else:
                self._pages = []
                on_line(line)

        await Window(lambda *size: self._draw(session, *size), on_line=take).run()

    def _draw(self, session: Session, width: int, height: int) -> list[Line]:
        scene = session.scene()
        footer = [line for text, style in self._notes for line in paragraph(text, width, style)]
        if self._pages:
            body = _page(self._pages[0]) + ([[], *player_strip(scene)] if scene else [])
            footer = [[("dim", f"Enter {'shows more' if self._pages[1:] else 'goes back'}.")]]
        else:
            footer += paragraph(session.guidance(), width)
            if scene:
                return arrange(scene, footer, width, height)
            body = [[("strong", "OXO Arena")], []]
            body += [line for text in session.lobby for line in paragraph(text, width)]
            footer.insert(0, [])
        return [fitted(line, width) for line in body[: max(height - len(footer), 0)] + footer]


def _page(text: str) -> list[Line]:
    return [[("" if line.startswith(" ") else "strong", line)] for line in text.splitlines()]
