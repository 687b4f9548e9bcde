"""The value network, in the style of NNUE. Every game uses the same architecture.

The inputs are binary and sparse. Each active input adds its row of weights to an *accumulator*. A
position may also have *patterns*, of which there are too many for each to have a row. A pattern has
a short learnt vector, its *embedding*, and adds the product of that and its role's *projection*.

The accumulator is made of one or two *groups* of 128 lanes. The lanes are clamped to 0..1, and the
first half of each group is multiplied by the second. The products feed a *head*, which has layers
of 16 and 32 ReLU units and outputs the mover's expected result. If a network has several heads,
the kind of position chooses one.
"""

import math
from typing import Annotated

import numba
import numpy as np

from oxo_bots.best.kernels.vectors import (
    Vector,
    VectorType,
    clamp,
    dot_pairs,
    halves,
    high_product,
    row,
    set_row,
    to_floats,
    to_shorts,
    total,
)
from oxo_bots.kernels.intrinsics import lowest_bit
from oxo_bots.kernels.jit import inlined, kernel
from oxo_bots.kernels.moves import MAX_MOVES
from oxo_bots.kernels.structs import Array, Int64, Struct

# FIRST and SECOND are the sizes of a head's layers.
INPUTS, MAX_HEADS, FIRST, SECOND = 2368, 10, 16, 32
PATTERNS, EMBEDDING, ROLES = 2862, 8, 19
# A group is small enough to be summed in the processor's registers.
LANES, MAX_GROUPS = 128, 2
PRODUCTS = LANES // 2
_PAIRS = PRODUCTS // 2

# These are the fixed-point scales: the int16 that stands for 1.0 in each layer.
ACCUMULATOR_SCALE, FIRST_SCALE = 1024, 2048
MAX_WEIGHT = np.float32(4)
"""Weights are clipped to this size, so that the first layer's int32 sums cannot overflow."""
_HEADROOM = 16
PRODUCT_SCALE = ACCUMULATOR_SCALE * ACCUMULATOR_SCALE * _HEADROOM >> 16
_FROM_FIRST = 1 / (PRODUCT_SCALE * FIRST_SCALE)

MAX_QUEUED = 2 * MAX_MOVES
_MAX_ACTIVE_INPUTS = 256

Accumulator = Annotated[Vector, VectorType(numba.int16, LANES)]
"""One group of an accumulator."""
_Sums = Annotated[Vector, VectorType(numba.int32, FIRST)]
Float32 = Annotated[float, numba.float32]
_HALF, _ONE = np.float32(0.5), np.float32(1)


class Weights(Struct):
    """The weights as floats, as they are trained."""

    inputs: Annotated[Array, (np.float32, (MAX_GROUPS, INPUTS, LANES))]
    projection: Annotated[Array, (np.float32, (MAX_GROUPS, ROLES, EMBEDDING, LANES))]
    first: Annotated[Array, (np.float32, (MAX_GROUPS, MAX_HEADS, FIRST, PRODUCTS))]
    first_bias: Annotated[Array, (np.float32, (MAX_HEADS, FIRST))]
    second: Annotated[Array, (np.float32, (MAX_HEADS, FIRST, SECOND))]
    second_bias: Annotated[Array, (np.float32, (MAX_HEADS, SECOND))]
    output: Annotated[Array, (np.float32, (MAX_HEADS, SECOND))]
    embedding: Annotated[Array, (np.float32, (PATTERNS, EMBEDDING))]
    output_bias: Annotated[Array, (np.float32, MAX_HEADS)]
    groups: Int64
    heads: Int64
    padding: Annotated[Array, (np.uint8, 8)]
    """This fills the last cache line, so that each struct of an array starts on a new one."""


class Network(Struct):
    """The weights as the search uses them: quantised, and laid out for speed."""

    inputs: Annotated[Array, (np.int16, (MAX_GROUPS, INPUTS, LANES))]
    projection: Annotated[Array, (np.float32, (MAX_GROUPS, ROLES, EMBEDDING, LANES))]
    first: Annotated[Array, (np.int16, (MAX_GROUPS, MAX_HEADS, _PAIRS, 2 * FIRST))]
    """For each pair of products, this holds every unit's two weights side by side."""
    first_bias: Annotated[Array, (np.float32, (MAX_HEADS, FIRST))]
    second: Annotated[Array, (np.float32, (MAX_HEADS, FIRST, SECOND))]
    second_bias: Annotated[Array, (np.float32, (MAX_HEADS, SECOND))]
    output: Annotated[Array, (np.float32, (MAX_HEADS, SECOND))]
    embedding: Annotated[Array, (np.float32, (PATTERNS, EMBEDDING))]
    output_bias: Annotated[Array, (np.float32, MAX_HEADS)]
    groups: Int64
    heads: Int64


class Inputs(Struct):
    """A position as the network sees it: its kind, `count` active inputs, and its patterns."""

    kind: Int64
    count: Int64
    pattern_count: Int64
    next_index: Int64
    """The first input that is not yet assigned, for encoders that assign them in order."""
    active: Annotated[Array, (np.int16, _MAX_ACTIVE_INPUTS)]
    patterns: Annotated[Array, (np.uint16, ROLES)]
    roles: Annotated[Array, (np.uint16, ROLES)]


class Queue(Struct):
    """Positions to evaluate together, of which there are `count`."""

    products: Annotated[Array, (np.int16, (MAX_GROUPS, MAX_QUEUED, PRODUCTS))]
    first: Annotated[Array, (np.float32, (MAX_QUEUED, FIRST))]
    results: Annotated[Array, (np.float32, MAX_QUEUED)]
    """The mover's expected result in each position."""
    slots: Annotated[Array, (np.uint32, MAX_QUEUED)]
    """The node that each position is evaluated for."""
    heads: Annotated[Array, (np.uint8, MAX_QUEUED)]
    count: Int64


@inlined
def clear_inputs(inputs: Inputs, kind: int) -> None:
    inputs.kind = kind
    inputs.count = inputs.pattern_count = inputs.next_index = 0


@inlined
def add_pattern(inputs: Inputs, pattern: int, role: int) -> None:
    inputs.patterns[inputs.pattern_count], inputs.roles[inputs.pattern_count] = pattern, role
    inputs.pattern_count += 1


@inlined
def activate(inputs: Inputs, index: int) -> None:
    inputs.active[inputs.count] = index
    inputs.count += 1


@kernel
def activate_each(inputs: Inputs, first: int, bits: int) -> None:
    while bits:
        activate(inputs, first + lowest_bit(bits))
        bits &= bits - 1


@inlined
def input_row(network: Network, group: int, index: int) -> Accumulator:
    return row(network.inputs, group * INPUTS + index)


@inlined
def accumulate(network: Network, inputs: Inputs, group: int) -> Accumulator:
    """Sum the rows of the patterns and the active inputs. At least one input must be active."""
    accumulator = input_row(network, group, inputs.active[0])
    for place in range(1, inputs.count):
        accumulator += input_row(network, group, inputs.active[np.uint64(place)])
    for place in range(inputs.pattern_count):
        pattern, rows = inputs.patterns[place], (group * ROLES + inputs.roles[place]) * EMBEDDING
        projected = row(network.projection, rows) * network.embedding[pattern, 0]
        for at in range(1, EMBEDDING):
            projected += row(network.projection, rows + at) * network.embedding[pattern, at]
        accumulator += to_shorts(projected * ACCUMULATOR_SCALE)
    return accumulator


@inlined
def squash(output: Float32) -> Float32:
    """A sigmoid onto 0..1. It is quicker than the logistic function, and slower to saturate."""
    return float(_HALF + _HALF * output / math.sqrt(_ONE + output * output))


@inlined
def enqueue(network: Network, queue: Queue, kind: int, slot: int) -> int:
    """Queue a node's position for `evaluate_queue`, and return its index in the queue."""
    at = np.uint64(queue.count)
    queue.heads[at], queue.slots[at] = min(kind, network.heads - 1), slot
    queue.count += 1
    return int(at)


@inlined
def set_accumulator(queue: Queue, at: int, group: int, accumulator: Accumulator) -> None:
    """Give a queued position a group of its accumulator, which is stored as its products."""
    left, right = halves(clamp(accumulator, 0, ACCUMULATOR_SCALE))
    set_row(queue.products, group * MAX_QUEUED + at, high_product(left * _HEADROOM, right))


@inlined
def _weighted_products(network: Network, queue: Queue, at: int, group: int) -> _Sums:
    pairs = (group * MAX_QUEUED + at) * _PAIRS
    weights = (group * MAX_HEADS + queue.heads[np.uint64(at)]) * _PAIRS
    sums = dot_pairs(queue.products, pairs, row(network.first, weights))
    for n in range(1, _PAIRS):
        sums += dot_pairs(queue.products, pairs + n, row(network.first, weights + n))
    return sums


@inlined
def _first_layer(network: Network, queue: Queue, at: int) -> None:
    sums = _weighted_products(network, queue, at, 0)
    for group in range(1, network.groups):
        sums += _weighted_products(network, queue, at, group)
    first = to_floats(sums) * _FROM_FIRST + row(network.first_bias, queue.heads[np.uint64(at)])
    set_row(queue.first, at, clamp(first, 0, math.inf))


@inlined
def _last_layers(network: Network, queue: Queue, at: int) -> Float32:
    head = queue.heads[np.uint64(at)]
    second = row(network.second_bias, head)
    for unit in range(FIRST):
        second += row(network.second, head * FIRST + unit) * queue.first[np.uint64(at), unit]
    weighted = clamp(second, 0, math.inf) * row(network.output, head)
    return float(total(weighted) + network.output_bias[head])


@kernel
def evaluate_queue(network: Network, queue: Queue) -> None:
    """Fill `queue.results`.

    Each layer is computed for all the positions before the next, so that the processor overlaps
    their work.
    """
    for at in range(queue.count):
        _first_layer(network, queue, at)
    for at in range(queue.count):
        queue.results[np.uint64(at)] = _last_layers(network, queue, at)
    for at in range(queue.count):
        queue.results[np.uint64(at)] = squash(queue.results[np.uint64(at)])
