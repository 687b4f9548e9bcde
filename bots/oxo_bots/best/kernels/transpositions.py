"""A transposition table for the nested games: nodes of the same position share their children."""

from typing import Annotated

import numpy as np

from oxo_bots.kernels.jit import inlined
from oxo_bots.kernels.nested.rules import State
from oxo_bots.kernels.pool import Node, Tree, has_children
from oxo_bots.kernels.structs import Array, Int64, Struct

_BITS = 16
_FACTORS = np.random.default_rng(0).integers(1 << 62, size=11) * 2 + 1


class Transpositions(Struct):
    """Where the children of the positions that were expanded lately are."""

    entries: Annotated[Array, (np.int64, (1 << _BITS, 2))]
    """Each holds a position's key, and `address << 8 | children` of its node."""
    tree_number: Int64
    """This is part of every key, so a new number empties the table."""


@inlined
def position_key(state: State) -> int:
    """A hash that leaves out the marks which no longer matter."""
    held = state.won[0] | state.won[1]
    large = state.won[0] | state.won[1] << 9 | state.closed << 18
    key = np.int64(large | state.target << 27 | state.seat << 31) * _FACTORS[9]
    for board in range(9):
        crosses, noughts = state.marks[0, board], state.marks[1, board]
        marks = crosses | noughts << (0 if held >> board & 1 else 9)
        key += np.int64(marks) * (state.closed >> board & 1 == 0) * _FACTORS[board]
    return int(key)


@inlined
def _slot_of(key: int) -> int:
    return key >> 64 - _BITS & (1 << _BITS) - 1


@inlined
def share_children(table: Transpositions, tree: Tree, node: Node, key: int) -> bool:
    """Give a leaf the children that its position has elsewhere in the tree, if it has any."""
    slot = np.uint64(_slot_of(key))
    if table.entries[slot, 0] != key + table.tree_number:
        return False
    node.address, node.children = table.entries[slot, 1] >> 8, table.entries[slot, 1] & 0xFF
    return has_children(tree, node)


@inlined
def remember_children(table: Transpositions, node: Node, key: int) -> None:
    slot = np.uint64(_slot_of(key))
    table.entries[slot, 0] = key + table.tree_number
    table.entries[slot, 1] = np.int64(node.address) << 8 | node.children
