"""The parts of self-play that every game shares: exploring, and turning values into targets.

A sample of any game has a `target` value, the `seat` that the target is for, and a `regret`. The
regret says how much worse than the best moves the moves up to the next sample looked.
"""

from typing import Any

import numpy as np

from oxo_bots.kernels.jit import kernel, numba_inlined
from oxo_bots.kernels.moves import LOSS, WIN
from oxo_bots.kernels.pool import ROOT, Nodes, Tree, first_child
from oxo_bots.kernels.rng import random_below

_RANDOM_MOVE_ODDS = 24
_NOISE_STEPS = 1024
# After a move with this much regret, the rest of the game says little about the position.
_MAX_REGRET = 0.1


@kernel
def choose_move(tree: Tree, nodes: Nodes, noise: float) -> tuple[int, float, float]:
    """Choose a root move with some exploration. Return it, the best move's value, and the regret.

    A random amount of up to `noise` is added to each move's value. Now and then the noise is so
    large that the move is in effect random.
    """
    root = nodes[ROOT]
    if random_below(tree.rng, _RANDOM_MOVE_ODDS) == 0:
        noise = 100.0
    first = chosen = first_child(tree, root)
    highest, best = -np.inf, LOSS
    for slot in range(first, first + root.children):
        child = nodes[slot]
        noisy_value = child.value + noise * random_below(tree.rng, _NOISE_STEPS) / _NOISE_STEPS
        best = max(best, child.value)
        if noisy_value > highest:
            highest, chosen = noisy_value, slot
    return nodes[chosen].move, best, best - nodes[chosen].value


@numba_inlined
def apply_td_lambda(sample: Any, following: Any, luck: float, td_lambda: float) -> None:
    """Blend a sample's target with that of the next in its game, as in TD(λ), unless it is proven.

    The regret and the luck of the moves and rolls between the two are taken out.
    """
    if LOSS < sample.target < WIN and sample.regret < _MAX_REGRET:
        followed = following.target if following.seat == sample.seat else WIN - following.target
        sample.target += td_lambda * (followed + sample.regret - luck - sample.target)
