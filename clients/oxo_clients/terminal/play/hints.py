"""Advice from a bot. Whoever starts the client provides the bot; nothing is searched here."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from oxo_clients.terminal.history import History
from oxo_clients.terminal.thoughts import line_of
from oxo_protocol import Info

_MOST_LINE_MOVES = 5


class Advice(NamedTuple):
    bot: str
    move: str
    info: Info

    def __str__(self) -> str:
        score, line = self.info.score, line_of(self.info, _MOST_LINE_MOVES)
        chances = "" if score is None else f" It puts your chances at {score:.0%}."
        expected = f" It expects: {line}" if " " in line else ""
        return f"Hint: {self.bot} would play {self.move}.{chances}{expected}"


class AdviceError(Exception):
    """The bot gave none."""


Adviser = Callable[[History, Callable[[str], None]], Awaitable[Advice]]
"""Advises on the last position. It may say things meanwhile, such as that it is compiling."""
