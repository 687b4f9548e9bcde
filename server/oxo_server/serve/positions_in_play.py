"""Recognising a position that belongs to a game in play, so that nobody is helped in one.

Moves may be tried from the start of any stored game, which reaches every position. So we compare
the marks alone, whatever their order, and in the nested games also rotated and reflected.
"""

from collections.abc import Iterable, Iterator, Sequence

import trio

from oxo_engine import Position

NEAR_MARKS = 2
"""A position with this many marks more or fewer gives away a candidate move, or the reply to it."""
OPENING_MARKS = 4
"""Before this many marks all games are near each other, so only the same marks count."""
_GAMES_PER_YIELD = 200
_NOUGHTS, _CROSSES = str.maketrans("oOxX.", "11000"), str.maketrans("oOxX.", "00110")


async def is_near_any(position: Position, in_play: Iterable[Position]) -> bool:
    start = _marks_of(position.game.start().rows)
    images = [position.rows] if position.game.has_dice else _symmetric_images(position.rows)
    asked = set(map(_marks_of, images))
    for number, other in enumerate(in_play, 1):
        if other.game.layout == position.game.layout:
            marks = _marks_of(other.rows)
            placed = (marks ^ start).bit_count()
            distance = min((marks ^ image).bit_count() for image in asked)
            if placed and distance <= (NEAR_MARKS if placed >= OPENING_MARKS else 0):
                return True
        if number % _GAMES_PER_YIELD == 0:
            await trio.lowlevel.checkpoint()
    return False


def _marks_of(rows: Sequence[str]) -> int:
    """Return a set of marks, with one bit for each symbol on each cell."""
    cells = "".join(rows)
    return int(cells.translate(_NOUGHTS) + cells.translate(_CROSSES), 2)


def _symmetric_images(rows: Sequence[str]) -> Iterator[Sequence[str]]:
    for _ in range(4):
        rows = ["".join(column) for column in zip(*reversed(rows), strict=True)]
        yield from (rows, rows[::-1])
