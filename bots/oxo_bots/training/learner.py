"""The learner: a network's weights, and the optimiser that updates them."""

from collections.abc import Iterator
from concurrent.futures import Executor
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np

from oxo_bots.best.kernels.network import Weights
from oxo_bots.best.weights import (
    EMBEDDING_DEVIATION,
    Layers,
    layer_shapes,
    layers_of,
    set_layers,
)
from oxo_bots.kernels.rng import Rng
from oxo_bots.kernels.structs import Array, dtype_of, paged_array
from oxo_bots.training.kernels.gradient import Scratch, adam_step
from oxo_bots.training.self_play import SelfPlay

BATCH = 4096
SHARDS = 8
"""A batch is split this many ways on any machine, so its sum is always rounded the same way."""
_WARM_UP_STEPS = 200


class _Layer(NamedTuple):
    """How a layer starts and learns."""

    mean: float
    deviation: float
    """These two, of the initial weights, leave most units neither dead nor saturated."""
    decay: float = 0.1
    rate_factor: float = 1.0


# The accumulator's layers reach a lower held-out loss with a stronger decay than the head's.
_LAYERS = {
    "inputs": _Layer(0.005, 0.04, decay=0.3),
    "projection": _Layer(0.0, 0.03, decay=0.3),
    "embedding": _Layer(0.0, EMBEDDING_DEVIATION, rate_factor=3.0),
    "first": _Layer(0.0, 0.12),
    "first_bias": _Layer(0.2, 0.0),
    "second": _Layer(0.0, 0.25),
    "second_bias": _Layer(0.1, 0.0),
    "output": _Layer(0.0, 0.1),
    "output_bias": _Layer(0.0, 0.0),
}


def random_weights(seed: int, width: int) -> Weights:
    random, weights = np.random.default_rng(seed), Weights.paged()
    layers = {
        name: random.normal(_LAYERS[name].mean, _LAYERS[name].deviation, shape)
        for name, shape in layer_shapes(width, heads=1).items()
    }
    set_layers(weights, layers)
    return weights


class Learner:
    """Holds the weights and the state of the AdamW optimiser, and takes training steps."""

    def __init__(self, weights: Weights, self_play: SelfPlay) -> None:
        (self.weights,), (self._flat_weights,) = _zeroed_weights(1)
        self._gradients, self._flat_gradients = _zeroed_weights(SHARDS)
        self._moments, self._flat_moments = _zeroed_weights(2)
        set_layers(self.weights, layers_of(weights))
        for moment in self._moments:
            moment.groups, moment.heads = weights.groups, weights.heads
        self.steps = 0
        self._self_play = self_play
        self._scratch = [Scratch.paged() for _ in range(SHARDS)]
        self._rngs = [Rng.zeroed() for _ in range(SHARDS)]
        self._spans = list(self._spans_in_use())

    @property
    def state(self) -> list[Layers]:
        """The weights, and the optimiser's two moments."""
        return [layers_of(each) for each in (self.weights, *self._moments)]

    def restore(self, state: list[Layers], steps: int) -> None:
        for each, layers in zip((self.weights, *self._moments), state, strict=True):
            set_layers(each, layers)
        self.steps = steps

    def seed(self, random: np.random.Generator) -> None:
        for rng in self._rngs:
            rng.state = np.uint64(random.integers(1 << 63))

    def learn(self, batch: Array, rate: float, threads: Executor, cores: int) -> float:
        """Take one step on a batch, and return the mean squared error before the step."""
        shards, losses = batch.reshape(SHARDS, -1), [0.0] * SHARDS
        self.steps += 1
        rate *= min(1.0, self.steps / _WARM_UP_STEPS)
        cores = min(cores, SHARDS)

        def add_gradients(core: int) -> None:
            for n in range(core, SHARDS, cores):
                losses[n] = self._self_play.add_gradients(
                    self.weights, self._gradients[n], self._scratch[n], self._rngs[n], shards[n]
                )

        def update(core: int) -> None:
            arrays = self._flat_weights, self._flat_gradients, self._flat_moments
            for first, size, layer in self._spans:
                start, end = first + size * core // cores, first + size * (core + 1) // cores
                adam_step(*arrays, start, end, rate * layer.rate_factor, layer.decay)

        for phase in add_gradients, update:
            others = [threads.submit(phase, core) for core in range(1, cores)]
            phase(0)
            for other in others:
                other.result()
        return fmean(losses)

    def _spans_in_use(self) -> Iterator[tuple[int, int, _Layer]]:
        """Yield where each layer starts among the flat weights, and how many of them it uses."""
        fields: Any = dtype_of(Weights).fields
        for name, layer in _LAYERS.items():
            array = getattr(self.weights, name)
            used = array[: self.weights.groups] if name in ("inputs", "projection") else array
            yield fields[name][1] // array.itemsize, used.size, layer


def _zeroed_weights(count: int) -> tuple[list[Any], Array]:
    """Two views of the same zeroed weights: structs, and an array with a row of floats for each."""
    records = paged_array(Weights, count)
    return list(records), np.frombuffer(records.data, np.float32).reshape(count, -1)
