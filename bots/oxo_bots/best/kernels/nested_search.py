"""Best-first search for the nested games. Each visit expands a leaf and evaluates its children.

A node's value blends its minimax value with the average of all the minimax values that it has had.
The minimax value follows a refutation at once, and the average evens out the network's errors.
Nodes of the same position share their children, so what is found below one serves them all.
"""

import math
from typing import TYPE_CHECKING, Annotated

import numpy as np

from oxo_bots.best.kernels.backup import add_visits, set_proven
from oxo_bots.best.kernels.nested_children import Workspace, evaluate_children
from oxo_bots.best.kernels.network import Network
from oxo_bots.best.kernels.transpositions import position_key, remember_children, share_children
from oxo_bots.kernels.jit import entry_point, inlined
from oxo_bots.kernels.moves import LOSS, NO_MOVE, WIN, add_move
from oxo_bots.kernels.nested.rules import State, legal_moves, play, winning_move
from oxo_bots.kernels.pool import (
    ROOT,
    Node,
    Nodes,
    Tree,
    add_children,
    first_child,
    retain_children,
)
from oxo_bots.kernels.structs import Array, Int64, Struct, paged_array
from oxo_bots.kernels.tree import select_child

_BLEND = 0.25  # This is the share of the minimax value in a node's value.
_EXPLORATION, _WIDENING = 0.16, 0.048
# A selected child gets a *run* of visits before its parent selects again. The run is one visit,
# plus a sixteenth of those that the child has had. So most visits start a few moves above their
# leaf, and not at the root.
_RUN_SHIFT = 4
MAX_RUN = 64
"""No run crosses a multiple of this many visits, so a slice may end there and change nothing."""
LCB_WEIGHT = 0.3
"""The final choice is by lower confidence bound: value - LCB_WEIGHT / sqrt(visits + 1)."""
_MAX_PLIES = 81


class Step(Struct):
    """A node on the search's current path."""

    slot: Int64
    run_start: Int64
    run_end: Int64
    """The node's current run starts and ends when the whole search has made this many visits."""
    state: State


if TYPE_CHECKING:
    Path = list[Step]
else:
    Path = Annotated[Array, Step]


def new_path() -> Path:
    return paged_array(Step, _MAX_PLIES + 1)  # type: ignore[return-value]


@inlined
def _expand(
    tree: Tree, nodes: Nodes, network: Network, work: Workspace, node: Node, state: State
) -> None:
    move = winning_move(state)
    if move == NO_MOVE:
        key = position_key(state)
        if share_children(work.transpositions, tree, node, key):
            return
        legal_moves(state, tree.moves)
        add_children(tree, nodes, node, state.seat)
        evaluate_children(tree, nodes, network, work, node, state)
        remember_children(work.transpositions, node, key)
    else:
        tree.moves.count = 0
        add_move(tree.moves, move)
        add_children(tree, nodes, node, state.seat)
        set_proven(nodes[first_child(tree, node)], WIN)


@inlined
def _update(tree: Tree, nodes: Nodes, node: Node, visits: int) -> None:
    """Recompute a node from its children, after it has had this many more visits."""
    first = first_child(tree, node)
    best, all_proven = LOSS, True
    for slot in range(first, first + node.children):
        child = nodes[np.uint64(slot)]
        best = max(best, child.minimax)
        all_proven &= child.proven
    before = node.visits + 1
    add_visits(node, visits)
    if best == WIN or all_proven:
        set_proven(node, WIN - best)
        return
    share = 1 / (node.visits + 1)
    average = (node.value - _BLEND * node.minimax) * (1 / (1 - _BLEND))
    node.minimax = WIN - best
    average += (node.minimax - average) * visits * share
    node.value = _BLEND * node.minimax + (1 - _BLEND) * average
    node.uncertainty *= before * share


@inlined
def _exploration_weight(node: Node) -> float:
    """This is PUCT's weight, but it grows faster, because a long search gains from more width."""
    root = math.sqrt(node.visits + 1)
    return root * (_EXPLORATION + _WIDENING * math.sqrt(root))


@entry_point
def search(
    tree: Tree,
    nodes: Nodes,
    network: Network,
    work: Workspace,
    path: Path,
    root: State,
    visits: int,
) -> int:
    """Search from the root. Return the number of visits, which is lower only if it gets proven."""
    top = path[0]
    top.slot, top.run_start, top.run_end, top.state = ROOT, 0, visits, root
    if nodes[ROOT].visits == 0:
        work.transpositions.tree_number += 1
    depth = done = 0
    while depth or (done < visits and not nodes[ROOT].proven):
        step = path[np.uint64(depth)]
        node = nodes[np.uint64(step.slot)]
        if not retain_children(tree, nodes, node):
            _expand(tree, nodes, network, work, node, step.state)
        else:
            slot = select_child(tree, nodes, node, _exploration_weight(node))
            child = nodes[np.uint64(slot)]
            # If a transposition has proven all the children, the update below proves this node.
            if not child.proven:
                depth += 1
                below, wanted = path[np.uint64(depth)], done + 1 + (child.visits >> _RUN_SHIFT)
                below.slot, below.run_start, below.state = slot, done, step.state
                below.run_end = min(wanted, step.run_end, (done | MAX_RUN - 1) + 1)
                play(below.state, child.move)
                continue
        tree.max_depth = max(tree.max_depth, depth + 1)
        done += 1
        _update(tree, nodes, node, 1)
        while depth and (done >= step.run_end or node.proven):
            run = done - step.run_start
            depth -= 1
            step = path[np.uint64(depth)]
            node = nodes[np.uint64(step.slot)]
            _update(tree, nodes, node, run)
    return done
