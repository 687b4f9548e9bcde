"""Scheduling the server's garbage collections, so that they are rare.

Python's own schedule counts every position that lives for a second as growth, and so keeps
scanning the whole heap. With 10,000 connections a scan stops every game for half a second, and
finds nothing. We scan only when the heap has really grown.
"""

import gc
import sys
from time import process_time

import trio

from oxo_server.duty_cycle import DutyCycle

_CHECK_EVERY_S = 1.0
_GROWTH = 1.02  # Once we have rested, this much growth starts a collection.
_URGENT_GROWTH = 4.0  # This much growth starts one even before we have rested.
_REST_FACTOR = 1000  # Unless it is urgent, collecting takes 0.1% of the time.


async def collect_garbage() -> None:
    """Take over from Python's own schedule, until cancelled."""
    gc.disable()
    gc.freeze()  # The objects made at start-up last for ever, and need not be scanned.
    duty = DutyCycle(_REST_FACTOR, timer=process_time)
    blocks, rested_at = sys.getallocatedblocks(), 0.0
    try:
        while True:
            await trio.sleep(_CHECK_EVERY_S)
            growth = _GROWTH if trio.current_time() >= rested_at else _URGENT_GROWTH
            if sys.getallocatedblocks() > blocks * growth:
                with duty.working():
                    gc.collect()
                rested_at = trio.current_time() + duty.take_rest_s()
                blocks = sys.getallocatedblocks()
    finally:
        gc.unfreeze()
        gc.enable()
