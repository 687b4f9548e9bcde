"""Stopping a command cleanly: at once on a signal, or after its games in play on request."""

import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

import trio

_POLL_S = 0.2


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


@asynccontextmanager
async def on_stop_request(
    is_asked: Callable[[], bool], stop: Callable[[], None]
) -> AsyncIterator[None]:
    """During the block, call `stop` on Ctrl-\\ or once `is_asked` is true."""

    async def wait() -> None:
        while not is_asked():
            with trio.move_on_after(_POLL_S):
                await anext(signals)
                break
        stop()
        # A signal that is left unread would be delivered again after the block, and kill us.
        async for _ in signals:
            pass

    with trio.open_signal_receiver(signal.SIGQUIT) as signals:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(wait)
            yield
            nursery.cancel_scope.cancel()
