"""MCTS for the nested games: UCT with random playouts and a solver."""

from oxo_bots.kernels.intrinsics import clone
from oxo_bots.kernels.jit import entry_point, numba_inlined
from oxo_bots.kernels.moves import NO_MOVE, add_move
from oxo_bots.kernels.nested.playout import play_out
from oxo_bots.kernels.nested.rules import (
    State,
    final_result,
    is_over,
    legal_moves,
    play,
    winning_move,
)
from oxo_bots.kernels.pool import ROOT, Node, Nodes, Tree, add_children, retain_children
from oxo_bots.kernels.tree import backpropagate, mark_proven, result_of, select_ucb1

EXPLORATION = 0.55
_VISITS_TO_EXPAND = 4  # Most leaves are never visited again, so expanding them would waste time.


@numba_inlined
def _expand(tree: Tree, nodes: Nodes, node: Node, state: State, is_root: bool) -> bool:
    """Expand a leaf if it has had enough visits, and return whether it was expanded.

    If a move wins the game, that move is the only child.
    """
    move = winning_move(state)
    if move != NO_MOVE:
        tree.moves.count = 0
        add_move(tree.moves, move)
    elif is_root or node.visits >= _VISITS_TO_EXPAND:
        legal_moves(state, tree.moves)
    else:
        return False
    add_children(tree, nodes, node, state.seat)
    return True


@numba_inlined
def _select_leaf(tree: Tree, nodes: Nodes, state: State) -> tuple[int, float]:
    """Walk to a leaf, filling `tree.path`. Return the leaf's depth and a result for it."""
    node, depth = nodes[ROOT], 0
    while not node.proven:
        if not retain_children(tree, nodes, node):
            if is_over(state):
                mark_proven(node, final_result(state))
                break
            if not _expand(tree, nodes, node, state, depth == 0):
                return depth, play_out(state, tree.rng)
        depth += 1
        tree.path[depth] = select_ucb1(tree, nodes, node, EXPLORATION)
        node = nodes[tree.path[depth]]
        play(state, node.move)
    return depth, result_of(node)


@entry_point
def search(tree: Tree, nodes: Nodes, root: State, iterations: int) -> int:
    """Run MCTS. Return the number of iterations, which is lower only if the root gets proven."""
    for done in range(iterations):
        if nodes[ROOT].proven:
            return done
        depth, result = _select_leaf(tree, nodes, clone(root))
        backpropagate(tree, nodes, depth, result)
    return iterations
