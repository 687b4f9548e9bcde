"""The strength levels of `best`. A lower level searches fewer nodes, and adds noise to values."""

import math
from typing import NamedTuple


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
