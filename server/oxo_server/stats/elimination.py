"""Gaussian elimination of the sparse rows of a positive definite matrix, which is exact.

In a ratings fit these rows are the players with few opponents: chains of versions, and versions
with a game or two. They are cheap to eliminate, and would slow an iterative solver most. What
remains is the *core*. Each round eliminates rows that share no entry, so it is a few array
operations.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from oxo_server.stats.precision import Floats, Indexes

_MAX_NEIGHBOURS = 10  # Eliminating a row fills in an entry for each two of its neighbours.
_MIN_SHARE = 0.002  # A round that would eliminate less of the rows is not worth its cost.


class _Round(NamedTuple):
    """The rows of one round. A link is an entry between a pivot and one of its neighbours."""

    pivots: Indexes
    owners: Indexes
    """Each link's pivot, as an index into `pivots`."""
    neighbours: Indexes
    starts: Indexes
    """Each pivot's first link, and then the number of links."""

    def pairs(self) -> tuple[Indexes, Indexes]:
        """Return every ordered pair of links that have the same pivot."""
        counts = np.diff(self.starts)[self.owners]
        left = np.repeat(np.arange(len(counts)), counts)
        offsets = self.starts[self.owners] - (np.cumsum(counts) - counts)
        return left, np.arange(len(left)) + offsets[left]


class EliminationPlan:
    """The order of elimination for every matrix with entries at these places.

    The places are symmetric, and include the diagonal. The rows in `kept` stay in the core.
    """

    def __init__(self, size: int, rows: Indexes, columns: Indexes, kept: list[int]) -> None:
        self.size, self.rounds = size, list[_Round]()
        self.core = np.arange(size)
        pattern = csr_array((np.ones(len(rows), bool), (rows, columns)), (size, size))
        pattern.sum_duplicates()  # SciPy 1.13.0 does not do this by itself.
        # Ties are broken at random, or a chain would lose only its ends in each round.
        tie_breaks = np.random.default_rng(0).permutation(size)
        keys = [rows * size + columns]
        while True:
            chosen = _choose_pivots(pattern, tie_breaks[self.core], ~np.isin(self.core, kept))
            if chosen.sum() <= _MIN_SHARE * len(self.core):
                break
            links = pattern[chosen][:, ~chosen]
            pivots, self.core = self.core[chosen], self.core[~chosen]
            owners = np.repeat(np.arange(len(pivots)), np.diff(links.indptr))
            starts = links.indptr.astype(np.int64)
            self.rounds.append(_Round(pivots, owners, self.core[links.indices], starts))
            fill = (links.T @ links).tocoo()
            keys.append(self.core[fill.row] * size + self.core[fill.col])
            pattern = csr_array(pattern[~chosen][:, ~chosen] + fill)
        ordered = np.sort(np.concatenate(keys))
        self._keys = ordered[np.diff(ordered, prepend=-1) > 0]
        self.entries = len(self._keys)
        self.given_at = self.find(rows, columns)
        pattern.sort_indices()
        self.core_pattern = pattern
        core_rows = np.repeat(self.core, np.diff(pattern.indptr))
        self.core_at = self.find(core_rows, self.core[pattern.indices])
        self.places = [self._places_of(step) for step in self.rounds]
        """For each round, where its pivots, its links and its pairs of links are."""

    def find(self, rows: Indexes, columns: Indexes) -> Indexes:
        """Return where these entries are in an array of all the entries."""
        return np.searchsorted(self._keys, rows * self.size + columns)

    def _places_of(self, step: _Round) -> tuple[Indexes, Indexes, Indexes]:
        left, right = step.pairs()
        return (
            self.find(step.pivots, step.pivots),
            self.find(step.pivots[step.owners], step.neighbours),
            self.find(step.neighbours[left], step.neighbours[right]),
        )


def _choose_pivots(
    pattern: "csr_array[np.bool_]", tie_breaks: Indexes, allowed: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Mark the rows that have few neighbours, and come before every such neighbour."""
    neighbours = np.diff(pattern.indptr) - 1
    allowed = allowed & (neighbours <= _MAX_NEIGHBOURS)
    order = np.where(allowed, neighbours // 4 * (tie_breaks.max() + 1.0) + tie_breaks, np.inf)
    first = np.minimum.reduceat(order[pattern.indices], pattern.indptr[:-1])
    return np.asarray(allowed & (order == first))


class Elimination:
    """One matrix with its sparse rows eliminated. Values that share a place are added up."""

    def __init__(self, plan: EliminationPlan, values: Floats) -> None:
        self._plan = plan
        self._factors: list[tuple[Floats, csr_array[np.float64]]] = []
        entries = np.asarray(np.bincount(plan.given_at, values, plan.entries), np.float64)
        for step, (pivots_at, links_at, pairs_at) in zip(plan.rounds, plan.places, strict=True):
            pivots, links, (left, right) = entries[pivots_at], entries[links_at], step.pairs()
            weights = -links / pivots[step.owners]
            np.add.at(entries, pairs_at, weights[left] * links[right])
            shape = (len(pivots), plan.size)
            self._factors.append(
                (pivots, csr_array((weights, step.neighbours, step.starts), shape))
            )
        pattern = plan.core_pattern
        self.core: csr_array[np.float64] = csr_array(
            (entries[plan.core_at], pattern.indices, pattern.indptr), pattern.shape
        )
        """The Schur complement. Its inverse is the core's part of the whole inverse."""

    def reduce(self, vector: Floats) -> Floats:
        """Apply the elimination to a right-hand side."""
        reduced = vector.copy()
        for step, (_, weights) in zip(self._plan.rounds, self._factors, strict=True):
            reduced += np.asarray(weights.T @ reduced[step.pivots])
        return reduced

    def reduce_columns(
        self, vectors: "csr_array[np.float64]"
    ) -> tuple[Floats, "csr_array[np.float64]"]:
        """Return the eliminated rows' part of each column's quadratic form in the inverse.

        The rest is the core's form of the reduced columns, which are returned too.
        """
        forms = np.zeros(vectors.shape[1])
        for step, (pivots, weights) in zip(self._plan.rounds, self._factors, strict=True):
            own = vectors[step.pivots]
            forms += np.asarray(own.multiply(own).T @ (1 / pivots))
            vectors = csr_array(vectors + weights.T @ own)
        return forms, vectors[self._plan.core]

    def extend(self, core_values: Floats, reduced: Floats | None = None) -> Floats:
        """Return the whole solution from the core's. The right-hand side is zero by default."""
        solution = np.zeros((self._plan.size, *core_values.shape[1:]))
        solution[self._plan.core] = core_values
        for step, (pivots, weights) in zip(
            self._plan.rounds[::-1], self._factors[::-1], strict=True
        ):
            solution[step.pivots] = np.asarray(weights @ solution)
            if reduced is not None:
                solution[step.pivots] += reduced[step.pivots] / pivots
        return solution

    def inverse_diagonal(self, core_inverse: Floats) -> Floats:
        """Return the inverse's diagonal, from its values at the entries of `core`.

        These are Takahashi's equations, which need the inverse only where the factors have entries.
        """
        plan = self._plan
        inverse = np.zeros(plan.entries)
        inverse[plan.core_at] = core_inverse
        rounds = list(zip(plan.rounds, plan.places, self._factors, strict=True))
        for step, (pivots_at, links_at, pairs_at), (pivots, weights) in reversed(rounds):
            left, right = step.pairs()
            links = np.bincount(left, weights.data[right] * inverse[pairs_at], len(links_at))
            inverse[links_at] = links
            inverse[plan.find(step.neighbours, step.pivots[step.owners])] = links
            through_links = np.bincount(step.owners, weights.data * links, len(pivots))
            inverse[pivots_at] = 1 / pivots + through_links
        everyone = np.arange(plan.size)
        return inverse[plan.find(everyone, everyone)]
