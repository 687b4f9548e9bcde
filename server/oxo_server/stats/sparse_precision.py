"""The linear algebra of a large ratings fit, in time and memory that grow with the games.

Systems are solved by eliminating the sparse rows, and by conjugate gradients on the core that
remains. Variances are exact if the frontal method can afford the core. Otherwise most of each is
still exact, and the rest is estimated from seeded samples and given at its upper confidence limit.
The variance of a difference takes a solve of its own, so only a limited number are found.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.linalg import cg
from scipy.special import chdtri

from oxo_server.stats.elimination import Elimination, EliminationPlan
from oxo_server.stats.frontal import FrontalFactors, FrontalOrder
from oxo_server.stats.precision import ConvergenceError, Floats, Indexes, Variances

_MIN_FRONTAL_COST = 2001**3 / 3  # This covers 2,000 players, whoever has met whom.
_FRONTAL_COST_PER_PLAYER = 500_000  # A larger field may have a front of about 700 rows.
_MAX_ITERATIONS = 50_000
# These are the residuals at which a solve ends, as shares of its right-hand side.
_STEP_TOLERANCE, _ORIGIN_TOLERANCE, _ROW_TOLERANCE = 1e-6, 1e-12, 1e-7
_SAMPLE_TOLERANCE, _MODE_TOLERANCE = 1e-4, 1e-2
_SLOW_MODES = 24
_BATCH = 32
_MIN_SAMPLES, _MAX_SAMPLES = 64, 128
_SAMPLING_ITERATIONS = 4000  # After the fewest samples, we stop once this many have been spent.
_GOOD_EXCESS = 0.03  # We also stop when no interval can be too wide by more than this share.
_SOLVED = 32  # The least certain variances are then found exactly, one by one.
_RISK = 1e-4  # This is the chance that a sampled variance is below the exact one.
# These limit the work on differences: in products with the frontal factors, or else in iterations.
_DIFFERENCE_COST, _DIFFERENCE_ITERATIONS = 10**10, 3000
_DIFFERENCE_BATCH = 128
_DIFFERENCE_TOLERANCE = 1e-3  # The error of a variance goes with the square of the residual.


class SparsePrecision:
    """Does what `DensePrecision` does, for a field of any size."""

    def __init__(
        self,
        size: int,
        rows: Indexes,
        columns: Indexes,
        anchor: int | None,
        on_progress: Callable[[], None],
    ) -> None:
        pinned = anchor or 0
        self._plan = EliminationPlan(size, rows, columns, kept=[pinned, size - 1])
        self._is_pinned = np.arange(size) == pinned
        self._pinned_at = np.flatnonzero((rows == pinned) & (columns == pinned))[-1]
        self._on_progress = on_progress

    def solve(self, values: Floats, vector: Floats) -> Floats:
        system = _System(self._plan, values, self._on_progress)
        return system.solve(vector, _STEP_TOLERANCE)

    def variances(
        self, values: Floats, origin: Floats, noise: Callable[[np.random.Generator], Floats]
    ) -> Variances:
        # Only the prior holds the ratings as a whole, and that large variance would drown the small
        # ones in rounding. So we pin one player, and undo that by the Sherman-Morrison formula.
        values, pin = values.copy(), values[self._pinned_at]
        values[self._pinned_at] += pin
        system = _System(self._plan, values, self._on_progress)
        with_origin = system.solve(origin, _ORIGIN_TOLERANCE)
        with_pinned = system.solve(self._is_pinned.astype(np.float64), _ORIGIN_TOLERANCE)
        shift = origin @ with_origin - 2 * with_origin
        unpinning = 1 / (1 / pin - with_pinned[self._is_pinned])
        shift += (with_pinned - origin @ with_pinned) ** 2 * unpinning
        order = FrontalOrder(system.elimination.core)
        affordable = max(_MIN_FRONTAL_COST, _FRONTAL_COST_PER_PLAYER * len(origin))
        factors = order.factorise(self._on_progress) if order.cost <= affordable else None

        def of_differences(pairs: Indexes, wanted: int) -> Floats:
            found = system.difference_variances(pairs[:wanted], factors)
            one, other = pairs[: len(found)].T
            return np.asarray(found + (with_pinned[one] - with_pinned[other]) ** 2 * unpinning)

        if factors:
            inverse = factors.inverse(self._on_progress)
            return Variances(system.elimination.inverse_diagonal(inverse) + shift, of_differences)
        sampled, excess = _sampled_variances(system, self._is_pinned, with_pinned, shift, noise)
        return Variances(sampled, of_differences, excess)


class _System:
    """One matrix, whose core is scaled to a diagonal of ones as a preconditioner."""

    def __init__(
        self, plan: EliminationPlan, values: Floats, on_progress: Callable[[], None]
    ) -> None:
        self.elimination, self.core_rows = Elimination(plan, values), plan.core
        core = self.elimination.core
        self.scale: Floats = core.diagonal() ** -0.5
        self.entry_rows = np.repeat(np.arange(core.shape[0]), np.diff(core.indptr))
        self.entry_scale = self.scale[self.entry_rows] * self.scale[core.indices]
        self.scaled: csr_array[np.float64] = csr_array(
            (core.data * self.entry_scale, core.indices, core.indptr), core.shape
        )
        self.iterations = 0
        self._size = plan.size
        self._on_progress = on_progress

    def solve(self, vector: Floats, tolerance: float) -> Floats:
        reduced = self.elimination.reduce(vector)
        solution = self.solve_scaled(reduced[self.core_rows] * self.scale, tolerance)
        return self.elimination.extend(solution * self.scale, reduced)

    def solve_scaled(self, vector: Floats, tolerance: float) -> Floats:
        solution, failed = cg(
            self.scaled, vector, rtol=tolerance, maxiter=_MAX_ITERATIONS, callback=self._count
        )
        if failed:
            raise ConvergenceError(f"{_MAX_ITERATIONS:,} iterations of conjugate gradients")
        return np.asarray(solution, np.float64)

    def difference_variances(self, pairs: Indexes, factors: FrontalFactors | None) -> Floats:
        """Return the variance of each pair's difference, for as many pairs as we can afford."""
        found: list[float] = []
        self.iterations = 0
        pairs = pairs[: _DIFFERENCE_COST // factors.cost] if factors else pairs
        for start in range(0, len(pairs), _DIFFERENCE_BATCH):
            self._on_progress()
            batch = pairs[start : start + _DIFFERENCE_BATCH]
            signs, columns = np.tile([1.0, -1.0], len(batch)), np.arange(batch.size) // 2
            differences = csr_array((signs, (batch.ravel(), columns)), (self._size, len(batch)))
            forms, reduced = self.elimination.reduce_columns(differences)
            if factors:
                found += (forms + factors.quadratic_forms(reduced)).tolist()
                continue
            for form, side in zip(forms, reduced.T.toarray() * self.scale, strict=True):
                if self.iterations > _DIFFERENCE_ITERATIONS:
                    return np.array(found)
                found.append(form + side @ self.solve_scaled(side, _DIFFERENCE_TOLERANCE))
        return np.array(found)

    def _count(self, _: object) -> None:
        self.iterations += 1
        self._on_progress()


def _sampled_variances(
    system: _System,
    is_pinned: NDArray[np.bool_],
    with_pinned: Floats,
    shift: Floats,
    noise: Callable[[np.random.Generator], Floats],
) -> tuple[Floats, float]:
    """Estimate the variances, with as little as possible left to chance, and their excess.

    Let A be the scaled core, S its inverse, and N = I - A. Then S = (I + N) + NSN, where the first
    term is known at every entry, and the second is the covariance of Nx for a sample x of the
    posterior. The part of x in a few slow modes has a known covariance too, so we sample the rest.
    The modes hold all of the pinned player's variance, so its row of N is left as that of I.
    """
    elimination, scaled, random = system.elimination, system.scaled, np.random.default_rng(0)
    free = ~is_pinned[system.core_rows]

    def squares_of(vectors: Floats) -> Floats:
        smoothed = (vectors - free[:, None] * (scaled @ vectors)) * system.scale[:, None]
        return np.asarray(np.square(elimination.extend(smoothed)).sum(axis=1))

    modes = _slow_modes(system, with_pinned[system.core_rows] / system.scale, random)
    near = 2.0 * (system.entry_rows == scaled.indices) - scaled.data
    near *= free[system.entry_rows] & free[scaled.indices]
    known = elimination.inverse_diagonal(near * system.entry_scale) + squares_of(modes) + shift

    squares, samples, system.iterations = np.zeros(len(shift)), 0, 0
    while True:
        sides = np.array([elimination.reduce(noise(random)) for _ in range(_BATCH)])
        sides = sides[:, system.core_rows] * system.scale
        sides -= sides @ modes @ np.asarray(scaled @ modes).T
        solutions = [system.solve_scaled(side, _SAMPLE_TOLERANCE) for side in sides]
        squares += squares_of(np.column_stack(solutions))
        samples += _BATCH
        # Each sum of squares is its variance times a chi-squared variable.
        low, high = (known + squares / chdtri(samples, tail) for tail in (_RISK, 1 - _RISK))
        excess = np.sqrt(np.divide(high, low, where=~is_pinned, out=np.ones(len(low)))) - 1
        enough = excess.max() < _GOOD_EXCESS or system.iterations > _SAMPLING_ITERATIONS
        if samples >= (_MIN_SAMPLES if enough else _MAX_SAMPLES):
            break
    for row in np.argsort(-excess, kind="stable")[:_SOLVED]:
        unit = (np.arange(len(shift)) == row).astype(np.float64)
        high[row], excess[row] = system.solve(unit, _ROW_TOLERANCE)[row] + shift[row], 0
    return high, float(excess.max())


def _slow_modes(system: _System, with_pinned: Floats, random: np.random.Generator) -> Floats:
    """Return directions of large variance, which are orthonormal under the scaled core.

    They include the covariance with the pinned player, who so adds no noise to any interval.
    """
    roughly_solve = partial(system.solve_scaled, tolerance=_MODE_TOLERANCE)
    modes = random.standard_normal((len(with_pinned), _SLOW_MODES))
    for _ in range(2):
        modes = np.linalg.qr(np.column_stack([roughly_solve(mode) for mode in modes.T])).Q
    # The square root of the diagonal moves all ratings together, which only the prior resists.
    modes = np.linalg.qr(np.column_stack([with_pinned, 1 / system.scale, modes])).Q
    root = np.linalg.cholesky(modes.T @ np.asarray(system.scaled @ modes))
    return np.asarray(modes @ np.linalg.inv(root).T, np.float64)
