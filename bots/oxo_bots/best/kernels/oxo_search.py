"""Best-first expectimax for OXO. A chance node's value is the average over all its rolls.

Each visit expands one decision node, and evaluates its children with the network. A chance node's
value changes only once every roll has had a visit, because the average of a few would be mostly
luck.
"""

import math

from oxo_bots.best.kernels.backup import add_visits, set_estimate, set_proven
from oxo_bots.best.kernels.network import (
    Network,
    Workspace,
    accumulate,
    enqueue,
    evaluate_queue,
    set_accumulator,
)
from oxo_bots.best.kernels.oxo_inputs import list_inputs
from oxo_bots.best.kernels.oxo_moves import is_scoring, list_moves
from oxo_bots.kernels.intrinsics import clone
from oxo_bots.kernels.jit import entry_point, inlined, kernel, numba_inlined
from oxo_bots.kernels.moves import LOSS, NO_MOVE, WIN, for_seat
from oxo_bots.kernels.oxo.playout import greedy_move
from oxo_bots.kernels.oxo.rules import count_free, final_result, legal_moves, play
from oxo_bots.kernels.oxo.state import (
    ANY_NUMBER,
    NUMBER_MASK,
    OVER,
    PICK,
    ROLLING,
    Sheet,
    State,
)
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

_EXPLORATION = 0.03
LCB_WEIGHT = 0.01
_UNKNOWN = -1.0
# With this few free cells every legal move is searched, so that losses can be proven too.
_ENDGAME_CELLS = 3


@inlined
def _is_plain_mark(move: int) -> bool:
    return move < PICK


@kernel
def quiescence_move(sheet: Sheet, state: State) -> int:
    """A greedy move towards a position that the network can evaluate, or NO_MOVE if this is one.

    The network knows only the positions before a roll or before an x2 mark.
    """
    if state.phase == OVER or state.phase == ROLLING:
        return NO_MOVE
    move = greedy_move(sheet, state)
    return move if _is_plain_mark(move) or not state.x2 else NO_MOVE


@inlined
def _quiesce(sheet: Sheet, state: State) -> None:
    move = quiescence_move(sheet, state)
    while move != NO_MOVE:
        play(sheet, state, move)
        move = quiescence_move(sheet, state)


@numba_inlined
def _evaluate_children(
    tree: Tree,
    nodes: Nodes,
    network: Network,
    work: Workspace,
    sheet: Sheet,
    node: Node,
    state: State,
    shares_marks: bool,
) -> None:
    """Give each child a first value.

    Most marks fit several outcomes of one roll. With `shares_marks`, such a mark is evaluated once,
    and its value is reused for the other outcomes.
    """
    first, work.queued = first_child(tree, node), 0
    # A scoring mark that is passed over becomes forgotten, and which marks those are depends on the
    # dice. So values cannot be shared where a scoring mark is on offer.
    shares_marks &= node.kind == SOME_MOVES and not is_scoring(state, nodes[first].move)
    for slot in range(first, first + node.children):
        child = nodes[slot]
        if shares_marks and _is_plain_mark(child.move) and work.mark_values[child.move] != _UNKNOWN:
            set_estimate(child, work.mark_values[child.move], 1.0)
            continue
        after = clone(state)
        play(sheet, after, child.move)
        ends_the_game = after.phase == OVER
        _quiesce(sheet, after)
        if after.phase != OVER:
            list_inputs(sheet, after, work.inputs)
            at = enqueue(work, work.inputs.head, slot)
            set_accumulator(work, at, accumulate(network, work.inputs))
            work.is_own[at] = after.seat == state.seat
        elif ends_the_game:
            set_proven(child, for_seat(state.seat, final_result(after)))
        else:
            set_estimate(child, for_seat(state.seat, final_result(after)), 1.0)
    evaluate_queue(network, work)
    for at in range(work.queued):
        child = nodes[work.slots[at]]
        set_estimate(child, work.results[at] if work.is_own[at] else WIN - work.results[at], 1.0)
        if shares_marks and _is_plain_mark(child.move):
            work.mark_values[child.move] = child.value


@inlined
def _for_mover(node: Node, seat: int, value: float) -> float:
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
        set_estimate(nodes[slot], _for_mover(node, state.seat, node.value), 1.0)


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
    value = _for_mover(node, nodes[first].seat, weighted / faces if node.kind == CHANCE else best)
    is_won = best == WIN and node.kind != CHANCE
    add_visits(node, 1)
    if is_won or (all_proven and node.kind != SOME_MOVES):
        set_proven(node, value)
    else:
        set_estimate(node, value, 1 / math.sqrt(node.visits + 1))
    return True


@numba_inlined
def _select_leaf(
    tree: Tree, nodes: Nodes, network: Network, work: Workspace, sheet: Sheet, state: State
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
                work.last_roll = node.address
                for mark in range(len(work.mark_values)):
                    work.mark_values[mark] = _UNKNOWN
            # We walk on through a forced move without evaluating it, unless it comes at the root or
            # right after a roll.
            elif node.children > 1 or depth == 0 or parent.kind == CHANCE:
                shares_marks = parent.kind == CHANCE and parent.address == work.last_roll
                _evaluate_children(tree, nodes, network, work, sheet, node, state, shares_marks)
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
    sheet: Sheet,
    root: State,
    visits: int,
) -> int:
    """Search from the root. Return the number of visits, which is lower only if it gets proven."""
    done = 0
    while done < visits and not nodes[ROOT].proven:
        depth = _select_leaf(tree, nodes, network, work, sheet, clone(root))
        tree.max_depth = max(tree.max_depth, depth + 1)
        while depth and _update(tree, nodes, nodes[tree.path[depth - 1]]):
            depth -= 1
        done += 1
    return done
