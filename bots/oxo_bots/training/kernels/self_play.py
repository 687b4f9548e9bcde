"""What self-play does in every game: choosing varied moves, and turning values into targets.

A sample of any game has a `target`, the `seat` that it is for, and a `regret`: how much worse than
the best the moves up to the next sample looked.
"""

from typing import Any

import numpy as np

from oxo_bots.kernels.jit import kernel, spliced
from oxo_bots.kernels.moves import LOSS, WIN
from oxo_bots.kernels.pool import ROOT, Nodes, Tree, first_child
from oxo_bots.kernels.rng import random_below

_RANDOM_MOVE_ODDS = 24
_NOISE_STEPS = 1024
_MOST_REGRET = 0.1  # After a move that looks worse than this, what follows says little.


@kernel
def choose_move(tree: Tree, nodes: Nodes, noise: float) -> tuple[int, float, float]:
    """A move that is usually good, the best move's value, and by how much it falls short of that.

    Up to `noise` is added at random to each move's value, and now and then far more.
    """
    root = nodes[ROOT]
    if random_below(tree.rng, _RANDOM_MOVE_ODDS) == 0:
        noise = 100.0
    first = chosen = first_child(tree, root)
    highest, best = -np.inf, LOSS
    for slot in range(first, first + root.children):
        child = nodes[slot]
        merit = child.value + noise * random_below(tree.rng, _NOISE_STEPS) / _NOISE_STEPS
        best = max(best, child.value)
        if merit > highest:
            highest, chosen = merit, slot
    return nodes[chosen].move, best, best - nodes[chosen].value


@spliced
def add_hindsight(samples: Any, first: int, end: int, hindsight: float) -> None:
    """Blend each target of one game with those that followed, unless it is proven: TD(λ)."""
    for at in range(end - 2, first - 1, -1):
        sample, following = samples[at], samples[at + 1]
        if LOSS < sample.target < WIN and sample.regret < _MOST_REGRET:
            followed = following.target if following.seat == sample.seat else WIN - following.target
            sample.target += hindsight * (min(followed + sample.regret, WIN) - sample.target)
