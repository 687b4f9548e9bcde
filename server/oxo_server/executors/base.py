"""What every executor offers the runner, and what the executors share."""

from contextlib import AbstractAsyncContextManager
from typing import Protocol

import msgspec

from oxo_protocol.text import printable
from oxo_server.launch.pool import BotPool, open_pool
from oxo_server.model.job import Job
from oxo_server.referee.referee import Store

# A pool keeps this many bots beyond two for each game, which saves restarts in a tournament.
_SPARE_BOTS = 8


class Executor(Protocol):
    """Plays jobs somewhere. The caller keeps at most `concurrency` games in play at once."""

    concurrency: int

    async def play(self, job: Job, store: Store) -> None:
        """Play the game, call `store` exactly once, and only then let the bots hear the result."""


class PoolConfig(msgspec.Struct, frozen=True):
    """The settings of one process's pool of bots, in a form that can be sent to that process."""

    concurrency: int
    timeout_s: float
    log_path: str | None = None
    stderr_dir: str | None = None
    pin: bool = False
    """Whether each game outside the sandbox is kept to a core of its own."""

    def open_pool(self) -> AbstractAsyncContextManager[BotPool]:
        max_idle = 2 * self.concurrency + _SPARE_BOTS
        return open_pool(self.timeout_s, max_idle, self.log_path, stderr_dir=self.stderr_dir)


def describe_error(error: BaseException) -> str:
    """Return an unexpected error's type and message, as one line that is safe to print."""
    return printable(f"{type(error).__name__}: {error}", 400)
