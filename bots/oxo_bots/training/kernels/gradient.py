"""Gradient descent: the network's forward pass in floats, backpropagation, and AdamW."""

import math
from typing import Annotated

import numba
import numpy as np

from oxo_bots.best.kernels.network import FIRST, MAX_WEIGHT, Inputs, Weights, squash
from oxo_bots.best.kernels.vectors import clamp, halves, join, row, set_row, total, where_between
from oxo_bots.kernels.jit import entry_point, kernel
from oxo_bots.kernels.structs import Array, Struct

Floats = Annotated[Array, numba.float32[::1]]

_BETA1, _BETA2, _EPSILON = np.float32(0.9), np.float32(0.995), np.float32(1e-3)
_ONE = np.float32(1)
_WEIGHT_DECAY = 0.01


class Scratch(Struct):
    """One position's inputs, with the activations and the gradient of its first layer."""

    first: Annotated[Array, (np.float32, FIRST)]
    first_grad: Annotated[Array, (np.float32, FIRST)]
    inputs: Inputs


@kernel
def add_gradient(weights: Weights, gradient: Weights, scratch: Scratch, target: float) -> float:
    """Add the gradient for the position in `scratch.inputs`, and return its squared error."""
    inputs, head, units = scratch.inputs, scratch.inputs.head, scratch.inputs.head * FIRST
    accumulator = row(weights.inputs, inputs.active[0])
    for place in range(1, inputs.count):
        accumulator += row(weights.inputs, inputs.active[np.uint64(place)])
    left, right = halves(clamp(accumulator, 0, 1))
    products = left * right
    for unit in range(FIRST):
        scratch.first[unit] = total(products * row(weights.first, units + unit))
    first = clamp(row(scratch.first, 0) + row(weights.first_bias, head), 0, math.inf)
    set_row(scratch.first, 0, first)
    second = row(weights.second_bias, head)
    for unit in range(FIRST):
        second += row(weights.second, units + unit) * scratch.first[unit]
    second = clamp(second, 0, math.inf)
    # The error serves as the gradient at the output, as it does for a logistic unit under
    # cross-entropy loss. The backward pass follows.
    error = squash(total(second * row(weights.output, head)) + weights.output_bias[head]) - target

    gradient.output_bias[head] += error
    set_row(gradient.output, head, row(gradient.output, head) + second * error)
    grad = where_between(second, 0, math.inf, row(weights.output, head) * error)
    set_row(gradient.second_bias, head, row(gradient.second_bias, head) + grad)
    for unit in range(FIRST):
        at = units + unit
        set_row(gradient.second, at, row(gradient.second, at) + grad * scratch.first[unit])
        scratch.first_grad[unit] = total(grad * row(weights.second, at))
    first_grad = where_between(first, 0, math.inf, row(scratch.first_grad, 0))
    set_row(scratch.first_grad, 0, first_grad)
    set_row(gradient.first_bias, head, row(gradient.first_bias, head) + first_grad)
    product_grad = products * 0
    for unit in range(FIRST):
        at, unit_grad = units + unit, scratch.first_grad[unit]
        set_row(gradient.first, at, row(gradient.first, at) + products * unit_grad)
        product_grad += row(weights.first, at) * unit_grad
    accumulator_grad = where_between(
        accumulator, 0, 1, join(product_grad * right, product_grad * left)
    )
    for place in range(inputs.count):
        at = inputs.active[np.uint64(place)]
        set_row(gradient.inputs, at, row(gradient.inputs, at) + accumulator_grad)
    return error * error


@entry_point
def adam_step(weights: Floats, gradient: Floats, mean: Floats, square: Floats, rate: float) -> None:
    """Take one AdamW step, and clear the gradient. A warm-up replaces Adam's bias correction."""
    step, kept = np.float32(rate), np.float32(1 - rate * _WEIGHT_DECAY)
    for at in range(len(weights)):
        grad = gradient[at]
        gradient[at] = 0
        # The small terms keep an unused weight's moments from becoming denormal floats, which are
        # slow.
        mean[at] = _BETA1 * mean[at] + (_ONE - _BETA1) * grad + np.float32(1e-20)
        square[at] = _BETA2 * square[at] + (_ONE - _BETA2) * (grad * grad + _EPSILON * _EPSILON)
        moved = weights[at] * kept - step * mean[at] / np.sqrt(square[at])
        weights[at] = min(max(moved, -MAX_WEIGHT), MAX_WEIGHT)
