"""Best-first search for the nested games. Each visit expands a leaf and evaluates its children.

A node's value blends its minimax value with the average of all the minimax values that it has had.
The minimax value follows a refutation at once, and the average evens out the network's errors.
"""

import math
from typing import TYPE_CHECKING, Annotated

import numpy as np

from oxo_bots.best.kernels.backup import add_visits, set_estimate, set_proven
from oxo_bots.best.kernels.nested_inputs import (
    board_key,
    large_key,
    mobility_input,
    part_accumulator,
    prefetch_part,
    threat_on,
    threatened_boards,
)
from oxo_bots.best.kernels.network import (
    Network,
    Workspace,
    enqueue,
    evaluate_queue,
    set_accumulator,
)
from oxo_bots.best.kernels.vectors import row
from oxo_bots.kernels.intrinsics import clone
from oxo_bots.kernels.jit import entry_point, inlined, kernel
from oxo_bots.kernels.moves import LOSS, NO_MOVE, WIN, add_move, for_seat
from oxo_bots.kernels.nested.rules import (
    ALL_NINE,
    ANY_BOARD,
    BOARD_SHIFT,
    State,
    final_result,
    game_winning_boards,
    legal_moves,
    play,
    playable_boards,
    winning_move,
)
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
# The higher this is, the more of the prior goes to the children that look best.
_SHARPNESS = 8.0
# A selected child gets a *run* of visits before its parent selects again. The run is one visit,
# plus a sixteenth of those that the child has had. So most visits start a few moves above their
# leaf, and not at the root.
_RUN_SHIFT = 4
MAX_RUN = 64
"""No run crosses a multiple of this many visits, so a slice may end there and change nothing."""
LCB_WEIGHT = 0.3
"""The final choice is by lower confidence bound: value - LCB_WEIGHT / sqrt(visits + 1)."""
_MAX_PLIES = 81
# These are the columns of `Workspace.parts`.
_OLD_BOARD, _NEW_BOARD, _TARGET, _LARGE_BOARD, _MOBILITY = range(5)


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
def _queue_children(tree: Tree, nodes: Nodes, work: Workspace, node: Node, state: State) -> None:
    """Prove the children that end the game or lose at once, and queue the rest for the network.

    For each queued child, this records the parts of the position that its move changes.
    """
    mover, opponent = state.seat, state.seat ^ 1
    my_threats, their_threats = threatened_boards(state, mover), threatened_boards(state, opponent)
    first, work.queued = first_child(tree, node), 0
    for slot in range(first, first + node.children):
        child, after = nodes[np.uint64(slot)], clone(state)
        board = child.move >> BOARD_SHIFT
        play(after, child.move)
        threats = their_threats & ~(1 << board) | threat_on(after, opponent, board)
        if after.closed == ALL_NINE:
            set_proven(child, for_seat(mover, final_result(after)))
        elif threats & game_winning_boards(after) & playable_boards(after):
            set_proven(child, LOSS)
        else:
            at = np.uint64(enqueue(work, after.target, slot))
            threats = my_threats & ~(1 << board) | threat_on(after, mover, board)
            work.parts[at, _OLD_BOARD] = board_key(state, opponent, board, False)
            work.parts[at, _NEW_BOARD] = prefetch_part(
                work, board_key(after, opponent, board, False)
            )
            work.parts[at, _LARGE_BOARD] = large_key(after)
            work.parts[at, _MOBILITY] = mobility_input(after, threats)
            if after.target != ANY_BOARD:
                work.parts[at, _TARGET] = prefetch_part(
                    work, board_key(after, opponent, after.target, True)
                )


@inlined
def _prior_weight(gap: float) -> float:
    return 1 / (1 + gap * _SHARPNESS) ** 2


@inlined
def _set_estimates(nodes: Nodes, work: Workspace) -> None:
    """Give each queued child its value, and a prior as its uncertainty.

    The priors add up to 1, and a child gets more the closer its value is to the best.
    """
    lowest, total = WIN, 0.0
    for at in range(work.queued):
        lowest = min(lowest, work.results[np.uint64(at)])
    for at in range(work.queued):
        total += _prior_weight(work.results[np.uint64(at)] - lowest)
    for at in range(work.queued):
        result = work.results[np.uint64(at)]
        set_estimate(
            nodes[work.slots[np.uint64(at)]], WIN - result, _prior_weight(result - lowest) / total
        )


@kernel
def _evaluate_children(
    tree: Tree, nodes: Nodes, network: Network, work: Workspace, node: Node, state: State
) -> None:
    """Evaluate the children incrementally, by editing one shared accumulator for each."""
    _queue_children(tree, nodes, work, node, state)
    boards = part_accumulator(network, work, board_key(state, state.seat ^ 1, 0, False))
    for board in range(1, 9):
        boards += part_accumulator(network, work, board_key(state, state.seat ^ 1, board, False))
    for place in range(work.queued):
        at = np.uint64(place)
        accumulator = boards + row(network.inputs, work.parts[at, _MOBILITY])
        accumulator -= part_accumulator(network, work, work.parts[at, _OLD_BOARD])
        accumulator += part_accumulator(network, work, work.parts[at, _NEW_BOARD])
        accumulator += part_accumulator(network, work, work.parts[at, _LARGE_BOARD])
        if work.heads[at] != ANY_BOARD:
            accumulator += part_accumulator(network, work, work.parts[at, _TARGET])
        set_accumulator(work, place, accumulator)
    evaluate_queue(network, work)
    _set_estimates(nodes, work)


@inlined
def _expand(
    tree: Tree, nodes: Nodes, network: Network, work: Workspace, node: Node, state: State
) -> None:
    move = winning_move(state)
    if move == NO_MOVE:
        legal_moves(state, tree.moves)
        add_children(tree, nodes, node, state.seat)
        _evaluate_children(tree, nodes, network, work, node, state)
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
    depth = done = 0
    while depth or (done < visits and not nodes[ROOT].proven):
        step = path[np.uint64(depth)]
        node = nodes[np.uint64(step.slot)]
        if retain_children(tree, nodes, node):
            depth += 1
            below = path[np.uint64(depth)]
            below.slot = select_child(tree, nodes, node, _exploration_weight(node))
            child = nodes[np.uint64(below.slot)]
            wanted = done + 1 + (child.visits >> _RUN_SHIFT)
            below.run_start, below.run_end = (
                done,
                min(wanted, step.run_end, (done | MAX_RUN - 1) + 1),
            )
            below.state = step.state
            play(below.state, child.move)
            continue
        _expand(tree, nodes, network, work, node, step.state)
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
