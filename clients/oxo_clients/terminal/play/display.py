"""What a session needs of the thing that shows it."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from oxo_clients.terminal.play.session import Session


class Display(Protocol):
    """Text that reaches it is already safe to print."""

    is_live: bool
    """Whether it redraws itself, rather than adding to what it has shown."""

    def say(self, text: str, style: str = "") -> None: ...

    def narrate(self, text: str) -> None:
        """A move was made."""

    def present(self, session: Session) -> None:
        """The game, or else the lobby, is worth a look."""

    def read_out(self, pages: list[str]) -> None: ...

    async def run(self, session: Session, on_line: Callable[[str], None]) -> None:
        """Pass on what is typed, until there is no more."""
