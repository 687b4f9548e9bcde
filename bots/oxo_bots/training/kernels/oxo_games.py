"""Self-play in OXO, and learning from it."""

from typing import TYPE_CHECKING, Annotated

import numpy as np

from oxo_bots.best.kernels.network import Network, Weights, clear_inputs
from oxo_bots.best.kernels.oxo_boards import Summaries
from oxo_bots.best.kernels.oxo_children import Workspace, quiescence_move
from oxo_bots.best.kernels.oxo_inputs import ACTIVE_INPUTS, list_inputs
from oxo_bots.best.kernels.oxo_search import for_mover, search
from oxo_bots.kernels.intrinsics import clone
from oxo_bots.kernels.jit import entry_point, kernel
from oxo_bots.kernels.moves import NO_MOVE
from oxo_bots.kernels.oxo.rules import may_pick, play
from oxo_bots.kernels.oxo.state import (
    ANY_NUMBER,
    ANY_SYMBOL,
    NONE,
    OVER,
    ROLLING,
    START,
    Sheet,
    State,
)
from oxo_bots.kernels.pool import ROOT, Nodes, Tree, clear, first_child
from oxo_bots.kernels.rng import random_below
from oxo_bots.kernels.structs import Array, Byte, Struct
from oxo_bots.training.kernels.gradient import Scratch, add_gradient
from oxo_bots.training.kernels.self_play import apply_td_lambda, choose_move

_NOISE = 0.015
_NUMBER_FACES = 10


class Sample(Struct):
    """A position to learn from. Its fields are stored in samples-N.npz, and must not change."""

    on: Annotated[Array, (np.int16, ACTIVE_INPUTS)]
    """The indices of the active inputs, of which there are `count`."""
    count: Byte
    head: Byte
    seat: Byte
    target: Annotated[float, np.float32]
    regret: Annotated[float, np.float32]
    luck: Annotated[float, np.float32]
    """How much better than the average the next roll was."""


if TYPE_CHECKING:
    Samples = list[Sample]
else:
    Samples = Annotated[Array, Sample]


@kernel
def _random_roll(tree: Tree, state: State) -> int:
    """Throw the dice, and return the outcome's place in the list of rolls."""
    symbol = random_below(tree.rng, ANY_SYMBOL + 1) if state.symbol == NONE else 0
    number = min(random_below(tree.rng, _NUMBER_FACES), ANY_NUMBER)
    return symbol * (ANY_NUMBER + 1) + number


@entry_point
def play_games(
    tree: Tree,
    nodes: Nodes,
    network: Network,
    work: Workspace,
    cache: Summaries,
    sheet: Sheet,
    start: State,
    visits: int,
    td_lambda: float,
    samples: Samples,
) -> None:
    """Fill `samples` with those positions of self-play games that the network can evaluate.

    A sample's target is the value of its best move. Before a roll, it is the average of that over
    all the outcomes, so that no target depends on the dice.
    """
    count = 0
    while count < len(samples):
        state, first = clone(start), count
        while count < len(samples) and state.phase != OVER:
            # A player who can only roll is sampled once, when the roll is due.
            only_rolls = state.phase == START and not may_pick(state)
            is_sample = quiescence_move(sheet, state) == NO_MOVE and not only_rolls
            sample = samples[count]
            if is_sample:
                list_inputs(sheet, state, cache, work.survey, work.inputs)
                for place in range(ACTIVE_INPUTS):
                    sample.on[place] = work.inputs.active[place]
                sample.count, sample.head, sample.seat = ACTIVE_INPUTS, work.inputs.kind, state.seat
                count += 1
            clear(tree, nodes)
            if state.phase == ROLLING:
                outcomes = (ANY_NUMBER + 1) * (ANY_SYMBOL + 1 if state.symbol == NONE else 1)
                search(tree, nodes, network, work, cache, sheet, state, outcomes)
                root = nodes[ROOT]
                roll = nodes[first_child(tree, root) + _random_roll(tree, state)]
                sample.target = for_mover(root, state.seat, root.value)
                move, sample.luck = roll.move, roll.value - sample.target
            else:
                search(tree, nodes, network, work, cache, sheet, state, 1)
                if nodes[ROOT].children > 1:
                    search(tree, nodes, network, work, cache, sheet, state, visits - 1)
                move, value, regret = choose_move(tree, nodes, _NOISE)
                if is_sample:
                    sample.target = value
                if count > first:
                    samples[count - 1].regret += regret
            play(sheet, state, move)
        for at in range(count - 2, first - 1, -1):
            apply_td_lambda(samples[at], samples[at + 1], samples[at].luck, td_lambda)


@entry_point
def learn(weights: Weights, gradient: Weights, scratch: Scratch, samples: Samples) -> float:
    """Add each sample's gradient, and return the mean squared error."""
    loss, inputs = 0.0, scratch.inputs
    for at in range(len(samples)):
        clear_inputs(inputs, samples[at].head)
        inputs.count = samples[at].count
        for place in range(inputs.count):
            inputs.active[place] = samples[at].on[place]
        loss += add_gradient(weights, gradient, scratch, samples[at].target)
    return loss / len(samples)
