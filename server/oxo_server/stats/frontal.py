"""The exact inverse of a sparse positive definite matrix at its own entries, by the frontal method.

The rows are eliminated in order, a block at a time. The *front* is the later rows that share an
entry with an eliminated one, and is held as a dense matrix. On a ladder, versions meet those of
their own time and a few anchors, so in a good order the front stays small.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import reverse_cuthill_mckee

from oxo_server.stats.precision import Floats, Indexes

_BLOCK = 192
# A row that meets everyone ruins the order, so we try leaving this many of the fullest to the end.
_HUB_COUNTS = (1, 8, 32, 128, 512)


class _Block(NamedTuple):
    """What eliminating one block of rows leaves."""

    entries: Indexes
    at: tuple[Indexes, Indexes]
    """Where those entries of the matrix are among the block's rows and its front."""
    carried: Indexes
    """Where the last block's front is among them."""
    front: Indexes
    own_inverse: Floats
    weights: Floats


class FrontalFactors:
    """A matrix after its elimination. `cost` is the work of one quadratic form."""

    def __init__(self, blocks: list[_Block], place: Indexes) -> None:
        self._blocks, self._place = blocks, place
        self.cost = sum(block.own_inverse.size + block.weights.size for block in blocks)

    def inverse(self, on_progress: Callable[[], None]) -> Floats:
        """Return the inverse's values at the matrix's entries, in the order of its `data`."""
        values = np.zeros(sum(len(block.entries) for block in self._blocks))
        dense = np.zeros((0, 0))
        for entries, at, carried, _, own, weights in reversed(self._blocks):
            on_progress()
            across = weights @ dense
            own = own + across @ weights.T
            dense = np.block([[(own + own.T) / 2, across], [across.T, dense]])
            values[entries] = dense[at]
            dense = dense[np.ix_(carried, carried)]
        return values

    def quadratic_forms(self, vectors: "csr_array[np.float64]") -> Floats:
        """Return the inverse's quadratic form of each column."""
        sides = vectors[np.argsort(self._place)].toarray()
        forms = np.zeros(sides.shape[1])
        for number, block in enumerate(self._blocks):
            own = sides[number * _BLOCK :][: len(block.own_inverse)]
            forms += (own * (block.own_inverse @ own)).sum(axis=0)
            sides[block.front] += block.weights.T @ own
        return forms


class FrontalOrder:
    """An order of elimination for one matrix, with its `cost` known before any work is done."""

    def __init__(self, matrix: "csr_array[np.float64]") -> None:
        self._matrix, self._size = matrix, matrix.shape[0]
        fullest = np.argsort(-np.diff(matrix.indptr), kind="stable")
        orders = (self._order_with(fullest[:count]) for count in _HUB_COUNTS)
        self._place = min(orders, key=self._cost_of)
        self.cost = self._cost_of(self._place)
        """The sum, over the rows, of the square of the front's size."""

    def factorise(self, on_progress: Callable[[], None]) -> FrontalFactors:
        matrix, place = self._matrix, self._place
        rows, columns = np.repeat(place, np.diff(matrix.indptr)), place[matrix.indices]
        # An entry is needed with the block of its row or its column, whichever comes first.
        blocks = np.minimum(rows, columns) // _BLOCK
        by_block = np.split(np.argsort(blocks, kind="stable"), np.cumsum(np.bincount(blocks))[:-1])

        factors, front, dense = [], np.zeros(0, np.int64), np.zeros((0, 0))
        for number, entries in enumerate(by_block):
            on_progress()
            count = min(_BLOCK, self._size - number * _BLOCK)
            members = np.union1d(front, rows[entries])
            carried = np.searchsorted(members, front)
            carried_values, dense = dense, np.zeros((len(members), len(members)))
            dense[np.ix_(carried, carried)] = carried_values
            del carried_values
            at = np.searchsorted(members, rows[entries]), np.searchsorted(members, columns[entries])
            dense[at] += matrix.data[entries]
            # Going through the Cholesky factor keeps the front symmetric, and so stable.
            root = np.linalg.inv(np.linalg.cholesky(dense[:count, :count]))
            scaled = root @ dense[:count, count:]
            front, dense = members[count:], dense[count:, count:]
            dense -= scaled.T @ scaled
            factors.append(_Block(entries, at, carried, front, root.T @ root, -root.T @ scaled))
        return FrontalFactors(factors, place)

    def _order_with(self, hubs: Indexes) -> Indexes:
        """Return each row's place in an order that ends with the hubs."""
        others = np.delete(np.arange(self._size), hubs)
        if len(others):
            among = self._matrix[others][:, others]
            others = others[reverse_cuthill_mckee(among, symmetric_mode=True)]
        return np.argsort(np.concatenate([others, hubs[::-1]]))

    def _cost_of(self, place: Indexes) -> float:
        joins = np.minimum.reduceat(place[self._matrix.indices], self._matrix.indptr[:-1])
        leaves = np.bincount(place // _BLOCK)
        fronts = np.cumsum(np.bincount(joins // _BLOCK, minlength=len(leaves)) - leaves)
        return float(leaves @ fronts.astype(np.float64) ** 2)
