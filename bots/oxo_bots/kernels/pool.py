"""The memory of a search tree: a ring buffer of nodes, which drops those that go unvisited.

A node's children lie side by side. They are allocated at the ring's *front*, an address that only
ever counts up. A *slot* is an index into the array of nodes, and is that address modulo the ring's
size. When a search passes through children that the front will soon overwrite, it copies them to
the front. All others are overwritten in time, and their parent becomes a leaf again but keeps its
statistics.

So memory is bounded, a search never has to stop for lack of it, and moving the root costs nothing.
"""

from typing import TYPE_CHECKING, Annotated

import numpy as np

from oxo_bots.kernels.jit import entry_point, inlined, kernel
from oxo_bots.kernels.moves import MAX_MOVES, MoveList
from oxo_bots.kernels.rng import Rng
from oxo_bots.kernels.structs import Array, Byte, Flag, Int64, Struct, dtype_of, paged_array

ROOT = 0
"""The root's slot, which is outside the ring."""
MAX_DEPTH = 128
MAX_VISITS = 2**32 - 1
"""A node's visit count stops here, and its value then becomes a moving average."""
UNVISITED = 1000.0
"""The uncertainty of a move that has no visit. It is large enough to be selected first."""

ALL_MOVES, SOME_MOVES, CHANCE = range(3)
"""A node's kind says whether its children are all the legal moves, only some of them, or rolls.

A node with only some of the moves is not proven lost when all of those lose.
"""


class Node(Struct):
    """A position in the tree, with the move that led to it."""

    value: Annotated[float, np.float64]
    """The expected result for `seat`. It is exact once the node is `proven`."""
    address: Annotated[int, np.uint32]
    """The address of the first child. 32 bits suffice, as no node outlives two laps of the ring."""
    visits: Annotated[int, np.uint32]
    uncertainty: Annotated[float, np.float32]
    """Selection multiplies this by the exploration weight, and adds it to the value."""
    minimax: Annotated[float, np.float32]
    """Only `best` uses this. It is the value if both sides make the moves that look best."""
    move: Annotated[int, np.int16]
    children: Annotated[int, np.int16]
    seat: Byte
    """The seat that made `move`."""
    proven: Flag
    has_draw: Flag
    """Whether a child is a proven draw, so that the player to move here need not do worse."""
    kind: Byte


class Tree(Struct):
    """The state of the ring, and the scratch space of one search."""

    ring_size: Int64
    """This is a power of two. Half of it must hold the children of every node on one path."""
    front: Int64
    max_depth: Int64
    path: Annotated[Array, (np.uint32, MAX_DEPTH + 1)]
    """The slots from the root to the current leaf."""
    rng: Rng
    moves: MoveList


if TYPE_CHECKING:
    Nodes = list[Node]
else:
    Nodes = Annotated[Array, Node]


def allocate(megabytes: int) -> tuple[Tree, Nodes]:
    """Make a tree whose ring is the largest power of two that fits in this much memory."""
    fitting = (megabytes << 20) // dtype_of(Node).itemsize
    tree = Tree.zeroed()
    tree.ring_size = 1 << fitting.bit_length() - 1
    # Children that start near the ring's end run on past it, so that they stay side by side.
    nodes = paged_array(Node, 1 + tree.ring_size + MAX_MOVES)
    return tree, nodes  # type: ignore[return-value]


@inlined
def first_child(tree: Tree, node: Node) -> int:
    return 1 + (node.address & tree.ring_size - 1)


@inlined
def _age(tree: Tree, node: Node) -> int:
    """How far the front has advanced since this node's children were allocated."""
    return tree.front - node.address & 0xFFFF_FFFF


@inlined
def has_children(tree: Tree, node: Node) -> bool:
    """Whether the node was expanded, and its children are not about to be overwritten."""
    return node.children > 0 and _age(tree, node) <= tree.ring_size - MAX_MOVES


@inlined
def _make_leaf(node: Node, move: int, seat: int) -> None:
    node.value = 0.0
    node.address = 0
    node.visits = 0
    node.uncertainty = UNVISITED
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
def retain_children(tree: Tree, nodes: Nodes, node: Node) -> bool:
    """Return whether the node has children, and keep any safe for the rest of this iteration."""
    if not has_children(tree, node):
        return False
    if _age(tree, node) > tree.ring_size >> 1:
        _copy_children_to_front(tree, nodes, node)
    return True


@inlined
def add_children(tree: Tree, nodes: Nodes, node: Node, seat: int) -> None:
    """Give the node a new leaf for each move in `tree.moves`."""
    node.address = tree.front
    node.children = tree.moves.count
    node.has_draw = False
    tree.front += node.children
    first = first_child(tree, node)
    for offset in range(tree.moves.count):
        _make_leaf(nodes[first + offset], tree.moves.codes[offset], seat)


@entry_point
def clear(tree: Tree, nodes: Nodes) -> None:
    tree.front = 0
    _make_leaf(nodes[ROOT], 0, 0)


@entry_point
def advance_root(tree: Tree, nodes: Nodes, move: int) -> bool:
    """Make this move's child the root. Return False if there is none, or it was never expanded."""
    root = nodes[ROOT]
    if has_children(tree, root):
        first = first_child(tree, root)
        for slot in range(first, first + root.children):
            if nodes[slot].move == move and has_children(tree, nodes[slot]):
                nodes[ROOT] = nodes[slot]
                return True
    return False
