"""Collecting cyclic garbage only when there may be some.

Python counts every position that lives for a second as growth, and so keeps scanning the whole
heap. With 10,000 connections that stops every game for half a second, and finds nothing.
"""

import gc
import sys
from time import process_time

import trio

_LOOK_EVERY_S = 1.0
_SOME_GROWTH, _URGENT_GROWTH = 1.02, 4.0
_REST_FOR_EACH_PAUSE = 1000  # So that, unless it is urgent, collecting takes 0.1% of the time.


async def collect_garbage() -> None:
    """Takes over from Python's own schedule, until it is cancelled."""
    gc.disable()
    gc.freeze()  # What start-up made lasts for ever, and need not be scanned.
    blocks, rested_at = sys.getallocatedblocks(), 0.0
    try:
        while True:
            await trio.sleep(_LOOK_EVERY_S)
            enough = _SOME_GROWTH if trio.current_time() >= rested_at else _URGENT_GROWTH
            if sys.getallocatedblocks() > blocks * enough:
                began = process_time()
                gc.collect()
                rested_at = trio.current_time() + (process_time() - began) * _REST_FOR_EACH_PAUSE
                blocks = sys.getallocatedblocks()
    finally:
        gc.unfreeze()
        gc.enable()
