"""The value network. One shape serves every game.

Each input that is on adds its row to 256 sums. These are clamped to 0..1, and one half times the
other feeds a *head*: layers of 16 and 32 rectified units, then the mover's expected result.
A position's kind chooses among the heads.
"""

import math
from typing import Annotated

import numba
import numpy as np

from oxo_bots.best.kernels.vectors import (
    Vector,
    VectorType,
    clamp,
    halves,
    high_product,
    row,
    set_row,
    to_floats,
    total,
    weigh_pair,
)
from oxo_bots.kernels.intrinsics import lowest_bit
from oxo_bots.kernels.jit import inlined, kernel
from oxo_bots.kernels.moves import MAX_MOVES
from oxo_bots.kernels.structs import Array, Int64, Struct

INPUTS, WIDTH, HEADS, FIRST, SECOND = 2048, 256, 10, 16, 32
PRODUCTS = WIDTH // 2
_PAIRS = PRODUCTS // 2

# What stands for 1 in each kind of int16.
SUM_UNIT, FIRST_UNIT = 1024, 2048
MAX_WEIGHT = np.float32(4)
"""So that the first layer's int32s cannot overflow."""
_HEADROOM = 16
PRODUCT_UNIT = SUM_UNIT * SUM_UNIT * _HEADROOM >> 16
_FROM_FIRST = 1 / (PRODUCT_UNIT * FIRST_UNIT)

MEMO_BITS = 13
_MOST_INPUTS_ON = 256

Sums = Annotated[Vector, VectorType(numba.int16, WIDTH)]


class Weights(Struct):
    """As they are trained and stored."""

    inputs: Annotated[Array, (np.float32, (INPUTS, WIDTH))]
    first: Annotated[Array, (np.float32, (HEADS, FIRST, PRODUCTS))]
    first_bias: Annotated[Array, (np.float32, (HEADS, FIRST))]
    second: Annotated[Array, (np.float32, (HEADS, FIRST, SECOND))]
    second_bias: Annotated[Array, (np.float32, (HEADS, SECOND))]
    output: Annotated[Array, (np.float32, (HEADS, SECOND))]
    output_bias: Annotated[Array, (np.float32, HEADS)]


class Network(Struct):
    """The weights, laid out for speed."""

    inputs: Annotated[Array, (np.int16, (INPUTS, WIDTH))]
    first: Annotated[Array, (np.int16, (HEADS, _PAIRS, 2 * FIRST))]
    """For each pair of products, each unit's pair of weights."""
    first_bias: Annotated[Array, (np.float32, (HEADS, FIRST))]
    second: Annotated[Array, (np.float32, (HEADS, FIRST, SECOND))]
    second_bias: Annotated[Array, (np.float32, (HEADS, SECOND))]
    output: Annotated[Array, (np.float32, (HEADS, SECOND))]
    output_bias: Annotated[Array, (np.float32, HEADS)]


class Inputs(Struct):
    """A position as the network sees it."""

    head: Int64
    count: Int64
    taken: Int64
    """How many have been given a meaning, where that is done in order."""
    on: Annotated[Array, (np.int16, _MOST_INPUTS_ON)]


class Workspace(Struct):
    """One thread's scratch for one network. Its memo keeps the sums of parts of positions."""

    memo: Annotated[Array, (np.int16, (1 << MEMO_BITS, WIDTH))]
    memo_keys: Annotated[Array, (np.int32, 1 << MEMO_BITS)]
    products: Annotated[Array, (np.int16, (MAX_MOVES, PRODUCTS))]
    first: Annotated[Array, (np.float32, (MAX_MOVES, FIRST))]
    results: Annotated[Array, (np.float64, MAX_MOVES)]
    """For the mover in each queued position."""
    slots: Annotated[Array, (np.uint32, MAX_MOVES)]
    heads: Annotated[Array, (np.uint8, MAX_MOVES)]
    parts: Annotated[Array, (np.int32, (MAX_MOVES, 5))]
    """What sets each queued position apart from its parent, in a nested game."""
    mark_values: Annotated[Array, (np.float64, 512)]
    last_roll: Int64
    """In OXO, what each mark is worth after the roll whose children have this address."""
    is_own: Annotated[Array, (np.uint8, MAX_MOVES)]
    """Whether the mover there is the one who chooses among them."""
    queued: Int64
    inputs: Inputs


@inlined
def turn_on(inputs: Inputs, index: int) -> None:
    inputs.on[inputs.count] = index
    inputs.count += 1


@kernel
def turn_on_each(inputs: Inputs, first: int, bits: int) -> None:
    while bits:
        turn_on(inputs, first + lowest_bit(bits))
        bits &= bits - 1


@inlined
def sum_inputs(network: Network, inputs: Inputs) -> Sums:
    """At least one is on."""
    sums = row(network.inputs, inputs.on[0])
    for place in range(1, inputs.count):
        sums += row(network.inputs, inputs.on[np.uint64(place)])
    return sums


@inlined
def squash(output: float) -> float:
    """To between 0 and 1. It is quicker than the logistic function, and slower to saturate."""
    return 0.5 + 0.5 * output / math.sqrt(1 + output * output)


@inlined
def enqueue(work: Workspace, head: int, slot: int) -> int:
    """Add a node's position to those that `judge_queue` will judge. Returns its place."""
    at = work.queued
    work.heads[np.uint64(at)], work.slots[np.uint64(at)] = head, slot
    work.queued += 1
    return at


@inlined
def set_sums(work: Workspace, at: int, sums: Sums) -> None:
    left, right = halves(clamp(sums, 0, SUM_UNIT))
    set_row(work.products, at, high_product(left * _HEADROOM, right))


@inlined
def _first_layer(network: Network, work: Workspace, at: int) -> None:
    head = work.heads[np.uint64(at)]
    pairs, weights = at * _PAIRS, head * _PAIRS
    # Four running sums, so that each step need not wait for the last.
    a = b = c = d = weigh_pair(work.products, pairs, row(network.first, weights)) * 0
    for n in range(0, _PAIRS, 4):
        a += weigh_pair(work.products, pairs + n, row(network.first, weights + n))
        b += weigh_pair(work.products, pairs + n + 1, row(network.first, weights + n + 1))
        c += weigh_pair(work.products, pairs + n + 2, row(network.first, weights + n + 2))
        d += weigh_pair(work.products, pairs + n + 3, row(network.first, weights + n + 3))
    first = to_floats(a + b + c + d) * _FROM_FIRST + row(network.first_bias, head)
    set_row(work.first, at, clamp(first, 0, math.inf))


@inlined
def _last_layers(network: Network, work: Workspace, at: int) -> float:
    head = work.heads[np.uint64(at)]
    second = row(network.second_bias, head)
    for unit in range(FIRST):
        second += row(network.second, head * FIRST + unit) * work.first[np.uint64(at), unit]
    weighed = clamp(second, 0, math.inf) * row(network.output, head)
    return float(total(weighed) + network.output_bias[head])


@kernel
def judge_queue(network: Network, work: Workspace) -> None:
    """Fill `work.results`. A layer is done for all before the next, so that their work overlaps."""
    for at in range(work.queued):
        _first_layer(network, work, at)
    for at in range(work.queued):
        work.results[np.uint64(at)] = _last_layers(network, work, at)
    for at in range(work.queued):
        work.results[np.uint64(at)] = squash(work.results[np.uint64(at)])
