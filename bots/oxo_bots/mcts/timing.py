"""How long to think, and in what slices."""

from typing import NamedTuple

from oxo_clients import Turn

FIRST_SLICE = 32
"""Descents before the first look at the clock: enough to score a forced move, and under 1 ms."""
_SLICE_MS = 1.0  # Between two looks at the clock and at `stop`.
_MAX_SLICE = 2000  # In case descents turn slow, as when the search leaves a proven line.


class Pace(NamedTuple):
    """How many more times the bot expects to think, in the game and for each increment."""

    choices_left: float
    choices_a_turn: int


def budget_ms(turn: Turn, pace: Pace) -> float:
    budget = turn.budget_ms(pace.choices_left)
    if turn.time_ms is None:
        return budget
    return min(budget, turn.time_ms / pace.choices_left + turn.inc_ms / pace.choices_a_turn)


def may_save_time(turn: Turn) -> bool:
    """Only a clock keeps what is saved, and under a node limit the move must not hang on timing."""
    return turn.time_ms is not None and turn.nodes is None


def next_slice(last_descents: int, last_ms: float, left_ms: float) -> int:
    """As many descents as fit at the last speed. Half the time left is spare, should that drop."""
    fitting = last_descents * min(_SLICE_MS, left_ms / 2) / max(last_ms, 1e-3)
    return max(1, min(int(fitting), 4 * last_descents, _MAX_SLICE))
