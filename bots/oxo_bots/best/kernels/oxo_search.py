"""Best-first expectimax for OXO. A chance node's value is the average over all its rolls.

Each visit expands one decision node, and evaluates its children with the network. A chance node's
value changes only once every roll has had a visit, because the average of a few would be mostly
luck.
"""

import math

from oxo_bots.best.kernels.backup import add_visits, set_estimate, set_proven
from oxo_bots.best.kernels.network import Network
from oxo_bots.best.kernels.oxo_boards import Summaries
from oxo_bots.best.kernels.oxo_children import Workspace, begin_roll, evaluate_children
from oxo_bots.best.kernels.oxo_moves import list_moves
from oxo_bots.kernels.intrinsics import clone
from oxo_bots.kernels.jit import entry_point, inlined, kernel, numba_inlined
from oxo_bots.kernels.moves import LOSS, WIN, for_seat
from oxo_bots.kernels.oxo.rules import count_free, final_result, legal_moves, play
from oxo_bots.kernels.oxo.state import ANY_NUMBER, NUMBER_MASK, OVER, ROLLING, Sheet, State
from oxo_bots.kernels.pool import (
    ALL_MOVES,
    CHANCE,
    MAX_DEPTH,
    ROOT,
    SOME_MOVES,
    Node,
    Nodes,
    Tree,
    add_children,
    first_child,
    retain_children,
)
from oxo_bots.kernels.tree import select_child

_EXPLORATION = 0.07
LCB_WEIGHT = 0.01
# With this few free cells every legal move is searched, so that losses can be proven too.
_ENDGAME_CELLS = 3


@inlined
def for_mover(node: Node, seat: int, value: float) -> float:
    """Convert a value for this seat into one for the seat that moved to the node, or back."""
    return value if node.seat == seat else WIN - value


@numba_inlined
def _add_children(
    tree: Tree, nodes: Nodes, sheet: Sheet, node: Node, state: State, depth: int
) -> None:
    """Expand a node. Its children inherit its value until they are evaluated."""
    if state.phase != ROLLING and count_free(sheet, state) > _ENDGAME_CELLS:
        node.kind = SOME_MOVES
        list_moves(sheet, state, tree.rng, tree.moves, depth == 0)
    else:
        node.kind = CHANCE if state.phase == ROLLING else ALL_MOVES
        legal_moves(sheet, state, tree.moves)
    add_children(tree, nodes, node, state.seat)
    first = first_child(tree, node)
    for slot in range(first, first + node.children):
        set_estimate(nodes[slot], for_mover(node, state.seat, node.value), 1.0)


@inlined
def _face_count(roll: Node) -> int:
    """How many faces of the number die give this roll."""
    return 2 if roll.move & NUMBER_MASK == ANY_NUMBER else 1


@numba_inlined
def _least_visited_roll(tree: Tree, nodes: Nodes, node: Node) -> int:
    first = chosen = first_child(tree, node)
    fewest = math.inf
    for slot in range(first, first + node.children):
        visits_per_face = nodes[slot].visits / _face_count(nodes[slot])
        if visits_per_face < fewest and not nodes[slot].proven:
            fewest, chosen = visits_per_face, slot
    return chosen


@kernel
def _update(tree: Tree, nodes: Nodes, node: Node) -> bool:
    """Recompute a node from its children. Return False for a chance node with an unvisited roll."""
    first = first_child(tree, node)
    best, weighted, faces, all_proven = LOSS, 0.0, 0, True
    for slot in range(first, first + node.children):
        child = nodes[slot]
        if node.kind == CHANCE and not (child.visits or child.proven):
            return False
        best = max(best, child.value)
        weighted += _face_count(child) * child.value
        faces += _face_count(child)
        all_proven &= child.proven
    value = for_mover(node, nodes[first].seat, weighted / faces if node.kind == CHANCE else best)
    is_won = best == WIN and node.kind != CHANCE
    add_visits(node, 1)
    if is_won or (all_proven and node.kind != SOME_MOVES):
        set_proven(node, value)
    else:
        set_estimate(node, value, 1 / math.sqrt(node.visits + 1))
    return True


@numba_inlined
def _select_leaf(
    tree: Tree,
    nodes: Nodes,
    network: Network,
    work: Workspace,
    cache: Summaries,
    sheet: Sheet,
    state: State,
) -> int:
    """Walk to a new decision node and expand it, filling `tree.path`. Return the last depth."""
    node, depth = nodes[ROOT], 0
    while not node.proven and depth < MAX_DEPTH:
        if state.phase == OVER:
            set_proven(node, for_seat(node.seat, final_result(state)))
            break
        if not retain_children(tree, nodes, node):
            _add_children(tree, nodes, sheet, node, state, depth)
            parent = nodes[tree.path[max(depth - 1, 0)]]
            if node.kind == CHANCE:
                begin_roll(work, node)
            # We walk on through a forced move without evaluating it, unless it comes at the root or
            # right after a roll.
            elif node.children > 1 or depth == 0 or parent.kind == CHANCE:
                shares_marks = parent.kind == CHANCE and parent.address == work.last_roll
                evaluate_children(
                    tree, nodes, network, work, cache, sheet, node, state, shares_marks
                )
                _update(tree, nodes, node)
                break
        depth += 1
        if node.kind == CHANCE:
            tree.path[depth] = _least_visited_roll(tree, nodes, node)
        else:
            tree.path[depth] = select_child(tree, nodes, node, _EXPLORATION)
        node = nodes[tree.path[depth]]
        play(sheet, state, node.move)
    return depth


@entry_point
def search(
    tree: Tree,
    nodes: Nodes,
    network: Network,
    work: Workspace,
    cache: Summaries,
    sheet: Sheet,
    root: State,
    visits: int,
) -> int:
    """Search from the root. Return the number of visits, which is lower only if it gets proven."""
    done = 0
    while done < visits and not nodes[ROOT].proven:
        depth = _select_leaf(tree, nodes, network, work, cache, sheet, clone(root))
        tree.max_depth = max(tree.max_depth, depth + 1)
        while depth and _update(tree, nodes, nodes[tree.path[depth - 1]]):
            depth -= 1
        done += 1
    return done
