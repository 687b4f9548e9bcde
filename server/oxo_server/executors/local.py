"""Playing jobs in this process. The other executors run this one in their workers."""

from contextlib import AsyncExitStack

import trio
from msgspec.structs import replace

from oxo_engine import GameRecord
from oxo_server.launch.bot import Bot, GameContext, Notify
from oxo_server.launch.pool import BotPool
from oxo_server.launch.remote import RemoteBots
from oxo_server.model.job import Job
from oxo_server.referee.referee import Referee, Store


class LocalExecutor:
    """Referees each job in this process, between bots from its pool or remote ones."""

    def __init__(
        self, pool: BotPool, concurrency: int, notify: Notify, remotes: RemoteBots | None = None
    ) -> None:
        self.concurrency = concurrency
        self._pool = pool
        self._notify = notify
        self._remotes = remotes or RemoteBots((), pool, notify)
        self._warned_of_stray_output: set[str] = set()

    async def play(self, job: Job, store: Store) -> None:
        bots: dict[int, Bot] = {}

        async def acquire(seat: int) -> None:
            name, program = job.entrants[seat].name, job.entrants[seat].program
            notify = self._notify
            context = GameContext(
                lambda text: notify(f"{name}: {text}"), job.seeds[seat], seat, job.opening
            )
            source = self._remotes if program.kind == "remote" else self._pool
            bots[seat] = await source.acquire(program, name, context)

        async def store_with_stderr(record: GameRecord) -> None:
            blamed = [bots[seat] for seat in (0, 1) if bots[seat].is_to_blame(record)]
            output = [line for bot in blamed for line in bot.connection.last_output()]
            await store(replace(record, stderr=output) if output else record)

        async with AsyncExitStack() as remote_locks:
            # A remote bot plays one game at a time. Locking in one order rules out a deadlock.
            for entrant in sorted(job.entrants, key=lambda entrant: entrant.name):
                if entrant.program.kind == "remote":
                    await remote_locks.enter_async_context(self._remotes.lock_for(entrant.program))
            try:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(acquire, 0)
                    await acquire(1)
                # Cancelling a run also stops its bots, and they must not lose a game for that.
                await trio.lowlevel.checkpoint_if_cancelled()
                referee = Referee(job.config(), (bots[0], bots[1]))
                referee.begin()
                record = await referee.conclude(store_with_stderr)
            except BaseException:
                for bot in bots.values():
                    bot.dismiss()
                raise
            for bot in bots.values():
                self._release(bot, record)

    def _release(self, bot: Bot, record: GameRecord) -> None:
        if bot.stray is not None and bot.name not in self._warned_of_stray_output:
            self._warned_of_stray_output.add(bot.name)
            self._notify(f"{bot.name} prints lines that are not messages, such as: {bot.stray}")
        if bot.program.kind == "remote":
            self._remotes.release(bot)
        else:
            self._pool.release(bot, record)
