from contextlib import asynccontextmanager

import pytest
import trio

from oxo_server.executors.base import PoolConfig
from tests.events.support import KINDS
from tests.memory import MemoryPool


@pytest.fixture
def memory_bots(monkeypatch):
    """Make `oxo()` start no processes. A BOT is one of `KINDS`, or else a `FakeBot`."""

    @asynccontextmanager
    async def open_pool(config):
        async with trio.open_nursery() as nursery:
            pool = MemoryPool(nursery, config.timeout_s, **KINDS)
            yield pool
            pool.dismiss_all()

    monkeypatch.setattr(PoolConfig, "open_pool", open_pool)
