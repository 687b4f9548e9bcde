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
# reached. A timer covers that. When thousands of tasks wake at once no timer can run, so we count
# their steps too.
_EVERY_S = 0.5
_MAX_NEW_OBJECTS = 5000
_MAX_TASK_STEPS = 1000
_COLLECTIONS_PER_HEAP_CHECK = 10
# The heap may grow by this many of Python's memory blocks before a leak is suspected. A client in a
# game takes under 300, and the rest is for caches.
_BLOCKS_PER_CLIENT = 1000
_SPARE_BLOCKS = 300_000


class _StepCounter(trio.abc.Instrument):
    """Starts a collection when tasks have taken many steps since the last."""

    def __init__(self) -> None:
        self._steps = 0

    def after_task_step(self, task: trio.lowlevel.Task) -> None:
        self._steps += 1
        if self._steps >= _MAX_TASK_STEPS:
            self.collect()

    def collect(self) -> None:
        self._steps = 0
        gc.collect(0)


async def collect_garbage(clients: Sized) -> None:
    """Take over from Python's own schedule, until cancelled."""
    thresholds = gc.get_threshold()
    gc.collect()
    gc.freeze()
    gc.set_threshold(_MAX_NEW_OBJECTS)
    gc.callbacks.append(_freeze_survivors)
    trio.lowlevel.add_instrument(counter := _StepCounter())
    base = sys.getallocatedblocks()
    try:
        while True:
            for _ in range(_COLLECTIONS_PER_HEAP_CHECK):
                await trio.sleep(_EVERY_S)
                counter.collect()
            if sys.getallocatedblocks() > base + _SPARE_BLOCKS + _BLOCKS_PER_CLIENT * len(clients):
                _collect_everything()
                base = sys.getallocatedblocks()
    finally:
        trio.lowlevel.remove_instrument(counter)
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
