"""MCTS for OXO, with chance nodes and a solver.

When a decision node is expanded, all its children are evaluated at once, and the best of their
values is backpropagated. That is far less noisy than rolling dice to the end of the game.
"""

import math

from oxo_bots.kernels.intrinsics import clone
from oxo_bots.kernels.jit import entry_point, numba_inlined
from oxo_bots.kernels.moves import LOSS, for_seat
from oxo_bots.kernels.oxo.candidates import SAMPLED_MARKS, list_candidates
from oxo_bots.kernels.oxo.playout import play_out
from oxo_bots.kernels.oxo.rules import count_free, final_result, legal_moves, play
from oxo_bots.kernels.oxo.state import ANY_NUMBER, OVER, ROLLING, Sheet, State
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
from oxo_bots.kernels.tree import backpropagate, mark_proven, result_of, select_ucb1

EXPLORATION = 0.45
_PRIOR_VISITS = 8  # A child's first evaluation counts as this many visits.
# With this few free cells every legal move is searched, so that losses can be proven too.
_ENDGAME_CELLS = 3

_SYMBOL_FACES, _NUMBER_FACES = 3, 10
# A chance node cycles through the 30 equally likely rolls, which has less variance than drawing
# them at random. This stride visits all of them, and spreads the jokers out.
_ROLL_STRIDE = 7


@numba_inlined
def _evaluate_children(tree: Tree, nodes: Nodes, node: Node, sheet: Sheet, state: State) -> float:
    """Give each child a first value, and return seat 0's result after the mover's best child."""
    first, best = first_child(tree, node), LOSS
    for slot in range(first, first + node.children):
        child, after = nodes[slot], clone(state)
        play(sheet, after, child.move)
        child.value = for_seat(state.seat, play_out(sheet, after))
        child.visits = _PRIOR_VISITS
        child.uncertainty = 1 / math.sqrt(_PRIOR_VISITS)
        best = max(best, child.value)
    return for_seat(state.seat, best)


@numba_inlined
def _expand(tree: Tree, nodes: Nodes, node: Node, sheet: Sheet, state: State) -> None:
    if state.phase != ROLLING and count_free(sheet, state) > _ENDGAME_CELLS:
        node.kind = SOME_MOVES
        list_candidates(sheet, state, tree.rng, tree.moves, SAMPLED_MARKS)
    else:
        node.kind = CHANCE if state.phase == ROLLING else ALL_MOVES
        legal_moves(sheet, state, tree.moves)
    add_children(tree, nodes, node, state.seat)


@numba_inlined
def _next_roll(tree: Tree, node: Node) -> int:
    """Return the slot of the roll that this chance node visits next."""
    index = (node.visits + node.address) * _ROLL_STRIDE
    number = min(index % _NUMBER_FACES, ANY_NUMBER)
    symbol = index % _SYMBOL_FACES if node.children > ANY_NUMBER + 1 else 0
    return first_child(tree, node) + symbol * (ANY_NUMBER + 1) + number


@numba_inlined
def _select_leaf(tree: Tree, nodes: Nodes, sheet: Sheet, state: State) -> tuple[int, float]:
    """Walk to a new decision node, filling `tree.path`. Return its depth and a result for it."""
    node, depth = nodes[ROOT], 0
    while not node.proven:
        if state.phase == OVER:
            mark_proven(node, final_result(state))
            break
        if depth == MAX_DEPTH:
            return depth, play_out(sheet, state)
        if not retain_children(tree, nodes, node):
            _expand(tree, nodes, node, sheet, state)
            if node.children > 1 and node.kind != CHANCE:
                return depth, _evaluate_children(tree, nodes, node, sheet, state)
        depth += 1
        if node.kind == CHANCE:
            tree.path[depth] = _next_roll(tree, node)
        else:
            tree.path[depth] = select_ucb1(tree, nodes, node, EXPLORATION)
        node = nodes[tree.path[depth]]
        play(sheet, state, node.move)
    return depth, result_of(node)


@entry_point
def search(tree: Tree, nodes: Nodes, sheet: Sheet, root: State, iterations: int) -> int:
    """Run MCTS. Return the number of iterations, which is lower only if the root gets proven."""
    done = 0
    while done < iterations and not nodes[ROOT].proven:
        depth, result = _select_leaf(tree, nodes, sheet, clone(root))
        backpropagate(tree, nodes, depth, result)
        done += 1
    return done
