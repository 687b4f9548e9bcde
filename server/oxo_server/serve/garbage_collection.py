"""Scheduling the server's garbage collections, so that none of them stops the games for long.

A collection takes time in proportion to the objects that it scans, and with 10,000 clients a scan
of them all takes a large part of a second. So each object is scanned only once, soon after it is
made, and is then frozen. Reference counting still frees a frozen object, but not one in a cycle.

The server therefore breaks its cycles when a connection or a game ends, and a test holds it to
that. If some leak all the same, the heap outgrows its clients, and a full collection frees them.
"""

import gc
import sys
from collections.abc import Sized
from time import perf_counter
from typing import Any

import trio

from oxo_server.monitoring.logs import log

# Python counts new objects less freed ones, so with a steady turnover its threshold is never
# reached. The timer covers that, and the threshold covers a burst in which no timer can run.
_EVERY_S = 0.5
_MAX_NEW_OBJECTS = 5000
_COLLECTIONS_PER_HEAP_CHECK = 10
# The heap may grow by this many of Python's memory blocks before a leak is suspected. A client in a
# game takes under 300, and the rest is for caches.
_BLOCKS_PER_CLIENT = 1000
_SPARE_BLOCKS = 300_000


async def collect_garbage(clients: Sized) -> None:
    """Take over from Python's own schedule, until cancelled."""
    thresholds = gc.get_threshold()
    gc.collect()
    gc.freeze()
    gc.set_threshold(_MAX_NEW_OBJECTS)
    gc.callbacks.append(_freeze_survivors)
    base = sys.getallocatedblocks()
    try:
        while True:
            for _ in range(_COLLECTIONS_PER_HEAP_CHECK):
                await trio.sleep(_EVERY_S)
                gc.collect(0)
            if sys.getallocatedblocks() > base + _SPARE_BLOCKS + _BLOCKS_PER_CLIENT * len(clients):
                _collect_everything()
                base = sys.getallocatedblocks()
    finally:
        gc.callbacks.remove(_freeze_survivors)
        gc.set_threshold(*thresholds)
        gc.unfreeze()


def _freeze_survivors(phase: str, _info: dict[str, Any]) -> None:
    if phase == "stop":
        gc.freeze()


def _collect_everything() -> None:
    began = perf_counter()
    gc.unfreeze()
    freed = gc.collect()
    log.warning(
        "full_collection",
        cause="the heap is larger than its clients explain",
        objects_freed=freed,
        seconds=round(perf_counter() - began, 3),
    )
