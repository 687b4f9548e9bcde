"""Best-first search for OXO. A roll is worth the average over every way that the dice can fall.

Each visit gives one choice its children, and judges them. A roll's value changes only once all its
outcomes have had a visit, since a part of them would be mostly luck.
"""

import math

from oxo_bots.best.kernels.backup import add_visits, set_guess, set_proven
from oxo_bots.best.kernels.network import (
    Network,
    Workspace,
    enqueue,
    judge_queue,
    set_sums,
    sum_inputs,
)
from oxo_bots.best.kernels.oxo_inputs import list_inputs
from oxo_bots.best.kernels.oxo_moves import is_scoring, list_moves
from oxo_bots.kernels.intrinsics import clone
from oxo_bots.kernels.jit import entry, inlined, kernel, spliced
from oxo_bots.kernels.moves import LOSS, NO_MOVE, WIN, for_seat
from oxo_bots.kernels.oxo.legal import count_free, legal_moves
from oxo_bots.kernels.oxo.playout import greedy_move
from oxo_bots.kernels.oxo.rules import final_result, play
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
    MAX_DEPTH,
    ROLLS,
    ROOT,
    SOME_MOVES,
    Node,
    Nodes,
    Tree,
    add_children,
    first_child,
    keep_children,
)
from oxo_bots.kernels.tree import child_to_visit

_CURIOSITY = 0.03
CAUTION = 0.01
_UNKNOWN = -1.0
_ENDGAME_CELLS = 3  # From here every legal move is searched, so losses can be proven too.


@inlined
def _is_plain_mark(move: int) -> bool:
    return move < PICK


@kernel
def settling_move(sheet: Sheet, state: State) -> int:
    """A greedy move, or NO_MOVE where the network judges: before a roll or an x2 mark."""
    if state.phase == OVER or state.phase == ROLLING:
        return NO_MOVE
    move = greedy_move(sheet, state)
    return move if _is_plain_mark(move) or not state.x2 else NO_MOVE


@inlined
def _settle(sheet: Sheet, state: State) -> None:
    move = settling_move(sheet, state)
    while move != NO_MOVE:
        play(sheet, state, move)
        move = settling_move(sheet, state)


@spliced
def _judge_children(
    tree: Tree,
    nodes: Nodes,
    network: Network,
    work: Workspace,
    sheet: Sheet,
    node: Node,
    state: State,
    shares_marks: bool,
) -> None:
    """Most marks fit several outcomes of one roll, which may share what they are worth."""
    first, work.queued = first_child(tree, node), 0
    # To pass over a scoring mark is to forget it, and which ones those are hangs on the dice.
    shares_marks &= node.kind == SOME_MOVES and not is_scoring(state, nodes[first].move)
    for slot in range(first, first + node.children):
        child = nodes[slot]
        if shares_marks and _is_plain_mark(child.move) and work.mark_values[child.move] != _UNKNOWN:
            set_guess(child, work.mark_values[child.move], 1.0)
            continue
        after = clone(state)
        play(sheet, after, child.move)
        ends_the_game = after.phase == OVER
        _settle(sheet, after)
        if after.phase != OVER:
            list_inputs(sheet, after, work.inputs)
            at = enqueue(work, work.inputs.head, slot)
            set_sums(work, at, sum_inputs(network, work.inputs))
            work.is_own[at] = after.seat == state.seat
        elif ends_the_game:
            set_proven(child, for_seat(state.seat, final_result(after)))
        else:
            set_guess(child, for_seat(state.seat, final_result(after)), 1.0)
    judge_queue(network, work)
    for at in range(work.queued):
        child = nodes[work.slots[at]]
        set_guess(child, work.results[at] if work.is_own[at] else WIN - work.results[at], 1.0)
        if shares_marks and _is_plain_mark(child.move):
            work.mark_values[child.move] = child.value


@inlined
def _for_mover(node: Node, seat: int, value: float) -> float:
    """Turns a value for this seat into one for whoever moved to the node, and back."""
    return value if node.seat == seat else WIN - value


@spliced
def _add_children(
    tree: Tree, nodes: Nodes, sheet: Sheet, node: Node, state: State, depth: int
) -> None:
    """Until they are judged, each is worth what the node is."""
    if state.phase != ROLLING and count_free(sheet, state) > _ENDGAME_CELLS:
        node.kind = SOME_MOVES
        list_moves(sheet, state, tree.rng, tree.moves, depth == 0)
    else:
        node.kind = ROLLS if state.phase == ROLLING else ALL_MOVES
        legal_moves(sheet, state, tree.moves)
    add_children(tree, nodes, node, state.seat)
    first = first_child(tree, node)
    for slot in range(first, first + node.children):
        set_guess(nodes[slot], _for_mover(node, state.seat, node.value), 1.0)


@inlined
def _odds(roll: Node) -> int:
    return 2 if roll.move & NUMBER_MASK == ANY_NUMBER else 1


@spliced
def _most_neglected_roll(tree: Tree, nodes: Nodes, node: Node) -> int:
    first = chosen = first_child(tree, node)
    least = math.inf
    for slot in range(first, first + node.children):
        attention = nodes[slot].visits / _odds(nodes[slot])
        if attention < least and not nodes[slot].proven:
            least, chosen = attention, slot
    return chosen


@kernel
def _update(tree: Tree, nodes: Nodes, node: Node) -> bool:
    """From its children. False for a roll that some outcomes have yet to be visited for."""
    first = first_child(tree, node)
    best, weighed, faces, all_proven = LOSS, 0.0, 0, True
    for slot in range(first, first + node.children):
        child = nodes[slot]
        if node.kind == ROLLS and not (child.visits or child.proven):
            return False
        best = max(best, child.value)
        weighed += _odds(child) * child.value
        faces += _odds(child)
        all_proven &= child.proven
    value = _for_mover(node, nodes[first].seat, weighed / faces if node.kind == ROLLS else best)
    is_won = best == WIN and node.kind != ROLLS
    add_visits(node, 1)
    if is_won or (all_proven and node.kind != SOME_MOVES):
        set_proven(node, value)
    else:
        set_guess(node, value, 1 / math.sqrt(node.visits + 1))
    return True


@spliced
def _descend(
    tree: Tree, nodes: Nodes, network: Network, work: Workspace, sheet: Sheet, state: State
) -> int:
    """Walk to the first new choice, filling `tree.path`. Returns the depth of the last node."""
    node, depth = nodes[ROOT], 0
    while not node.proven and depth < MAX_DEPTH:
        if state.phase == OVER:
            set_proven(node, for_seat(node.seat, final_result(state)))
            break
        if not keep_children(tree, nodes, node):
            _add_children(tree, nodes, sheet, node, state, depth)
            parent = nodes[tree.path[max(depth - 1, 0)]]
            if node.kind == ROLLS:
                work.last_roll = node.address
                for mark in range(len(work.mark_values)):
                    work.mark_values[mark] = _UNKNOWN
            # A forced move is passed over, unless it is the first after a roll or at the root.
            elif node.children > 1 or depth == 0 or parent.kind == ROLLS:
                shares_marks = parent.kind == ROLLS and parent.address == work.last_roll
                _judge_children(tree, nodes, network, work, sheet, node, state, shares_marks)
                _update(tree, nodes, node)
                break
        depth += 1
        if node.kind == ROLLS:
            tree.path[depth] = _most_neglected_roll(tree, nodes, node)
        else:
            tree.path[depth] = child_to_visit(tree, nodes, node, _CURIOSITY)
        node = nodes[tree.path[depth]]
        play(sheet, state, node.move)
    return depth


@entry
def search(
    tree: Tree,
    nodes: Nodes,
    network: Network,
    work: Workspace,
    sheet: Sheet,
    root: State,
    visits: int,
) -> int:
    """Returns how many visits it made: fewer only once the root is proven."""
    done = 0
    while done < visits and not nodes[ROOT].proven:
        depth = _descend(tree, nodes, network, work, sheet, clone(root))
        tree.deepest = max(tree.deepest, depth + 1)
        while depth and _update(tree, nodes, nodes[tree.path[depth - 1]]):
            depth -= 1
        done += 1
    return done
