"""A bot's analysis in words: the `info` that is stored with its moves, and hints to a player.

Nothing is searched here. Whoever starts the terminal client supplies a `HintProvider`.
"""

import json
from collections.abc import Awaitable, Callable
from itertools import takewhile
from typing import NamedTuple

from oxo_clients.terminal.history import History
from oxo_protocol import Info
from oxo_protocol.info import MAX_EXTRA_BYTES
from oxo_protocol.text import printable

_MAX_PV_MOVES = 12


def pv_moves(info: Info) -> list[str]:
    """Return the start of the principal variation, safe to print."""
    moves = info.pv.split() if isinstance(info.pv, str) else info.pv or []
    return [printable(move, 16) for move in moves[:_MAX_PV_MOVES]]


def describe_info(info: Info, separator: str = " ") -> str:
    """Return every field in words that are safe to print. `separator` joins the line's moves."""
    parts = (
        info.score is not None and f"expects {info.score:.0%}",
        info.depth is not None and f"depth {info.depth}",
        info.nodes is not None and f"{info.nodes:,} nodes",
        info.pv and f"line {separator.join(pv_moves(info))}",
        info.string and f'says "{printable(info.string, 256)}"',
        *(
            printable(f"{name} {json.dumps(value, ensure_ascii=False)}", MAX_EXTRA_BYTES)
            for name, value in (info.extra or {}).items()
        ),
    )
    return ", ".join(part for part in parts if part)


_MAX_HINT_MOVES = 4


class Hint(NamedTuple):
    """The move that a bot suggests, and what it reported about its search."""

    bot: str
    move: str
    info: Info

    def __str__(self) -> str:
        score, line = self.info.score, pv_moves(self.info)[:_MAX_HINT_MOVES]
        # The bot can only guess at what follows a roll, so the line stops there.
        line = list(takewhile(lambda move: not move.endswith("roll"), line))[1:]
        sequel = f", then {' '.join(line)}" if line else ""
        expected = "" if score is None else f" It gives you {score:.0%}."
        return f"Hint from {self.bot}: {self.move}{sequel}.{expected}"


class HintError(Exception):
    """The bot gave no hint."""


HintProvider = Callable[[History, Callable[[str], None]], Awaitable[Hint]]
"""Returns a hint for the last position. Its second argument shows the user a notice."""
