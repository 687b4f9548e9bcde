"""Loading Numba in a bot that will be on a clock."""

import contextlib
import gc
from collections.abc import Iterator


@contextlib.contextmanager
def loading_for_good() -> Iterator[None]:
    """Collections over Numba's many objects would slow its import, and later outlast a move."""
    gc.disable()
    try:
        yield
        gc.freeze()
    finally:
        gc.enable()
