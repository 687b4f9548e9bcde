"""Best-first search for the nested games. Each visit gives a leaf its children, and judges them.

A node's value blends its minimax value with the average of all the minimax values that it has had.
The first follows a refutation at once; the second evens out the network's errors.
"""

import math
from typing import TYPE_CHECKING, Annotated

import numpy as np

from oxo_bots.best.kernels.backup import add_visits, set_guess, set_proven
from oxo_bots.best.kernels.nested_inputs import (
    board_key,
    exits_input,
    large_key,
    send_for,
    sums_of,
    threat_on,
    threatened_boards,
)
from oxo_bots.best.kernels.network import Network, Workspace, enqueue, judge_queue, set_sums
from oxo_bots.best.kernels.vectors import row
from oxo_bots.kernels.intrinsics import clone
from oxo_bots.kernels.jit import entry, inlined, kernel
from oxo_bots.kernels.moves import LOSS, NO_MOVE, WIN, add_move, for_seat
from oxo_bots.kernels.nested.rules import (
    ALL_NINE,
    ANY_BOARD,
    BOARD_SHIFT,
    State,
    final_result,
    legal_moves,
    line_boards,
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
    keep_children,
)
from oxo_bots.kernels.structs import Array, Int64, Struct, paged_array
from oxo_bots.kernels.tree import child_to_visit

_BLEND = 0.25  # The minimax value's share.
_EXPLORATION, _WIDENING = 0.16, 0.048
_SHARPNESS = 8.0
# A child gets a run of visits, this share of those it has had, before its parent chooses again.
# So most visits start a few moves above their leaf, and not at the root.
_RUN_SHIFT = 4
LONGEST_RUN = 64
"""Every run ends at a multiple of this, so a search may be cut there without changing it."""
CAUTION = 0.3
"""How much a move's lack of visits counts against it in the final choice."""
_MOST_PLIES = 81
_OLD_BOARD, _NEW_BOARD, _TARGET, _LARGE_BOARD, _EXITS = range(5)


class Step(Struct):
    """A node on the path that the search is on."""

    slot: Int64
    began: Int64
    ends: Int64
    """Its run of visits, counted as the whole search's are."""
    state: State


if TYPE_CHECKING:
    Path = list[Step]
else:
    Path = Annotated[Array, Step]


def new_path() -> Path:
    return paged_array(Step, _MOST_PLIES + 1)  # type: ignore[return-value]


@inlined
def _queue_children(tree: Tree, nodes: Nodes, work: Workspace, node: Node, state: State) -> None:
    """Prove those that end the game or lose at once. For the rest, note what the move changes."""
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
        elif threats & line_boards(after) & playable_boards(after):
            set_proven(child, LOSS)
        else:
            at = np.uint64(enqueue(work, after.target, slot))
            threats = my_threats & ~(1 << board) | threat_on(after, mover, board)
            work.parts[at, _OLD_BOARD] = board_key(state, opponent, board, False)
            work.parts[at, _NEW_BOARD] = send_for(work, board_key(after, opponent, board, False))
            work.parts[at, _LARGE_BOARD] = large_key(after)
            work.parts[at, _EXITS] = exits_input(after, threats)
            if after.target != ANY_BOARD:
                work.parts[at, _TARGET] = send_for(
                    work, board_key(after, opponent, after.target, True)
                )


@inlined
def _promise(shortfall: float) -> float:
    return 1 / (1 + shortfall * _SHARPNESS) ** 2


@inlined
def _set_guesses(nodes: Nodes, work: Workspace) -> None:
    """The children share one unit of uncertainty, by how near to the best each looks."""
    least, total = WIN, 0.0
    for at in range(work.queued):
        least = min(least, work.results[np.uint64(at)])
    for at in range(work.queued):
        total += _promise(work.results[np.uint64(at)] - least)
    for at in range(work.queued):
        result = work.results[np.uint64(at)]
        set_guess(nodes[work.slots[np.uint64(at)]], WIN - result, _promise(result - least) / total)


@kernel
def _judge_children(
    tree: Tree, nodes: Nodes, network: Network, work: Workspace, node: Node, state: State
) -> None:
    _queue_children(tree, nodes, work, node, state)
    boards = sums_of(network, work, board_key(state, state.seat ^ 1, 0, False))
    for board in range(1, 9):
        boards += sums_of(network, work, board_key(state, state.seat ^ 1, board, False))
    for place in range(work.queued):
        at = np.uint64(place)
        sums = boards + row(network.inputs, work.parts[at, _EXITS])
        sums -= sums_of(network, work, work.parts[at, _OLD_BOARD])
        sums += sums_of(network, work, work.parts[at, _NEW_BOARD])
        sums += sums_of(network, work, work.parts[at, _LARGE_BOARD])
        if work.heads[at] != ANY_BOARD:
            sums += sums_of(network, work, work.parts[at, _TARGET])
        set_sums(work, place, sums)
    judge_queue(network, work)
    _set_guesses(nodes, work)


@inlined
def _expand(
    tree: Tree, nodes: Nodes, network: Network, work: Workspace, node: Node, state: State
) -> None:
    move = winning_move(state)
    if move == NO_MOVE:
        legal_moves(state, tree.moves)
        add_children(tree, nodes, node, state.seat)
        _judge_children(tree, nodes, network, work, node, state)
    else:
        tree.moves.count = 0
        add_move(tree.moves, move)
        add_children(tree, nodes, node, state.seat)
        set_proven(nodes[first_child(tree, node)], WIN)


@inlined
def _update(tree: Tree, nodes: Nodes, node: Node, visits: int) -> None:
    """From its children, after so many more visits."""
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
def _curiosity(node: Node) -> float:
    """As in PUCT, but growing faster: a long search gains more by looking wide."""
    root = math.sqrt(node.visits + 1)
    return root * (_EXPLORATION + _WIDENING * math.sqrt(root))


@entry
def search(
    tree: Tree,
    nodes: Nodes,
    network: Network,
    work: Workspace,
    path: Path,
    root: State,
    visits: int,
) -> int:
    """Returns how many visits it made: fewer only once the root is proven."""
    top = path[0]
    top.slot, top.began, top.ends, top.state = ROOT, 0, visits, root
    depth = done = 0
    while depth or (done < visits and not nodes[ROOT].proven):
        step = path[np.uint64(depth)]
        node = nodes[np.uint64(step.slot)]
        if keep_children(tree, nodes, node):
            depth += 1
            below = path[np.uint64(depth)]
            below.slot = child_to_visit(tree, nodes, node, _curiosity(node))
            child = nodes[np.uint64(below.slot)]
            wanted = done + 1 + (child.visits >> _RUN_SHIFT)
            below.began, below.ends = done, min(wanted, step.ends, (done | LONGEST_RUN - 1) + 1)
            below.state = step.state
            play(below.state, child.move)
            continue
        _expand(tree, nodes, network, work, node, step.state)
        tree.deepest = max(tree.deepest, depth + 1)
        done += 1
        _update(tree, nodes, node, 1)
        while depth and (done >= step.ends or node.proven):
            run = done - step.began
            depth -= 1
            step = path[np.uint64(depth)]
            node = nodes[np.uint64(step.slot)]
            _update(tree, nodes, node, run)
    return done
