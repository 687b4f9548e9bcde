"""Self-play in OXO, and learning from it."""

from typing import TYPE_CHECKING, Annotated

import numpy as np

from oxo_bots.best.kernels.network import Network, Weights, Workspace
from oxo_bots.best.kernels.oxo_inputs import ACTIVE_INPUTS, list_inputs
from oxo_bots.best.kernels.oxo_search import quiescence_move, search
from oxo_bots.kernels.intrinsics import clone
from oxo_bots.kernels.jit import entry_point, kernel
from oxo_bots.kernels.moves import NO_MOVE
from oxo_bots.kernels.oxo.rules import list_rolls, play
from oxo_bots.kernels.oxo.state import (
    ANY_NUMBER,
    ANY_SYMBOL,
    NONE,
    OVER,
    ROLLING,
    Sheet,
    State,
)
from oxo_bots.kernels.pool import Nodes, Tree, clear
from oxo_bots.kernels.rng import random_below
from oxo_bots.kernels.structs import Array, Byte, Struct
from oxo_bots.training.kernels.gradient import Scratch, add_gradient
from oxo_bots.training.kernels.self_play import apply_td_lambda, choose_move

_NOISE = 0.004
_NUMBER_FACES = 10


class Sample(Struct):
    """A position to learn from. Its fields are stored in samples-N.npz, and must not change."""

    on: Annotated[Array, (np.int16, ACTIVE_INPUTS)]
    """The indices of the active inputs."""
    head: Byte
    seat: Byte
    target: Annotated[float, np.float32]
    regret: Annotated[float, np.float32]


if TYPE_CHECKING:
    Samples = list[Sample]
else:
    Samples = Annotated[Array, Sample]


@kernel
def _random_roll(tree: Tree, state: State) -> int:
    list_rolls(state, tree.moves)
    symbol = random_below(tree.rng, ANY_SYMBOL + 1) if state.symbol == NONE else 0
    number = min(random_below(tree.rng, _NUMBER_FACES), ANY_NUMBER)
    return int(tree.moves.codes[symbol * (ANY_NUMBER + 1) + number])


@entry_point
def play_games(
    tree: Tree,
    nodes: Nodes,
    network: Network,
    work: Workspace,
    sheet: Sheet,
    start: State,
    visits: int,
    td_lambda: float,
    samples: Samples,
) -> None:
    """Fill `samples` with those positions of self-play games that the network can evaluate.

    A sample's target is the value of the next decision. Before a roll, that is the decision after
    it.
    """
    count = 0
    while count < len(samples):
        state, first = clone(start), count
        while count < len(samples) and state.phase != OVER:
            is_sample = quiescence_move(sheet, state) == NO_MOVE
            sample = samples[count]
            if is_sample:
                list_inputs(sheet, state, work.inputs)
                for place in range(ACTIVE_INPUTS):
                    sample.on[place] = work.inputs.active[place]
                sample.head, sample.seat, sample.regret = work.inputs.head, state.seat, 0
                count += 1
            if state.phase == ROLLING:
                play(sheet, state, _random_roll(tree, state))
            clear(tree, nodes)
            search(tree, nodes, network, work, sheet, state, visits)
            move, value, regret = choose_move(tree, nodes, _NOISE)
            if is_sample:
                sample.target = value
            if count > first:
                samples[count - 1].regret += regret
            play(sheet, state, move)
        apply_td_lambda(samples, first, count, td_lambda)


@entry_point
def learn(weights: Weights, gradient: Weights, scratch: Scratch, samples: Samples) -> float:
    """Add each sample's gradient, and return the mean squared error."""
    loss, inputs = 0.0, scratch.inputs
    for at in range(len(samples)):
        inputs.head, inputs.count = samples[at].head, ACTIVE_INPUTS
        for place in range(ACTIVE_INPUTS):
            inputs.active[place] = samples[at].on[place]
        loss += add_gradient(weights, gradient, scratch, samples[at].target)
    return loss / len(samples)
