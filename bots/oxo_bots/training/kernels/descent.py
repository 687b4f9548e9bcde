"""Gradient descent: the network again in floats, its gradient, and Adam."""

import math
from typing import Annotated

import numba
import numpy as np

from oxo_bots.best.kernels.network import FIRST, MAX_WEIGHT, Inputs, Weights, squash
from oxo_bots.best.kernels.vectors import clamp, halves, join, row, set_row, total, where_between
from oxo_bots.kernels.jit import entry, kernel
from oxo_bots.kernels.structs import Array, Struct

Floats = Annotated[Array, numba.float32[::1]]

_MOMENTUM, _MEMORY, _EPSILON = np.float32(0.9), np.float32(0.995), np.float32(1e-3)
_ONE = np.float32(1)
_DECAY = 0.01


class Scratch(Struct):
    first: Annotated[Array, (np.float32, FIRST)]
    first_slope: Annotated[Array, (np.float32, FIRST)]
    inputs: Inputs


@kernel
def add_gradient(weights: Weights, gradient: Weights, scratch: Scratch, target: float) -> float:
    """For the position in `scratch.inputs`. Returns the square of the network's error."""
    inputs, head, units = scratch.inputs, scratch.inputs.head, scratch.inputs.head * FIRST
    sums = row(weights.inputs, inputs.on[0])
    for place in range(1, inputs.count):
        sums += row(weights.inputs, inputs.on[np.uint64(place)])
    left, right = halves(clamp(sums, 0, 1))
    products = left * right
    for unit in range(FIRST):
        scratch.first[unit] = total(products * row(weights.first, units + unit))
    first = clamp(row(scratch.first, 0) + row(weights.first_bias, head), 0, math.inf)
    set_row(scratch.first, 0, first)
    second = row(weights.second_bias, head)
    for unit in range(FIRST):
        second += row(weights.second, units + unit) * scratch.first[unit]
    second = clamp(second, 0, math.inf)
    # The error is taken as the slope at the output, as cross-entropy does for a logistic unit.
    error = squash(total(second * row(weights.output, head)) + weights.output_bias[head]) - target

    gradient.output_bias[head] += error
    set_row(gradient.output, head, row(gradient.output, head) + second * error)
    slope = where_between(second, 0, math.inf, row(weights.output, head) * error)
    set_row(gradient.second_bias, head, row(gradient.second_bias, head) + slope)
    for unit in range(FIRST):
        at = units + unit
        set_row(gradient.second, at, row(gradient.second, at) + slope * scratch.first[unit])
        scratch.first_slope[unit] = total(slope * row(weights.second, at))
    first_slope = where_between(first, 0, math.inf, row(scratch.first_slope, 0))
    set_row(scratch.first_slope, 0, first_slope)
    set_row(gradient.first_bias, head, row(gradient.first_bias, head) + first_slope)
    product_slope = products * 0
    for unit in range(FIRST):
        at, unit_slope = units + unit, scratch.first_slope[unit]
        set_row(gradient.first, at, row(gradient.first, at) + products * unit_slope)
        product_slope += row(weights.first, at) * unit_slope
    sum_slope = where_between(sums, 0, 1, join(product_slope * right, product_slope * left))
    for place in range(inputs.count):
        at = inputs.on[np.uint64(place)]
        set_row(gradient.inputs, at, row(gradient.inputs, at) + sum_slope)
    return error * error


@entry
def adam_step(weights: Floats, gradient: Floats, mean: Floats, square: Floats, rate: float) -> None:
    """AdamW. It clears the gradient. A warm-up stands in for the correction of bias."""
    step, kept = np.float32(rate), np.float32(1 - rate * _DECAY)
    for at in range(len(weights)):
        slope = gradient[at]
        gradient[at] = 0
        # The small terms keep an unused weight's moments from the slow, denormal floats.
        mean[at] = _MOMENTUM * mean[at] + (_ONE - _MOMENTUM) * slope + np.float32(1e-20)
        square[at] = _MEMORY * square[at] + (_ONE - _MEMORY) * (slope * slope + _EPSILON * _EPSILON)
        moved = weights[at] * kept - step * mean[at] / np.sqrt(square[at])
        weights[at] = min(max(moved, -MAX_WEIGHT), MAX_WEIGHT)
