"""Advice from a bot. Whoever starts the client provides the bot; nothing is searched here."""

from collections.abc import Awaitable, Callable
from itertools import takewhile
from typing import NamedTuple

from oxo_clients.terminal.history import History
from oxo_clients.terminal.thoughts import line_of
from oxo_protocol import Info

_MOST_LINE_MOVES = 4


class Advice(NamedTuple):
    bot: str
    move: str
    info: Info

    def __str__(self) -> str:
        score, line = self.info.score, line_of(self.info)[:_MOST_LINE_MOVES]
        # What follows a roll is guesswork.
        line = list(takewhile(lambda move: not move.endswith("roll"), line))[1:]
        sequel = f", then {' '.join(line)}" if line else ""
        chances = "" if score is None else f" It gives you {score:.0%}."
        return f"Hint from {self.bot}: {self.move}{sequel}.{chances}"


class AdviceError(Exception):
    """The bot gave none."""


Adviser = Callable[[History, Callable[[str], None]], Awaitable[Advice]]
"""Advises on the last position. It may say things meanwhile, such as that it is compiling."""
