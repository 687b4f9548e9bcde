"""Evaluates all the children of a nested position at once.

They differ from their parent in a few parts, so each one's accumulator is an edit of a shared sum.
"""

from typing import Annotated

import numpy as np

from oxo_bots.best.kernels.backup import set_estimate, set_proven
from oxo_bots.best.kernels.nested_inputs import (
    Memo,
    board_key,
    large_key,
    mobility_input,
    part_accumulator,
    prefetch_part,
    pressure_input,
    target_key,
    threat_on,
    threatened_boards,
)
from oxo_bots.best.kernels.network import (
    Network,
    Queue,
    enqueue,
    evaluate_queue,
    input_row,
    set_accumulator,
)
from oxo_bots.best.kernels.transpositions import Transpositions
from oxo_bots.kernels.intrinsics import clone
from oxo_bots.kernels.jit import inlined, kernel
from oxo_bots.kernels.moves import LOSS, WIN, for_seat
from oxo_bots.kernels.nested.rules import (
    ALL_NINE,
    ANY_BOARD,
    BOARD_SHIFT,
    CELL_MASK,
    State,
    final_result,
    game_winning_boards,
    play,
    playable_boards,
)
from oxo_bots.kernels.pool import Node, Nodes, Tree, first_child
from oxo_bots.kernels.structs import Array, Struct

# The higher this is, the more of the prior goes to the children that look best.
_SHARPNESS = 8.0
# These are the columns of `Workspace.parts`.
_OLD_BOARD, _NEW_BOARD, _TARGET, _LARGE_BOARD, _MOBILITY, _PRESSURE = range(6)
_NO_PART, _CELLS = 0, 81


class Workspace(Struct):
    """One thread's scratch space, for one network."""

    memo: Memo
    queue: Queue
    transpositions: Transpositions
    board_keys: Annotated[Array, (np.int32, 9)]
    """The keys of the parent's small boards, as the children's mover sees them."""
    parts: Annotated[Array, (np.int32, (_CELLS, 6))]
    """For each queued position, the keys and inputs in which it differs from its parent."""


@inlined
def _queue_children(
    tree: Tree, nodes: Nodes, network: Network, work: Workspace, node: Node, state: State
) -> None:
    """Prove the children that end the game or lose at once, and queue the rest for the network."""
    mover, opponent, memo = state.seat, state.seat ^ 1, work.memo
    my_threats, their_threats = threatened_boards(state, mover), threatened_boards(state, opponent)
    for board in range(9):
        work.board_keys[board] = prefetch_part(memo, board_key(state, opponent, board))
    first, work.queue.count = first_child(tree, node), 0
    for slot in range(first, first + node.children):
        child, after = nodes[np.uint64(slot)], clone(state)
        board = child.move >> BOARD_SHIFT & CELL_MASK
        play(after, child.move)
        theirs = their_threats & ~(1 << board) | threat_on(after, opponent, board)
        if after.closed == ALL_NINE:
            set_proven(child, for_seat(mover, final_result(after)))
        elif theirs & game_winning_boards(after) & playable_boards(after):
            set_proven(child, LOSS)
        else:
            at = np.uint64(enqueue(network, work.queue, after.target, slot))
            mine = my_threats & ~(1 << board) | threat_on(after, mover, board)
            new_board, target = board_key(after, opponent, board), _NO_PART
            if after.target != ANY_BOARD:
                key = new_board if after.target == board else work.board_keys[after.target]
                target = prefetch_part(memo, target_key(key))
            work.parts[at, _OLD_BOARD] = work.board_keys[board]
            work.parts[at, _NEW_BOARD] = prefetch_part(memo, new_board)
            work.parts[at, _TARGET] = target
            work.parts[at, _LARGE_BOARD] = large_key(after, opponent)
            work.parts[at, _MOBILITY] = mobility_input(after, mine)
            work.parts[at, _PRESSURE] = pressure_input(after, theirs, mine)


@inlined
def _accumulate_children(network: Network, work: Workspace, state: State, group: int) -> None:
    """Compute one group of each queued child's accumulator, from the sum of what they share."""
    opponent, memo = state.seat ^ 1, work.memo
    large, old_board = large_key(state, opponent), work.parts[0, _OLD_BOARD]
    shared = part_accumulator(network, memo, group, large)
    for board in range(9):
        shared += part_accumulator(network, memo, group, work.board_keys[board])
    shared -= part_accumulator(network, memo, group, old_board)
    for place in range(work.queue.count):
        at = np.uint64(place)
        if work.parts[at, _OLD_BOARD] != old_board:
            shared += part_accumulator(network, memo, group, old_board)
            old_board = work.parts[at, _OLD_BOARD]
            shared -= part_accumulator(network, memo, group, old_board)
        accumulator = shared + part_accumulator(network, memo, group, work.parts[at, _NEW_BOARD])
        accumulator += input_row(network, group, work.parts[at, _MOBILITY])
        accumulator += input_row(network, group, work.parts[at, _PRESSURE])
        if work.parts[at, _TARGET] != _NO_PART:
            accumulator += part_accumulator(network, memo, group, work.parts[at, _TARGET])
        if work.parts[at, _LARGE_BOARD] != large:
            accumulator -= part_accumulator(network, memo, group, large)
            accumulator += part_accumulator(network, memo, group, work.parts[at, _LARGE_BOARD])
        set_accumulator(work.queue, place, group, accumulator)


@inlined
def _prior_weight(gap: float) -> float:
    return 1 / (1 + gap * _SHARPNESS) ** 2


@inlined
def _set_estimates(nodes: Nodes, queue: Queue) -> None:
    """Give each queued child its value, and a prior as its uncertainty.

    The priors add up to 1, and a child gets more the closer its value is to the best.
    """
    lowest, total = WIN, 0.0
    for at in range(queue.count):
        lowest = min(lowest, queue.results[np.uint64(at)])
    for at in range(queue.count):
        child, result = nodes[queue.slots[np.uint64(at)]], queue.results[np.uint64(at)]
        set_estimate(child, WIN - result, _prior_weight(result - lowest))
        total += child.uncertainty
    share = 1 / total
    for at in range(queue.count):
        nodes[queue.slots[np.uint64(at)]].uncertainty *= share


@kernel
def evaluate_children(
    tree: Tree, nodes: Nodes, network: Network, work: Workspace, node: Node, state: State
) -> None:
    _queue_children(tree, nodes, network, work, node, state)
    if work.queue.count:
        for group in range(network.groups):
            _accumulate_children(network, work, state, group)
        evaluate_queue(network, work.queue)
        _set_estimates(nodes, work.queue)
