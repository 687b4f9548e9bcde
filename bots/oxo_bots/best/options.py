"""The options of `best`, and the settings that they give a search. This module loads no Numba."""

from typing import NamedTuple

from oxo_bots.best.levels import FULL_STRENGTH, LEVELS
from oxo_bots.options import DEFAULT_MB
from oxo_clients import Option

MAX_THREADS = 8
"""Each thread needs a symmetry of its own, and the nested games have eight."""

LEVEL = Option("Level", "spin", FULL_STRENGTH, min=min(LEVELS), max=FULL_STRENGTH)
THREADS = Option("Threads", "spin", 1, min=1, max=MAX_THREADS)
NETWORKS = Option("Networks", "string", "")


class Settings(NamedTuple):
    """The resources that a search may use."""

    threads: int = 1
    megabytes: int = DEFAULT_MB
    """The memory for the trees of all threads together."""
    networks: str = ""
    """A folder to read the networks from. If it is empty, those in the package are used."""
