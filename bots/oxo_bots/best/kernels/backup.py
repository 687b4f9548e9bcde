"""The node updates that both searches of `best` share. Every leaf in their trees has a value."""

from oxo_bots.kernels.jit import inlined
from oxo_bots.kernels.moves import LOSS, WIN
from oxo_bots.kernels.pool import MAX_VISITS, UNVISITED, Node

_EPSILON = 1e-6  # An estimate stays this far from 0 and 1, so only a proof is a sure win or loss.


@inlined
def set_estimate(node: Node, value: float, uncertainty: float) -> None:
    node.value = node.minimax = min(max(value, LOSS + _EPSILON), WIN - _EPSILON)
    node.uncertainty = uncertainty


@inlined
def set_proven(node: Node, value: float) -> None:
    node.value = node.minimax = value
    node.uncertainty = -UNVISITED
    node.proven = True


@inlined
def add_visits(node: Node, visits: int) -> None:
    node.visits = min(node.visits + visits, MAX_VISITS)
