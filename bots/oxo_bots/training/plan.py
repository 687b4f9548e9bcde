"""What one run of training is to do. This module loads no Numba."""

import shlex

import msgspec

RANDOM = "random"
SHIPPED = "shipped"


class Plan(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Each field is the flag of `oxo train` that has its name."""

    game: str
    start: str
    generations: int
    positions: int
    nodes: int
    reuse: int
    window: int
    rate: float
    hindsight: float
    seed: int

    @property
    def command(self) -> str:
        flags = (f"--{name}={value}" for name, value in msgspec.structs.asdict(self).items())
        return shlex.join(["oxo", "train", *flags])
