"""What is the same for every game: checking and drawing actions, and scoring a finished game."""

from typing import Annotated

import numba

from oxo_bots.kernels.intrinsics import count_bits, lowest_bit
from oxo_bots.kernels.jit import entry_point, inlined
from oxo_bots.kernels.rng import Rng, random_below
from oxo_bots.kernels.structs import Array

# Each array has a row for every game.
Integers = Annotated[Array, numba.int64[::1]]
Words = Annotated[Array, numba.int64[:, ::1]]
Rewards = Annotated[Array, numba.float32[:, ::1]]
Flags = Annotated[Array, numba.boolean[::1]]
Rngs = Annotated[Array, Rng]


@inlined
def reward(rewards: Rewards, row: int, result: float) -> None:
    """Turn seat 0's share of the point into a reward from -1 to 1 for each seat."""
    rewards[row, 0] = 2 * result - 1
    rewards[row, 1] = 1 - 2 * result


@entry_point
def first_illegal(legal: Words, actions: Integers) -> int:
    """The first game whose action is not legal, or -1."""
    for row in range(len(actions)):
        action = actions[row]
        if not (0 <= action < 64 * legal.shape[1] and legal[row, action >> 6] >> (action & 63) & 1):
            return row
    return -1


@entry_point
def draw_actions(legal: Words, rngs: Rngs, actions: Integers) -> None:
    """Fill `actions` with a uniformly random legal action for each game."""
    for row in range(len(actions)):
        count = 0
        for word in range(legal.shape[1]):
            count += count_bits(legal[row, word])
        skipped, word = random_below(rngs[row], count), 0
        while skipped >= count_bits(legal[row, word]):
            skipped -= count_bits(legal[row, word])
            word += 1
        bits = legal[row, word]
        for _ in range(skipped):
            bits &= bits - 1
        actions[row] = 64 * word + lowest_bit(bits)
