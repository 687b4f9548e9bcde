"""A network that is being trained."""

from typing import Any

import numpy as np

from oxo_bots.best.kernels.network import Weights
from oxo_bots.kernels.rng import Rng
from oxo_bots.kernels.structs import Array, paged_array
from oxo_bots.training.kernels.descent import Scratch, adam_step
from oxo_bots.training.teachers import Teacher

BATCH = 2048
_WARM_UP_STEPS = 200
# The mean and spread of each layer at the start. They leave most units neither off nor clamped.
_FIRST_WEIGHTS = {
    "inputs": (0.005, 0.04),
    "first": (0.0, 0.12),
    "first_bias": (0.2, 0.0),
    "second": (0.0, 0.25),
    "second_bias": (0.1, 0.0),
    "output": (0.0, 0.1),
}


def random_weights(seed: int) -> Weights:
    random, weights = np.random.default_rng(seed), Weights.paged()
    for name, (mean, spread) in _FIRST_WEIGHTS.items():
        layer = getattr(weights, name)
        # The heads start alike, so that at first they pull the inputs the same way.
        layer[:] = random.normal(mean, spread, layer.shape[name != "inputs" :])
    return weights


class Learner:
    def __init__(self, weights: Weights) -> None:
        self.weights, self._flat_weights = _both_views()
        self._gradient, self._flat_gradient = _both_views()
        self._flat_weights[:] = np.frombuffer(weights.data, np.float32)  # type: ignore[attr-defined]
        self._moments = np.zeros((2, len(self._flat_weights)), np.float32)
        self._steps = np.zeros((), np.int64)
        self._scratch = Scratch.paged()

    @property
    def arrays(self) -> dict[str, Array]:
        """All of its state, to be saved, or restored in place."""
        return {"weights": self._flat_weights, "moments": self._moments, "steps": self._steps}

    def learn(self, teacher: Teacher, batch: Array, rate: float, rng: Rng) -> float:
        """One step. Returns the mean squared error before it."""
        loss = teacher.add_gradients(self.weights, self._gradient, self._scratch, rng, batch)
        self._steps += 1
        rate *= min(1.0, int(self._steps) / _WARM_UP_STEPS)
        mean, square = self._moments
        adam_step(self._flat_weights, self._flat_gradient, mean, square, rate)
        return loss


def _both_views() -> tuple[Any, Array]:
    """Zeroed weights as a struct, and as one run of floats."""
    records = paged_array(Weights, 1)
    return records[0], np.frombuffer(records.data, np.float32)
