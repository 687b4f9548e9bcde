"""The strength levels of `best`. A lower level searches fewer nodes, and adds noise to values."""

import math
from typing import NamedTuple

from oxo_engine import Game


class Level(NamedTuple):
    """How one level weakens the search."""

    max_nodes: float
    noise: float
    """The standard deviation of an error that is added to each move's expected result."""


LEVELS = {
    1: Level(1, 0.4),
    2: Level(1, 0.16),
    3: Level(1, 0.08),
    4: Level(2, 0.045),
    5: Level(6, 0.028),
    6: Level(20, 0.016),
    7: Level(80, 0.009),
    8: Level(500, 0.004),
    9: Level(5000, 0.0),
    10: Level(math.inf, 0.0),
}
FULL_STRENGTH = max(LEVELS)

# In OXO a few nodes add nothing, because a roll's value changes only after 27.
OXO_LEVELS = {
    1: Level(1, 0.4),
    2: Level(1, 0.2),
    3: Level(1, 0.125),
    4: Level(1, 0.085),
    5: Level(1, 0.06),
    6: Level(1, 0.04),
    7: Level(1, 0.024),
    8: Level(1, 0.008),
    9: Level(120, 0.0),
    10: Level(math.inf, 0.0),
}


def level_in(game: Game, number: int) -> Level:
    return (OXO_LEVELS if game.has_dice else LEVELS)[number]
