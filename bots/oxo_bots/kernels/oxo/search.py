"""Tree search for OXO, with chance nodes and proofs.

A new decision node has all its children judged at once, and the best of them stands in for a
playout's result. That is far less noisy than rolling dice to the end of the game.
"""

import math

from oxo_bots.kernels.intrinsics import clone
from oxo_bots.kernels.jit import entry, spliced
from oxo_bots.kernels.moves import LOSS, for_seat
from oxo_bots.kernels.oxo.candidates import SAMPLED_MARKS, list_candidates
from oxo_bots.kernels.oxo.legal import count_free, legal_moves
from oxo_bots.kernels.oxo.playout import play_out
from oxo_bots.kernels.oxo.rules import final_result, play
from oxo_bots.kernels.oxo.state import ANY_NUMBER, OVER, ROLLING, Sheet, State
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
from oxo_bots.kernels.tree import back_up, most_urgent_child, prove, result_of

EXPLORATION = 0.45
_JUDGEMENT_VISITS = 8  # How many results a child's first judgement weighs as.
_ENDGAME_CELLS = 3  # From here every legal move is searched, so losses can be proven too.

_SYMBOL_FACES, _NUMBER_FACES = 3, 10
# A chance node deals the 30 equally likely rolls in turn, which is steadier than drawing them.
# This stride visits them all, and spreads the jokers out.
_ROLL_STRIDE = 7


@spliced
def _judge_children(tree: Tree, nodes: Nodes, node: Node, sheet: Sheet, state: State) -> float:
    """Returns the result of the mover's best."""
    first, best = first_child(tree, node), LOSS
    for slot in range(first, first + node.children):
        child, after = nodes[slot], clone(state)
        play(sheet, after, child.move)
        child.value = for_seat(state.seat, play_out(sheet, after))
        child.visits = _JUDGEMENT_VISITS
        child.uncertainty = 1 / math.sqrt(_JUDGEMENT_VISITS)
        best = max(best, child.value)
    return for_seat(state.seat, best)


@spliced
def _expand(tree: Tree, nodes: Nodes, node: Node, sheet: Sheet, state: State) -> None:
    if state.phase != ROLLING and count_free(sheet, state) > _ENDGAME_CELLS:
        node.kind = SOME_MOVES
        list_candidates(sheet, state, tree.rng, tree.moves, SAMPLED_MARKS)
    else:
        node.kind = ROLLS if state.phase == ROLLING else ALL_MOVES
        legal_moves(sheet, state, tree.moves)
    add_children(tree, nodes, node, state.seat)


@spliced
def _next_roll(tree: Tree, node: Node) -> int:
    deal = (node.visits + node.address) * _ROLL_STRIDE
    number = min(deal % _NUMBER_FACES, ANY_NUMBER)
    symbol = deal % _SYMBOL_FACES if node.children > ANY_NUMBER + 1 else 0
    return first_child(tree, node) + symbol * (ANY_NUMBER + 1) + number


@spliced
def _descend(tree: Tree, nodes: Nodes, sheet: Sheet, state: State) -> tuple[int, float]:
    """Walk to the first new choice, filling `tree.path`. Returns its depth and a result for it."""
    node, depth = nodes[ROOT], 0
    while not node.proven:
        if state.phase == OVER:
            prove(node, final_result(state))
            break
        if depth == MAX_DEPTH:
            return depth, play_out(sheet, state)
        if not keep_children(tree, nodes, node):
            _expand(tree, nodes, node, sheet, state)
            if node.children > 1 and node.kind != ROLLS:
                return depth, _judge_children(tree, nodes, node, sheet, state)
        depth += 1
        if node.kind == ROLLS:
            tree.path[depth] = _next_roll(tree, node)
        else:
            tree.path[depth] = most_urgent_child(tree, nodes, node, EXPLORATION)
        node = nodes[tree.path[depth]]
        play(sheet, state, node.move)
    return depth, result_of(node)


@entry
def search(tree: Tree, nodes: Nodes, sheet: Sheet, root: State, descents: int) -> int:
    """Returns how many descents it made: fewer only once the root is proven."""
    done = 0
    while done < descents and not nodes[ROOT].proven:
        depth, result = _descend(tree, nodes, sheet, clone(root))
        back_up(tree, nodes, depth, result)
        done += 1
    return done
