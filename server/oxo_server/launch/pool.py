"""Starting bots, and keeping a few of them between games."""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from itertools import count

import trio

from oxo_protocol import Id
from oxo_server.errors import StartError
from oxo_server.launch.bot import Bot, Briefing
from oxo_server.launch.codingame_bot import CodinGameBot
from oxo_server.launch.oxi_bot import OxiBot
from oxo_server.launch.process import open_child
from oxo_server.launch.program import HOUSE_PATIENCE_S, Program
from oxo_server.launch.reaper import Reaper, open_reaper
from oxo_server.launch.wirelog import WireLog, open_wire_log

_STILLBIRTH_S = 0.3


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class BotPool:
    def __init__(
        self,
        nursery: trio.Nursery,
        reaper: Reaper,
        timeout_s: float,
        most_idle: int,
        log: WireLog | None,
    ) -> None:
        self.timeout_s = timeout_s
        self._nursery = nursery
        self._reaper = reaper
        self._most_idle = most_idle
        self._log = log
        self._idle: list[Bot] = []
        self._running: set[Bot] = set()
        self._identities: dict[Program, Id] = {}
        self._serial = count(1)
        # Started all at once, many bots would starve each other past the deadline for `id`.
        self._starting = trio.Semaphore(2 * usable_cores())

    async def take(self, program: Program, name: str, briefing: Briefing) -> Bot:
        """A bot that is ready for a game, or has a `fault`. Hand it back with `give_back`."""
        for bot in reversed(self._idle):
            if bot.program == program and not bot.fault:
                self._idle.remove(bot)
                await bot.prepared(name, briefing)
                # To exit between games is no fault in either of them.
                if not bot.fault or bot.fault.reason != "disconnect":
                    return bot
                bot.dismiss()
                break
        bot = await self.start(program)
        return await bot.prepared(name, briefing)

    async def identify(self, program: Program) -> Id:
        """Who the program says it is. If it has to be started, it is kept for a game."""
        if program not in self._identities:
            self._keep(await self.start(program))
        return self._identities[program]

    async def start(self, program: Program) -> Bot:
        """A new process that has said who it is, or a StartError."""
        async with self._starting:
            bot = await self.launch(program)
            try:
                await bot.introduce()
                if program.kind == "codingame" and program not in self._identities:
                    # It says nothing at first, so all that can show a bad start is an early end.
                    with trio.move_on_after(_STILLBIRTH_S):
                        await bot.ended.wait()
            except BaseException:
                bot.dismiss()
                raise
        if (fault := bot.fault) and (bot.identity is None or program.kind == "codingame"):
            bot.dismiss()
            await bot.ended.wait()
            hint = "; is its output flushed? Try `oxo check`" if fault.reason == "time" else ""
            output = "".join(f"\n  | {line}" for line in bot.channel.last_output())
            raise StartError(f"cannot start `{program}`: it {fault.detail}{hint}{output}")
        assert bot.identity
        self._identities[program] = bot.identity
        return bot

    async def launch(self, program: Program) -> Bot:
        """A new process, to which nothing has been said."""
        bot: Bot = await self._nursery.start(self._run, program)
        return bot

    def give_back(self, bot: Bot) -> None:
        if bot.fault or not bot.plays_again:
            bot.dismiss()
        else:
            self._keep(bot)

    def dismiss_all(self) -> None:
        self._idle.clear()
        for bot in self._running:
            bot.dismiss()

    def tap(self, bot: Bot) -> None:
        """Copy the bot's traffic to the wire log, if there is one."""
        if log := self._log:
            serial = f"[{os.getpid()}.{next(self._serial)}]"
            bot.channel.link.tap = lambda way, data: log.write(bot.name + serial, way, data)

    def _keep(self, bot: Bot) -> None:
        self._idle.append(bot)
        if len(self._idle) > self._most_idle:
            self._idle.pop(0).dismiss()

    async def _run(self, program: Program, task_status: trio.TaskStatus[Bot]) -> None:
        async with open_child(program, self._reaper) as child:
            kind = CodinGameBot if program.kind == "codingame" else OxiBot
            patience_s = HOUSE_PATIENCE_S if program.kind == "house" else 0
            bot = kind(program, child, max(self.timeout_s, patience_s))
            self.tap(bot)
            self._running.add(bot)
            task_status.started(bot)
            await bot.run()
        self._running.remove(bot)


@asynccontextmanager
async def open_pool(
    timeout_s: float, most_idle: int, log_path: str | None = None
) -> AsyncIterator[BotPool]:
    """On leaving, every bot is told to quit, and then killed."""
    with open_wire_log(log_path) as log, open_reaper() as reaper:
        async with trio.open_nursery() as nursery:
            pool = BotPool(nursery, reaper, timeout_s, most_idle, log)
            yield pool
            pool.dismiss_all()
