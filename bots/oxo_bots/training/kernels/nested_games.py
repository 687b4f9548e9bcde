"""Self-play in the nested games, and learning from it."""

from typing import TYPE_CHECKING, Annotated

import numpy as np

from oxo_bots.best.kernels.nested_inputs import list_inputs
from oxo_bots.best.kernels.nested_search import Path, search
from oxo_bots.best.kernels.nested_symmetry import SYMMETRIES, turn
from oxo_bots.best.kernels.network import Network, Weights, Workspace
from oxo_bots.kernels.intrinsics import clone
from oxo_bots.kernels.jit import entry
from oxo_bots.kernels.nested.rules import State, is_over, legal_moves, play
from oxo_bots.kernels.pool import Nodes, Tree, advance_root, clear
from oxo_bots.kernels.rng import Rng, random_below
from oxo_bots.kernels.structs import Array, Byte, Struct
from oxo_bots.training.kernels.descent import Scratch, add_gradient
from oxo_bots.training.kernels.self_play import add_hindsight, choose_move

_MOST_OPENING_PLIES = 6
_NOISE = 0.02


class Sample(Struct):
    state: State
    seat: Byte
    target: Annotated[float, np.float32]
    regret: Annotated[float, np.float32]


if TYPE_CHECKING:
    Samples = list[Sample]
else:
    Samples = Annotated[Array, Sample]


@entry
def play_games(
    tree: Tree,
    nodes: Nodes,
    network: Network,
    work: Workspace,
    path: Path,
    start: State,
    visits: int,
    hindsight: float,
    samples: Samples,
) -> None:
    """Fill the samples with the positions of games, each searched with so many visits."""
    count = 0
    while count < len(samples):
        state, first = clone(start), count
        for _ in range(random_below(tree.rng, _MOST_OPENING_PLIES + 1)):
            legal_moves(state, tree.moves)
            play(state, tree.moves.codes[random_below(tree.rng, tree.moves.count)])
        clear(tree, nodes)
        while count < len(samples) and not is_over(state):
            search(tree, nodes, network, work, path, state, visits)
            sample = samples[count]
            sample.state, sample.seat = state, state.seat
            move, sample.target, sample.regret = choose_move(tree, nodes, _NOISE)
            count += 1
            play(state, move)
            if not advance_root(tree, nodes, move):
                clear(tree, nodes)
        add_hindsight(samples, first, count, hindsight)


@entry
def learn(
    weights: Weights, gradient: Weights, scratch: Scratch, rng: Rng, samples: Samples
) -> float:
    """Add each sample's gradient, turned or mirrored at random. Returns the mean squared error."""
    loss = 0.0
    for at in range(len(samples)):
        turned = clone(samples[at].state)
        turn(samples[at].state, random_below(rng, len(SYMMETRIES)), turned)
        list_inputs(turned, scratch.inputs)
        loss += add_gradient(weights, gradient, scratch, samples[at].target)
    return loss / len(samples)
