"""What a ratings fit needs of its precision matrix, and the dense form that suits a small field.

`sparse_precision` has the form for a large one. Only that imports SciPy, which is slow to load.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from oxo_server.errors import JobError

Floats = NDArray[np.float64]
Indexes = NDArray[np.int64]


class ConvergenceError(JobError):
    """A solver reached its limit of work, so there are no ratings to show."""

    def __init__(self, limit: str) -> None:
        super().__init__(f"the ratings did not converge in {limit}")


class Variances(NamedTuple):
    """The variance of each parameter's difference from an origin."""

    values: Floats
    of_differences: Callable[[Indexes, int], Floats]
    """Takes rows of two parameters, the most important first, and how many of them are wanted.
    Returns the exact variances of the differences of as many first rows as it can afford."""
    excess: float | None = None
    """If they are estimates, the largest share by which a standard deviation may be too high."""


class DensePrecision:
    """Symmetric matrices with entries at these places. Values that share a place are added up."""

    def __init__(self, size: int, rows: Indexes, columns: Indexes) -> None:
        self._size, self._places = size, rows * size + columns

    def solve(self, values: Floats, vector: Floats) -> Floats:
        return np.asarray(np.linalg.solve(self._matrix(values), vector), np.float64)

    def variances(
        self, values: Floats, origin: Floats, noise: Callable[[np.random.Generator], Floats]
    ) -> Variances:
        """`origin` weighs the parameters. `noise` draws a vector with the matrix as covariance."""
        covariance = np.linalg.inv(self._matrix(values))
        with_origin = covariance @ origin
        own = covariance.diagonal()

        def of_differences(pairs: Indexes, _: int) -> Floats:
            one, other = pairs.T
            return np.asarray(own[one] + own[other] - 2 * covariance[one, other], np.float64)

        return Variances(own - 2 * with_origin + origin @ with_origin, of_differences)

    def _matrix(self, values: Floats) -> Floats:
        entries = np.bincount(self._places, values, self._size**2)
        return np.asarray(entries, np.float64).reshape(self._size, self._size)
