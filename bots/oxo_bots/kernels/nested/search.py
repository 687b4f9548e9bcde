"""UCT for the nested games, with proofs."""

from oxo_bots.kernels.intrinsics import clone
from oxo_bots.kernels.jit import entry, spliced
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
from oxo_bots.kernels.pool import ROOT, Node, Nodes, Tree, add_children, keep_children
from oxo_bots.kernels.tree import back_up, most_urgent_child, prove, result_of

EXPLORATION = 0.55
_VISITS_TO_EXPAND = 4  # Most leaves are never seen again; children for them would cost time.


@spliced
def _expand(tree: Tree, nodes: Nodes, node: Node, state: State, is_root: bool) -> bool:
    """Give a leaf children, if it has earned them. A move that wins is the only one needed."""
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


@spliced
def _descend(tree: Tree, nodes: Nodes, state: State) -> tuple[int, float]:
    """Walk to a leaf, filling `tree.path`. Returns its depth and a result for it."""
    node, depth = nodes[ROOT], 0
    while not node.proven:
        if not keep_children(tree, nodes, node):
            if is_over(state):
                prove(node, final_result(state))
                break
            if not _expand(tree, nodes, node, state, depth == 0):
                return depth, play_out(state, tree.rng)
        depth += 1
        tree.path[depth] = most_urgent_child(tree, nodes, node, EXPLORATION)
        node = nodes[tree.path[depth]]
        play(state, node.move)
    return depth, result_of(node)


@entry
def search(tree: Tree, nodes: Nodes, root: State, descents: int) -> int:
    """Returns how many descents it made: fewer only once the root is proven."""
    for done in range(descents):
        if nodes[ROOT].proven:
            return done
        depth, result = _descend(tree, nodes, clone(root))
        back_up(tree, nodes, depth, result)
    return descents
