"""Playing jobs in this process. Every other venue ends up here, in some process."""

from contextlib import AsyncExitStack

import trio
from msgspec.structs import replace

from oxo_engine import GameRecord
from oxo_server.events.job import Job
from oxo_server.events.tally import FAULTS
from oxo_server.launch.bot import Bot, Briefing, Say
from oxo_server.launch.pool import BotPool
from oxo_server.launch.remote import Remotes
from oxo_server.referee.table import Store, Table


class LocalVenue:
    def __init__(
        self, pool: BotPool, concurrency: int, say: Say, remotes: Remotes | None = None
    ) -> None:
        self.concurrency = concurrency
        self._pool = pool
        self._say = say
        self._remotes = remotes or Remotes((), pool, say)
        self._noisy: set[str] = set()

    async def play(self, job: Job, store: Store) -> None:
        bots: dict[int, Bot] = {}

        async def take(seat: int) -> None:
            name, program = job.entrants[seat].name, job.entrants[seat].program
            say = self._say
            briefing = Briefing(
                lambda text: say(f"{name}: {text}"), job.seeds[seat], seat, job.opening
            )
            source = self._remotes if program.kind == "remote" else self._pool
            bots[seat] = await source.take(program, name, briefing)

        async def store_with_stderr(record: GameRecord) -> None:
            output = [line for bot in _at_fault(record, bots) for line in bot.channel.last_output()]
            await store(replace(record, stderr=output) if output else record)

        async with AsyncExitStack() as bookings:
            # Always in one order, so that two games cannot each hold what the other needs.
            for entrant in sorted(job.entrants, key=lambda entrant: entrant.name):
                if entrant.program.kind == "remote":
                    await bookings.enter_async_context(self._remotes.turn_of(entrant.program))
            try:
                async with trio.open_nursery() as nursery:
                    nursery.start_soon(take, 0)
                    await take(1)
                # A run that is being stopped has stopped its bots, which must not lose for it.
                await trio.lowlevel.checkpoint_if_cancelled()
                table = Table(job.plan(), (bots[0], bots[1]))
                table.begin()
                record = await table.conclude(store_with_stderr)
            except BaseException:
                for bot in bots.values():
                    bot.dismiss()
                raise
            for bot in bots.values():
                self._release(bot, at_fault=bot in _at_fault(record, bots))

    def _release(self, bot: Bot, *, at_fault: bool) -> None:
        if bot.stray is not None and bot.name not in self._noisy:
            self._noisy.add(bot.name)
            self._say(f"{bot.name} prints lines that are not messages, such as: {bot.stray}")
        if bot.program.kind == "remote":
            if bot.fault:
                bot.dismiss()
        elif at_fault:
            bot.dismiss()
        else:
            self._pool.give_back(bot)


def _at_fault(record: GameRecord, bots: dict[int, Bot]) -> list[Bot]:
    if record.winner is None:
        return [bots[seat] for seat in (0, 1) if record.reason == "aborted" and bots[seat].fault]
    return [bots[1 - record.winner]] if record.reason in FAULTS else []
