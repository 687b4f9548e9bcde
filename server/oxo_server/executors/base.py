"""What the runner asks of a venue."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol

import msgspec

from oxo_server.launch.pool import BotPool, open_pool
from oxo_server.model.job import Job
from oxo_server.referee.referee import Store

_SPARE_BOTS = 8  # Kept idle beyond those in play, to save restarts in a tournament.


class Executor(Protocol):
    concurrency: int

    async def play(self, job: Job, store: Store) -> None:
        """Play the game, call `store` exactly once, and then tell the bots the result."""


class PoolConfig(msgspec.Struct, frozen=True):
    """How one process keeps its bots."""

    concurrency: int
    timeout_s: float
    log_path: str | None = None

    def open_pool(self) -> AbstractAsyncContextManager[BotPool]:
        return open_pool(self.timeout_s, 2 * self.concurrency + _SPARE_BOTS, self.log_path)
