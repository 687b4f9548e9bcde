"""The hyperparameters of a run of training. This module loads no Numba."""

import shlex

import msgspec

RANDOM = "random"
SHIPPED = "shipped"


class Plan(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The flags of `oxo train` that decide the network, by name. Checkpoints store these fields."""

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
    width: int | None = None
    """This is set only for random weights. Checkpoints of format 1 lack it."""

    @property
    def command(self) -> str:
        fields = msgspec.structs.asdict(self).items()
        flags = (f"--{name}={value}" for name, value in fields if value is not None)
        return shlex.join(["oxo", "train", *flags])
