"""The steps of MCTS that every game shares: selection, backpropagation, and the final choice.

The search is an MCTS-Solver. A node whose result is certain is *proven*, and proofs are passed up
the tree as in minimax.
"""

import math

import numpy as np

from oxo_bots.kernels.jit import entry_point, inlined, kernel
from oxo_bots.kernels.moves import DRAW, LOSS, WIN, add_move, for_seat
from oxo_bots.kernels.pool import (
    ALL_MOVES,
    CHANCE,
    MAX_DEPTH,
    MAX_VISITS,
    UNVISITED,
    Node,
    Nodes,
    Tree,
    first_child,
    has_children,
)

_TABLE_SIZE = 4096
_SQRT_LOG = np.sqrt(np.log(np.arange(_TABLE_SIZE) + 2.0))


@inlined
def select_child(tree: Tree, nodes: Nodes, node: Node, exploration_weight: float) -> int:
    """Return the slot of the child with the highest upper confidence bound.

    A proven child has a negative uncertainty and so comes last, as there is no more to learn from
    it.
    """
    first = best = first_child(tree, node)
    highest = -math.inf
    for slot in range(first, first + node.children):
        child = nodes[np.uint64(slot)]  # An unsigned index skips Numba's test for a negative one.
        upper_bound = child.value + exploration_weight * child.uncertainty
        best = slot if upper_bound > highest else best
        highest = max(highest, upper_bound)
    return best


@inlined
def select_ucb1(tree: Tree, nodes: Nodes, node: Node, exploration: float) -> int:
    """Select a child by the UCB1 formula."""
    if node.visits < _TABLE_SIZE:
        exploration_weight = exploration * _SQRT_LOG[node.visits]
    else:
        exploration_weight = exploration * math.sqrt(math.log(node.visits))
    return select_child(tree, nodes, node, exploration_weight)


@inlined
def mark_proven(node: Node, result: float) -> None:
    node.value = for_seat(node.seat, result)
    node.uncertainty = -UNVISITED
    node.proven = True


@inlined
def result_of(node: Node) -> float:
    """The node's value as a result for seat 0."""
    return for_seat(node.seat, node.value)


@kernel
def _prove_from_children(tree: Tree, nodes: Nodes, node: Node) -> None:
    first = first_child(tree, node)
    all_proven, best, worst = True, LOSS, WIN
    for slot in range(first, first + node.children):
        child = nodes[slot]
        if child.proven:
            best, worst = max(best, child.value), min(worst, child.value)
        else:
            all_proven = False
    if node.kind == CHANCE:
        settled = all_proven and best == worst
    else:
        settled = best == WIN or (all_proven and node.kind == ALL_MOVES)
        node.has_draw = best == DRAW
    if settled:
        mark_proven(node, for_seat(nodes[first].seat, best))


@inlined
def backpropagate(tree: Tree, nodes: Nodes, depth: int, result: float) -> None:
    """Add a result to every node of `tree.path`, and carry a proof up as far as it holds."""
    tree.max_depth = max(tree.max_depth, depth)
    below_is_proven = False
    for level in range(depth, -1, -1):
        node = nodes[tree.path[level]]
        if below_is_proven:
            _prove_from_children(tree, nodes, node)
        # A move that looks worse than a proven draw is still searched. It would never be played, so
        # the nodes above it count the draw.
        if node.has_draw and level < depth and nodes[tree.path[level + 1]].value < DRAW:
            result = DRAW
        node.visits = min(node.visits + 1, MAX_VISITS)
        below_is_proven = node.proven
        if not node.proven:
            weight = 1.0 / node.visits
            node.value += (for_seat(node.seat, result) - node.value) * weight
            node.uncertainty = math.sqrt(weight)


@kernel
def _lower_bound(child: Node, lcb_weight: float) -> float:
    """Rank a move for the final choice by its lower confidence bound.

    Among proven losses, the one that took the most visits to refute ranks highest.
    """
    if not child.proven:
        return child.value - lcb_weight / math.sqrt(child.visits + 1)
    if child.value == LOSS:
        return child.visits - 2.0 * MAX_VISITS
    return math.inf if child.value == WIN else child.value


@entry_point
def best_line(tree: Tree, nodes: Nodes, start: int, lcb_weight: float) -> int:
    """Put the principal variation from the slot `start` to the next roll in `tree.moves`.

    Return the slot of its first move.
    """
    tree.moves.count = 0
    node, chosen = nodes[start], start
    while has_children(tree, node) and node.kind != CHANCE and tree.moves.count < MAX_DEPTH:
        first = best = first_child(tree, node)
        for slot in range(first + 1, first + node.children):
            if _lower_bound(nodes[slot], lcb_weight) > _lower_bound(nodes[best], lcb_weight):
                best = slot
        node = nodes[best]
        add_move(tree.moves, node.move)
        if chosen == start:
            chosen = best
    return chosen
