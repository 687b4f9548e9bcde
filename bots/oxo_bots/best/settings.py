"""What a search may use. This module loads no Numba."""

from typing import NamedTuple

from oxo_bots.options import DEFAULT_MB

MOST_THREADS = 8
"""One for each symmetry of the nested games."""


class Settings(NamedTuple):
    threads: int = 1
    megabytes: int = DEFAULT_MB
    """For the trees of all threads together."""
    networks: str = ""
    """A folder to read them from, instead of the package."""
