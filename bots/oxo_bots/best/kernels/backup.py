"""The steps that both searches share, in a tree whose every leaf has been judged."""

from oxo_bots.kernels.jit import inlined
from oxo_bots.kernels.moves import LOSS, WIN
from oxo_bots.kernels.pool import MAX_VISITS, UNTRIED, Node

_NEARLY = 1e-6  # Only a proof may reach a sure win or loss.


@inlined
def set_guess(node: Node, value: float, uncertainty: float) -> None:
    node.value = node.minimax = min(max(value, LOSS + _NEARLY), WIN - _NEARLY)
    node.uncertainty = uncertainty


@inlined
def set_proven(node: Node, value: float) -> None:
    node.value = node.minimax = value
    node.uncertainty = -UNTRIED
    node.proven = True


@inlined
def add_visits(node: Node, visits: int) -> None:
    node.visits = min(node.visits + visits, MAX_VISITS)
