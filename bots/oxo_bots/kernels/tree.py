"""The steps of a tree search that are the same in every game: choose, back up, prove, report."""

import math

import numpy as np

from oxo_bots.kernels.jit import entry, inlined, kernel
from oxo_bots.kernels.moves import DRAW, LOSS, WIN, add_move, for_seat
from oxo_bots.kernels.pool import (
    ALL_MOVES,
    MAX_DEPTH,
    MAX_VISITS,
    ROLLS,
    UNTRIED,
    Node,
    Nodes,
    Tree,
    first_child,
    has_children,
)

_TABLED_VISITS = 4096
_SQRT_LOG = np.sqrt(np.log(np.arange(_TABLED_VISITS) + 2.0))


@inlined
def child_to_visit(tree: Tree, nodes: Nodes, node: Node, curiosity: float) -> int:
    """Proven children come last: there is nothing more to learn from them."""
    first = best = first_child(tree, node)
    highest = -math.inf
    for slot in range(first, first + node.children):
        child = nodes[np.uint64(slot)]  # Unsigned, to skip the test for a negative index.
        urgency = child.value + curiosity * child.uncertainty
        best = slot if urgency > highest else best
        highest = max(highest, urgency)
    return best


@inlined
def most_urgent_child(tree: Tree, nodes: Nodes, node: Node, exploration: float) -> int:
    """UCB1."""
    if node.visits < _TABLED_VISITS:
        curiosity = exploration * _SQRT_LOG[node.visits]
    else:
        curiosity = exploration * math.sqrt(math.log(node.visits))
    return child_to_visit(tree, nodes, node, curiosity)


@inlined
def prove(node: Node, result: float) -> None:
    node.value = for_seat(node.seat, result)
    node.uncertainty = -UNTRIED
    node.proven = True


@inlined
def result_of(node: Node) -> float:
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
    if node.kind == ROLLS:
        settled = all_proven and best == worst
    else:
        settled = best == WIN or (all_proven and node.kind == ALL_MOVES)
        node.has_draw = best == DRAW
    if settled:
        prove(node, for_seat(nodes[first].seat, best))


@inlined
def back_up(tree: Tree, nodes: Nodes, depth: int, result: float) -> None:
    """Count a result in every node of `tree.path`, and carry a proof up as far as it holds."""
    tree.deepest = max(tree.deepest, depth)
    below_is_proven = False
    for level in range(depth, -1, -1):
        node = nodes[tree.path[level]]
        if below_is_proven:
            _prove_from_children(tree, nodes, node)
        # Moves that look worse than a proven draw are searched, but would not be played.
        if node.has_draw and level < depth and nodes[tree.path[level + 1]].value < DRAW:
            result = DRAW
        node.visits = min(node.visits + 1, MAX_VISITS)
        below_is_proven = node.proven
        if not node.proven:
            weight = 1.0 / node.visits
            node.value += (for_seat(node.seat, result) - node.value) * weight
            node.uncertainty = math.sqrt(weight)


@kernel
def _merit(child: Node, caution: float) -> float:
    """What the move is worth at the least. Of proven losses, the hardest to refute is best."""
    if not child.proven:
        return child.value - caution / math.sqrt(child.visits + 1)
    if child.value == LOSS:
        return child.visits - 2.0 * MAX_VISITS
    return math.inf if child.value == WIN else child.value


@entry
def best_line(tree: Tree, nodes: Nodes, start: int, caution: float) -> int:
    """Put the expected moves from a slot to the next roll in `tree.moves`. Returns the first's."""
    tree.moves.count = 0
    node, chosen = nodes[start], start
    while has_children(tree, node) and node.kind != ROLLS and tree.moves.count < MAX_DEPTH:
        first = best = first_child(tree, node)
        for slot in range(first + 1, first + node.children):
            if _merit(nodes[slot], caution) > _merit(nodes[best], caution):
                best = slot
        node = nodes[best]
        add_move(tree.moves, node.move)
        if chosen == start:
            chosen = best
    return chosen
