"""Self-play in the nested games, and learning from it."""

from typing import TYPE_CHECKING, Annotated

import numpy as np

from oxo_bots.best.kernels.nested_children import Workspace
from oxo_bots.best.kernels.nested_inputs import list_inputs
from oxo_bots.best.kernels.nested_search import Path, search
from oxo_bots.best.kernels.nested_symmetry import SYMMETRIES, apply_symmetry
from oxo_bots.best.kernels.network import Network, Weights
from oxo_bots.kernels.intrinsics import clone
from oxo_bots.kernels.jit import entry_point
from oxo_bots.kernels.nested.rules import State, is_over, legal_moves, play
from oxo_bots.kernels.pool import Nodes, Tree, advance_root, clear
from oxo_bots.kernels.rng import Rng, random_below
from oxo_bots.kernels.structs import Array, Byte, Struct
from oxo_bots.training.kernels.gradient import Scratch, add_gradient
from oxo_bots.training.kernels.self_play import apply_td_lambda, choose_move

_MAX_OPENING_PLIES = 6
_NOISE = 0.02


class Sample(Struct):
    """A position to learn from. Its fields are stored in samples-N.npz, and must not change."""

    state: State
    seat: Byte
    target: Annotated[float, np.float32]
    regret: Annotated[float, np.float32]


if TYPE_CHECKING:
    Samples = list[Sample]
else:
    Samples = Annotated[Array, Sample]


@entry_point
def play_games(
    tree: Tree,
    nodes: Nodes,
    network: Network,
    work: Workspace,
    path: Path,
    start: State,
    visits: int,
    td_lambda: float,
    samples: Samples,
) -> None:
    """Fill `samples` with the positions of self-play games, searching each with `visits` visits."""
    count = 0
    while count < len(samples):
        state, first = clone(start), count
        for _ in range(random_below(tree.rng, _MAX_OPENING_PLIES + 1)):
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
        for at in range(count - 2, first - 1, -1):
            apply_td_lambda(samples[at], samples[at + 1], 0.0, td_lambda)


@entry_point
def learn(
    weights: Weights, gradient: Weights, scratch: Scratch, rng: Rng, samples: Samples
) -> float:
    """Add each sample's gradient under a random symmetry, and return the mean squared error."""
    loss = 0.0
    for at in range(len(samples)):
        transformed = clone(samples[at].state)
        apply_symmetry(samples[at].state, random_below(rng, len(SYMMETRIES)), transformed)
        list_inputs(transformed, scratch.inputs)
        loss += add_gradient(weights, gradient, scratch, samples[at].target)
    return loss / len(samples)
