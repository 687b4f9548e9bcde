"""The learner: a network's weights, and the optimiser that updates them."""

from typing import Any

import numpy as np

from oxo_bots.best.kernels.network import Weights
from oxo_bots.kernels.rng import Rng
from oxo_bots.kernels.structs import Array, paged_array
from oxo_bots.training.kernels.gradient import Scratch, adam_step
from oxo_bots.training.self_play import SelfPlay

BATCH = 2048
_WARM_UP_STEPS = 200
# These are the mean and standard deviation of each layer's initial weights. They leave most units
# neither dead nor saturated.
_INITIAL_WEIGHTS = {
    "inputs": (0.005, 0.04),
    "first": (0.0, 0.12),
    "first_bias": (0.2, 0.0),
    "second": (0.0, 0.25),
    "second_bias": (0.1, 0.0),
    "output": (0.0, 0.1),
}


def random_weights(seed: int) -> Weights:
    random, weights = np.random.default_rng(seed), Weights.paged()
    for name, (mean, deviation) in _INITIAL_WEIGHTS.items():
        layer = getattr(weights, name)
        # All heads start with the same weights, so that at first their gradients for the input
        # layer agree.
        layer[:] = random.normal(mean, deviation, layer.shape[name != "inputs" :])
    return weights


class Learner:
    """Holds the weights and the state of the AdamW optimiser, and takes training steps."""

    def __init__(self, weights: Weights) -> None:
        self.weights, self._flat_weights = _zeroed_weights()
        self._gradient, self._flat_gradient = _zeroed_weights()
        self._flat_weights[:] = np.frombuffer(weights.data, np.float32)  # type: ignore[attr-defined]
        self._moments = np.zeros((2, len(self._flat_weights)), np.float32)
        self._steps = np.zeros((), np.int64)
        self._scratch = Scratch.paged()

    @property
    def arrays(self) -> dict[str, Array]:
        """All of the learner's state, for a checkpoint to save or to restore in place."""
        return {"weights": self._flat_weights, "moments": self._moments, "steps": self._steps}

    def learn(self, self_play: SelfPlay, batch: Array, rate: float, rng: Rng) -> float:
        """Take one step on a batch, and return the mean squared error before the step."""
        loss = self_play.add_gradients(self.weights, self._gradient, self._scratch, rng, batch)
        self._steps += 1
        rate *= min(1.0, int(self._steps) / _WARM_UP_STEPS)
        mean, square = self._moments
        adam_step(self._flat_weights, self._flat_gradient, mean, square, rate)
        return loss


def _zeroed_weights() -> tuple[Any, Array]:
    """Two views of the same zeroed weights: a struct, and a flat array of floats."""
    records = paged_array(Weights, 1)
    return records[0], np.frombuffer(records.data, np.float32)
