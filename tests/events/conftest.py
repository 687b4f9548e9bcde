from contextlib import asynccontextmanager

import pytest
import trio

from oxo_server.executors.base import PoolConfig
from tests.events.support import QuickBot
from tests.memory import MemoryPool


@pytest.fixture
def memory_bots(monkeypatch):
    """Make `oxo()` start no processes. A `quick` BOT is a `QuickBot`, and any other a `FakeBot`."""

    @asynccontextmanager
    async def open_pool(config):
        async with trio.open_nursery() as nursery:
            pool = MemoryPool(nursery, config.timeout_s, quick=QuickBot)
            yield pool
            pool.dismiss_all()

    monkeypatch.setattr(PoolConfig, "open_pool", open_pool)
