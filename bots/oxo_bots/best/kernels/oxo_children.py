"""Evaluates all the children of an OXO decision at once.

The network knows only some kinds of position, so each child is first played on greedily to one.
"""

from typing import Annotated

import numpy as np

from oxo_bots.best.kernels.backup import set_estimate, set_proven
from oxo_bots.best.kernels.network import (
    MAX_QUEUED,
    Inputs,
    Network,
    Queue,
    accumulate,
    enqueue,
    evaluate_queue,
    set_accumulator,
)
from oxo_bots.best.kernels.oxo_boards import Summaries, Survey
from oxo_bots.best.kernels.oxo_inputs import list_inputs
from oxo_bots.best.kernels.oxo_moves import is_scoring
from oxo_bots.kernels.intrinsics import clone, lowest_bit
from oxo_bots.kernels.jit import inlined, kernel, numba_inlined
from oxo_bots.kernels.moves import LOSS, NO_MOVE, WIN, for_seat
from oxo_bots.kernels.oxo.playout import greedy_move, has_completions
from oxo_bots.kernels.oxo.rules import final_result, may_reroll, plain_marks, play
from oxo_bots.kernels.oxo.state import (
    END,
    MARK,
    OVER,
    PICK,
    REROLL,
    ROLLED,
    ROLLING,
    Sheet,
    State,
    join_mark,
)
from oxo_bots.kernels.pool import SOME_MOVES, Node, Nodes, Tree, first_child
from oxo_bots.kernels.structs import Array, Int64, Struct

_UNKNOWN = -1.0


class Workspace(Struct):
    """One thread's scratch space."""

    queue: Queue
    survey: Survey
    inputs: Inputs
    is_own: Annotated[Array, (np.uint8, MAX_QUEUED)]
    """Whether the mover in each queued position is the same player as in its parent."""
    mark_values: Annotated[Array, (np.float64, 512)]
    last_roll: Int64
    """`mark_values` holds each mark's value after the roll with this node address."""


@inlined
def begin_roll(work: Workspace, roll: Node) -> None:
    """Forget the marks' values, which hold for the outcomes of one roll only."""
    work.last_roll = roll.address
    for mark in range(len(work.mark_values)):
        work.mark_values[mark] = _UNKNOWN


@inlined
def _is_plain_mark(move: int) -> bool:
    return move < PICK


@numba_inlined
def _blocking_mark(sheet: Sheet, state: State) -> int:
    """A die mark on a cell where the other symbol would score, or NO_MOVE."""
    for symbol in range(2):
        for board in range(sheet.boards):
            cells = state.scoring[symbol ^ 1, board] & plain_marks(sheet, state, symbol, board)
            if cells:
                return MARK | join_mark(symbol, board, lowest_bit(cells))
    return NO_MOVE


@kernel
def quiescence_move(sheet: Sheet, state: State) -> int:
    """A greedy move towards a position that the network can evaluate, or NO_MOVE if this is one.

    The network knows only the positions before a roll or before an x2 mark.
    """
    if state.phase == OVER or state.phase == ROLLING:
        return NO_MOVE
    move = greedy_move(sheet, state)
    if state.phase == ROLLED and not is_scoring(state, move):
        block = _blocking_mark(sheet, state)
        move = move if block == NO_MOVE else block
    return move if _is_plain_mark(move) or not state.x2 else NO_MOVE


@kernel
def _enqueue(
    network: Network, work: Workspace, cache: Summaries, sheet: Sheet, state: State, slot: int
) -> int:
    list_inputs(sheet, state, cache, work.survey, work.inputs)
    at = enqueue(network, work.queue, work.inputs.kind, slot)
    for group in range(network.groups):
        set_accumulator(work.queue, at, group, accumulate(network, work.inputs, group))
    return at


@numba_inlined
def evaluate_children(
    tree: Tree,
    nodes: Nodes,
    network: Network,
    work: Workspace,
    cache: Summaries,
    sheet: Sheet,
    node: Node,
    state: State,
    shares_marks: bool,
) -> None:
    """Give each child a first value.

    Most marks fit several outcomes of one roll. With `shares_marks`, such a mark is evaluated once,
    and its value is reused for the other outcomes. Where the mover could end the turn or `reroll`
    for a chain, both are evaluated, and the better one counts.
    """
    first, queue = first_child(tree, node), work.queue
    queue.count = 0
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
        child.value, move = LOSS, quiescence_move(sheet, after)
        while move != NO_MOVE:
            is_own_end = move == END and after.seat == state.seat
            if is_own_end and may_reroll(after) and has_completions(sheet, after):
                rerolled = clone(after)
                play(sheet, rerolled, REROLL)
                work.is_own[_enqueue(network, work, cache, sheet, rerolled, slot)] = True
            play(sheet, after, move)
            move = quiescence_move(sheet, after)
        if after.phase != OVER:
            at = _enqueue(network, work, cache, sheet, after, slot)
            work.is_own[at] = after.seat == state.seat
        elif ends_the_game:
            set_proven(child, for_seat(state.seat, final_result(after)))
        else:
            set_estimate(child, for_seat(state.seat, final_result(after)), 1.0)
    evaluate_queue(network, queue)
    for at in range(queue.count):
        child = nodes[queue.slots[at]]
        value = queue.results[at] if work.is_own[at] else WIN - queue.results[at]
        set_estimate(child, max(child.value, value), 1.0)
        if shares_marks and _is_plain_mark(child.move):
            work.mark_values[child.move] = child.value
