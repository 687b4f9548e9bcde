"""The value network, in the style of NNUE. Every game uses the same architecture.

The inputs are binary and sparse. Each active input adds its row of weights to an *accumulator* of
256 values. These are clamped to 0..1, and the first half is multiplied by the second. The 128
products feed a *head*, which has layers of 16 and 32 ReLU units and outputs the mover's expected
result. There are ten heads, and the kind of position chooses one.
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
    total,
)
from oxo_bots.kernels.intrinsics import lowest_bit
from oxo_bots.kernels.jit import inlined, kernel
from oxo_bots.kernels.moves import MAX_MOVES
from oxo_bots.kernels.structs import Array, Int64, Struct

# WIDTH is the size of the accumulator. FIRST and SECOND are the sizes of a head's layers.
INPUTS, WIDTH, HEADS, FIRST, SECOND = 2048, 256, 10, 16, 32
PRODUCTS = WIDTH // 2
_PAIRS = PRODUCTS // 2

# These are the fixed-point scales: the int16 that stands for 1.0 in each layer.
ACCUMULATOR_SCALE, FIRST_SCALE = 1024, 2048
MAX_WEIGHT = np.float32(4)
"""Weights are clipped to this size, so that the first layer's int32 sums cannot overflow."""
_HEADROOM = 16
PRODUCT_SCALE = ACCUMULATOR_SCALE * ACCUMULATOR_SCALE * _HEADROOM >> 16
_FROM_FIRST = 1 / (PRODUCT_SCALE * FIRST_SCALE)

MEMO_BITS = 13
_MAX_ACTIVE_INPUTS = 256

Accumulator = Annotated[Vector, VectorType(numba.int16, WIDTH)]


class Weights(Struct):
    """The weights as floats, as they are trained. The field names are a network file's keys."""

    inputs: Annotated[Array, (np.float32, (INPUTS, WIDTH))]
    first: Annotated[Array, (np.float32, (HEADS, FIRST, PRODUCTS))]
    first_bias: Annotated[Array, (np.float32, (HEADS, FIRST))]
    second: Annotated[Array, (np.float32, (HEADS, FIRST, SECOND))]
    second_bias: Annotated[Array, (np.float32, (HEADS, SECOND))]
    output: Annotated[Array, (np.float32, (HEADS, SECOND))]
    output_bias: Annotated[Array, (np.float32, HEADS)]


class Network(Struct):
    """The weights as the search uses them: quantised, and laid out for speed."""

    inputs: Annotated[Array, (np.int16, (INPUTS, WIDTH))]
    first: Annotated[Array, (np.int16, (HEADS, _PAIRS, 2 * FIRST))]
    """For each pair of products, this holds every unit's two weights side by side."""
    first_bias: Annotated[Array, (np.float32, (HEADS, FIRST))]
    second: Annotated[Array, (np.float32, (HEADS, FIRST, SECOND))]
    second_bias: Annotated[Array, (np.float32, (HEADS, SECOND))]
    output: Annotated[Array, (np.float32, (HEADS, SECOND))]
    output_bias: Annotated[Array, (np.float32, HEADS)]


class Inputs(Struct):
    """A position as the network sees it: a head, and the indices of `count` active inputs."""

    head: Int64
    count: Int64
    next_index: Int64
    """The first input that is not yet assigned, for encoders that assign them in order."""
    active: Annotated[Array, (np.int16, _MAX_ACTIVE_INPUTS)]


class Workspace(Struct):
    """One thread's scratch space for one network.

    It holds a queue of positions to evaluate together, and a memo of the accumulators of the parts
    of nested positions.
    """

    memo: Annotated[Array, (np.int16, (1 << MEMO_BITS, WIDTH))]
    memo_keys: Annotated[Array, (np.int32, 1 << MEMO_BITS)]
    products: Annotated[Array, (np.int16, (MAX_MOVES, PRODUCTS))]
    first: Annotated[Array, (np.float32, (MAX_MOVES, FIRST))]
    results: Annotated[Array, (np.float64, MAX_MOVES)]
    """The mover's expected result in each queued position."""
    slots: Annotated[Array, (np.uint32, MAX_MOVES)]
    heads: Annotated[Array, (np.uint8, MAX_MOVES)]
    parts: Annotated[Array, (np.int32, (MAX_MOVES, 5))]
    """In a nested game, the parts in which each queued position differs from its parent."""
    mark_values: Annotated[Array, (np.float64, 512)]
    last_roll: Int64
    """In OXO, `mark_values` holds each mark's value after the roll with this node address."""
    is_own: Annotated[Array, (np.uint8, MAX_MOVES)]
    """Whether the mover in each queued position is the same player as in its parent."""
    queued: Int64
    inputs: Inputs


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
def accumulate(network: Network, inputs: Inputs) -> Accumulator:
    """Sum the weights of the active inputs, of which there must be at least one."""
    accumulator = row(network.inputs, inputs.active[0])
    for place in range(1, inputs.count):
        accumulator += row(network.inputs, inputs.active[np.uint64(place)])
    return accumulator


@inlined
def squash(output: float) -> float:
    """A sigmoid onto 0..1. It is quicker than the logistic function, and slower to saturate."""
    return 0.5 + 0.5 * output / math.sqrt(1 + output * output)


@inlined
def enqueue(work: Workspace, head: int, slot: int) -> int:
    """Queue a node's position for `evaluate_queue`, and return its index in the queue."""
    at = work.queued
    work.heads[np.uint64(at)], work.slots[np.uint64(at)] = head, slot
    work.queued += 1
    return at


@inlined
def set_accumulator(work: Workspace, at: int, accumulator: Accumulator) -> None:
    """Give a queued position its accumulator, which is stored as the products of its halves."""
    left, right = halves(clamp(accumulator, 0, ACCUMULATOR_SCALE))
    set_row(work.products, at, high_product(left * _HEADROOM, right))


@inlined
def _first_layer(network: Network, work: Workspace, at: int) -> None:
    head = work.heads[np.uint64(at)]
    pairs, weights = at * _PAIRS, head * _PAIRS
    # We keep four running sums, so that each addition need not wait for the previous one.
    a = b = c = d = dot_pairs(work.products, pairs, row(network.first, weights)) * 0
    for n in range(0, _PAIRS, 4):
        a += dot_pairs(work.products, pairs + n, row(network.first, weights + n))
        b += dot_pairs(work.products, pairs + n + 1, row(network.first, weights + n + 1))
        c += dot_pairs(work.products, pairs + n + 2, row(network.first, weights + n + 2))
        d += dot_pairs(work.products, pairs + n + 3, row(network.first, weights + n + 3))
    first = to_floats(a + b + c + d) * _FROM_FIRST + row(network.first_bias, head)
    set_row(work.first, at, clamp(first, 0, math.inf))


@inlined
def _last_layers(network: Network, work: Workspace, at: int) -> float:
    head = work.heads[np.uint64(at)]
    second = row(network.second_bias, head)
    for unit in range(FIRST):
        second += row(network.second, head * FIRST + unit) * work.first[np.uint64(at), unit]
    weighted = clamp(second, 0, math.inf) * row(network.output, head)
    return float(total(weighted) + network.output_bias[head])


@kernel
def evaluate_queue(network: Network, work: Workspace) -> None:
    """Fill `work.results` for the queued positions.

    Each layer is computed for all of them before the next, so that the processor overlaps their
    work.
    """
    for at in range(work.queued):
        _first_layer(network, work, at)
    for at in range(work.queued):
        work.results[np.uint64(at)] = _last_layers(network, work, at)
    for at in range(work.queued):
        work.results[np.uint64(at)] = squash(work.results[np.uint64(at)])
