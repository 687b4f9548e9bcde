"""Stopping a command cleanly on a signal."""

import signal
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import trio


@asynccontextmanager
async def until_signal() -> AsyncIterator[None]:
    """Cancel the block on Ctrl-C or SIGTERM."""

    async def wait() -> None:
        await anext(signals)
        scope.cancel()

    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        async with trio.open_nursery() as nursery:
            with trio.CancelScope() as scope:
                nursery.start_soon(wait)
                yield
            nursery.cancel_scope.cancel()
