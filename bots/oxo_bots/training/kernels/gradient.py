"""Gradient descent: the network's forward pass in floats, backpropagation, and AdamW."""

import math
from typing import Annotated

import numba
import numpy as np

from oxo_bots.best.kernels.network import (
    EMBEDDING,
    FIRST,
    INPUTS,
    LANES,
    MAX_GROUPS,
    MAX_HEADS,
    MAX_WEIGHT,
    ROLES,
    Inputs,
    Weights,
    squash,
)
from oxo_bots.best.kernels.vectors import clamp, halves, join, row, set_row, total, where_between
from oxo_bots.kernels.jit import entry_point, kernel, numba_inlined
from oxo_bots.kernels.structs import Array, Struct

Floats = Annotated[Array, numba.float32[::1]]
FloatRows = Annotated[Array, numba.float32[:, ::1]]

_BETA1, _BETA2, _EPSILON = np.float32(0.9), np.float32(0.995), np.float32(1e-3)
_ONE = np.float32(1)


class Scratch(Struct):
    """One position's inputs, and what its backward pass needs to know of its forward pass."""

    accumulator: Annotated[Array, (np.float32, (MAX_GROUPS, LANES))]
    first: Annotated[Array, (np.float32, FIRST)]
    first_grad: Annotated[Array, (np.float32, FIRST)]
    inputs: Inputs


@numba_inlined
def _forward_group(weights: Weights, scratch: Scratch, group: int, head: int) -> None:
    """Compute one group of the accumulator, and add its share to the head's first layer."""
    inputs = scratch.inputs
    accumulator = row(weights.inputs, group * INPUTS + inputs.active[0])
    for place in range(1, inputs.count):
        accumulator += row(weights.inputs, group * INPUTS + inputs.active[np.uint64(place)])
    for place in range(inputs.pattern_count):
        pattern, rows = inputs.patterns[place], (group * ROLES + inputs.roles[place]) * EMBEDDING
        for at in range(EMBEDDING):
            accumulator += row(weights.projection, rows + at) * weights.embedding[pattern, at]
    set_row(scratch.accumulator, group, accumulator)
    left, right = halves(clamp(accumulator, 0, 1))
    products, units = left * right, (group * MAX_HEADS + head) * FIRST
    for unit in range(FIRST):
        scratch.first[unit] += total(products * row(weights.first, units + unit))


@numba_inlined
def _backward_group(
    weights: Weights, gradient: Weights, scratch: Scratch, group: int, head: int
) -> None:
    """Carry the gradient of the head's first layer back through one group."""
    inputs, accumulator = scratch.inputs, row(scratch.accumulator, group)
    left, right = halves(clamp(accumulator, 0, 1))
    products, units = left * right, (group * MAX_HEADS + head) * FIRST
    product_grad = products * 0
    for unit in range(FIRST):
        at, unit_grad = units + unit, scratch.first_grad[unit]
        set_row(gradient.first, at, row(gradient.first, at) + products * unit_grad)
        product_grad += row(weights.first, at) * unit_grad
    grad = where_between(accumulator, 0, 1, join(product_grad * right, product_grad * left))
    for place in range(inputs.count):
        at = group * INPUTS + inputs.active[np.uint64(place)]
        set_row(gradient.inputs, at, row(gradient.inputs, at) + grad)
    for place in range(inputs.pattern_count):
        pattern, rows = inputs.patterns[place], (group * ROLES + inputs.roles[place]) * EMBEDDING
        for at in range(EMBEDDING):
            scaled = grad * weights.embedding[pattern, at]
            set_row(gradient.projection, rows + at, row(gradient.projection, rows + at) + scaled)
            gradient.embedding[pattern, at] += total(grad * row(weights.projection, rows + at))


@kernel
def add_gradient(weights: Weights, gradient: Weights, scratch: Scratch, target: float) -> float:
    """Add the gradient for the position in `scratch.inputs`, and return its squared error."""
    head = min(scratch.inputs.kind, weights.heads - 1)
    units = head * FIRST
    set_row(scratch.first, 0, row(weights.first_bias, head))
    for group in range(weights.groups):
        _forward_group(weights, scratch, group, head)
    first = clamp(row(scratch.first, 0), 0, math.inf)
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
    for group in range(weights.groups):
        _backward_group(weights, gradient, scratch, group, head)
    return error * error


@entry_point
def adam_step(
    weights: Floats,
    gradients: FloatRows,
    moments: FloatRows,
    start: int,
    end: int,
    rate: float,
    decay: float,
) -> None:
    """Take one AdamW step on a span of the weights, by the sum of the gradients, and clear those.

    A warm-up replaces Adam's bias correction.
    """
    span, grads = weights[start:end], gradients[0, start:end]
    mean, square = moments[0, start:end], moments[1, start:end]
    for shard in range(1, len(gradients)):
        other = gradients[shard, start:end]
        for at in range(len(span)):
            grads[at] += other[at]
            other[at] = 0
    step, kept = np.float32(rate), np.float32(1 - rate * decay)
    for at in range(len(span)):
        grad = grads[at]
        grads[at] = 0
        # The small terms keep an unused weight and its moments from becoming denormal floats,
        # which are slow.
        mean[at] = _BETA1 * mean[at] + (_ONE - _BETA1) * grad + np.float32(1e-20)
        square[at] = _BETA2 * square[at] + (_ONE - _BETA2) * (grad * grad + _EPSILON * _EPSILON)
        moved = span[at] * kept - step * mean[at] / np.sqrt(square[at])
        span[at] = min(max(moved, -MAX_WEIGHT), MAX_WEIGHT)
