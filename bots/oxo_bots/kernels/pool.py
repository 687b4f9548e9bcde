"""Where a search tree lives: a ring of nodes that forgets what has long gone unvisited.

A node's children lie side by side, at an address that only ever counts up and wraps round the
ring. Children that a search passes through are copied to the front before the front laps them.
The rest are overwritten, and their parent becomes a leaf again with its statistics intact. So
memory is bounded, a search never has to stop for it, and moving the root costs nothing.
"""

from typing import TYPE_CHECKING, Annotated

import numpy as np

from oxo_bots.kernels.jit import entry, inlined, kernel
from oxo_bots.kernels.moves import MAX_MOVES, MoveList
from oxo_bots.kernels.rng import Rng
from oxo_bots.kernels.structs import Array, Byte, Flag, Int64, Struct, dtype_of, paged_array

ROOT = 0
"""The root's slot, which is outside the ring."""
MAX_DEPTH = 128
MAX_VISITS = 2**32 - 1
"""The count stays here, and the value becomes a moving average."""
UNTRIED = 1000.0
"""The uncertainty of a move without a visit: enough to put it before any other."""

ALL_MOVES, SOME_MOVES, ROLLS = range(3)
"""A node's kind: what its children are. To lose with each of some moves proves nothing."""


class Node(Struct):
    value: Annotated[float, np.float64]
    """The expected result for `seat`; exact once `proven`."""
    address: Annotated[int, np.uint32]
    """Only its low bits, which is enough: none is kept for more than two laps."""
    visits: Annotated[int, np.uint32]
    uncertainty: Annotated[float, np.float32]
    minimax: Annotated[float, np.float32]
    """For `best`: the value if both sides make the moves that look best."""
    move: Annotated[int, np.int16]
    children: Annotated[int, np.int16]
    seat: Byte
    """Who made `move`."""
    proven: Flag
    has_draw: Flag
    """A child is a proven draw, so whoever chooses here need not do worse."""
    kind: Byte


class Tree(Struct):
    ring_size: Int64
    """A power of two. Half of it must hold the children of every node on one path."""
    front: Int64
    deepest: Int64
    path: Annotated[Array, (np.uint32, MAX_DEPTH + 1)]
    """The slots from the root to the present leaf."""
    rng: Rng
    moves: MoveList


if TYPE_CHECKING:
    Nodes = list[Node]
else:
    Nodes = Annotated[Array, Node]


def allocate(megabytes: int) -> tuple[Tree, Nodes]:
    fitting = (megabytes << 20) // dtype_of(Node).itemsize
    tree = Tree.zeroed()
    tree.ring_size = 1 << fitting.bit_length() - 1
    # Children that start at the ring's end run on past it, to stay side by side.
    nodes = paged_array(Node, 1 + tree.ring_size + MAX_MOVES)
    return tree, nodes  # type: ignore[return-value]


@inlined
def first_child(tree: Tree, node: Node) -> int:
    return 1 + (node.address & tree.ring_size - 1)


@inlined
def _age(tree: Tree, node: Node) -> int:
    return tree.front - node.address & 0xFFFF_FFFF


@inlined
def has_children(tree: Tree, node: Node) -> bool:
    return node.children > 0 and _age(tree, node) <= tree.ring_size - MAX_MOVES


@inlined
def _make_leaf(node: Node, move: int, seat: int) -> None:
    node.value = 0.0
    node.address = 0
    node.visits = 0
    node.uncertainty = UNTRIED
    node.move = move
    node.children = 0
    node.seat = seat
    node.proven = node.has_draw = False
    node.kind = ALL_MOVES


@kernel
def _copy_children_to_front(tree: Tree, nodes: Nodes, node: Node) -> None:
    source = first_child(tree, node)
    node.address = tree.front
    tree.front += node.children
    for offset in range(node.children):
        child = nodes[source + offset]
        child.children *= has_children(tree, child)
        nodes[first_child(tree, node) + offset] = child


@inlined
def keep_children(tree: Tree, nodes: Nodes, node: Node) -> bool:
    """Whether the node has children; if so, they stay where they are for this descent."""
    if not has_children(tree, node):
        return False
    if _age(tree, node) > tree.ring_size >> 1:
        _copy_children_to_front(tree, nodes, node)
    return True


@inlined
def add_children(tree: Tree, nodes: Nodes, node: Node, seat: int) -> None:
    """One for each of `tree.moves`."""
    node.address = tree.front
    node.children = tree.moves.count
    node.has_draw = False
    tree.front += node.children
    first = first_child(tree, node)
    for offset in range(tree.moves.count):
        _make_leaf(nodes[first + offset], tree.moves.codes[offset], seat)


@entry
def clear(tree: Tree, nodes: Nodes) -> None:
    tree.front = 0
    _make_leaf(nodes[ROOT], 0, 0)


@entry
def advance_root(tree: Tree, nodes: Nodes, move: int) -> bool:
    """Make the child for this move the root, if there is one and it has been searched."""
    root = nodes[ROOT]
    if has_children(tree, root):
        first = first_child(tree, root)
        for slot in range(first, first + root.children):
            if nodes[slot].move == move and has_children(tree, nodes[slot]):
                nodes[ROOT] = nodes[slot]
                return True
    return False
