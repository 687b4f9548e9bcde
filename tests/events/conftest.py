from contextlib import asynccontextmanager

import pytest
import trio

from oxo_server.executors.base import PoolConfig
from tests.events.support import QuickBot
from tests.memory import MemoryPool


@pytest.fixture(autouse=True)
def one_core(monkeypatch):
    """Make `oxo()` referee in the test's own process, unless the test asks for `--workers`."""
    monkeypatch.setattr("oxo_cli.events.executor.usable_cores", lambda: 1)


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
