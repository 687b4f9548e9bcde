"""A small random number generator. The caller holds its whole state, so a seed fixes a search."""

from typing import Annotated

import numpy as np

from oxo_bots.kernels.jit import inlined
from oxo_bots.kernels.structs import Struct

# A 64-bit linear congruential generator, with L'Ecuyer's multiplier. Only its high half is used.
_MULTIPLIER = np.uint64(2862933555777941757)
_INCREMENT = np.uint64(3037000493)


class Rng(Struct):
    """The state of one generator."""

    state: Annotated[np.uint64, np.uint64]


@inlined
def random_below(rng: Rng, bound: int) -> int:
    rng.state = rng.state * _MULTIPLIER + _INCREMENT
    return np.int64(rng.state >> 32) * bound >> 32  # type: ignore[return-value]
