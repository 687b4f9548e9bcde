"""A bot's `info`, in words."""

from oxo_protocol import Info
from oxo_protocol.text import printable

_MOST_LINE_MOVES = 12


def line_of(info: Info) -> list[str]:
    moves = info.pv.split() if isinstance(info.pv, str) else info.pv or []
    return [printable(move, 16) for move in moves[:_MOST_LINE_MOVES]]


def describe(info: Info) -> str:
    parts = (
        info.score is not None and f"expects {info.score:.0%}",
        info.depth is not None and f"depth {info.depth}",
        info.nodes is not None and f"{info.nodes:,} nodes",
        info.pv and f"line {' '.join(line_of(info))}",
        info.string and f'says "{printable(info.string, 256)}"',
    )
    return ", ".join(part for part in parts if part)
