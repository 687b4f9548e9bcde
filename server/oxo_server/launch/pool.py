"""Starting bots, keeping some of them between games, and deciding when one is restarted.

The pool holds the whole restart policy, for matches, the server and `oxo connect` alike:

- A bot that has failed, or was to blame for how its game ended, is never used again. It may still
  be searching, or be stuck. Its next game gets a new process.
- A sandboxed bot, and a contest's entrant, has a new process for each game.
- A bot that exits between games is restarted, and loses nothing by it.
- A bot that fails to get ready forfeits its game, unless the caller uses `acquire_ready`.
"""

import os
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from itertools import count

import trio

from oxo_engine import GameRecord
from oxo_protocol import Id, Result
from oxo_server.errors import StartError
from oxo_server.launch.bot import Bot, BotConnection, GameContext, Notify
from oxo_server.launch.codingame_bot import CodinGameBot
from oxo_server.launch.commands import Build, build_of
from oxo_server.launch.oxi_bot import OxiBot
from oxo_server.launch.process import open_bot_process
from oxo_server.launch.program import Program
from oxo_server.launch.reaper import open_reaper
from oxo_server.launch.stderr_log import StderrCapture, StderrLog, open_stderr_log
from oxo_server.launch.wirelog import WireLog, open_wire_log
from oxo_server.transport import stalls

HOUSE_BOT_TIMEOUT_S = 300.0  # On a slow machine a house bot may take this long to compile.
_EARLY_EXIT_S = 0.3

Connect = Callable[[Program, int | None], AbstractAsyncContextManager[BotConnection]]
"""Runs a program for a block, on a core if one is given, or raises a StartError."""


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class BotPool:
    """Hands out bots that are ready for a game, and keeps up to `max_idle` between games."""

    def __init__(
        self,
        nursery: trio.Nursery,
        connect: Connect,
        timeout_s: float,
        max_idle: int,
        log: WireLog | None = None,
        stderr_log: StderrLog | None = None,
    ) -> None:
        self.timeout_s = timeout_s
        self.stderr_log = stderr_log
        self._nursery = nursery
        self._connect = connect
        self._max_idle = max_idle
        self._log = log
        self._idle: list[Bot] = []
        self._running: set[Bot] = set()
        self._identities: dict[Program, Id] = {}
        self.baselines: dict[Program, Build] = {}
        """Each template's first build, which says which files it has. A caller may set it."""
        self._serial = count(1)
        # Started all at once, many bots would starve each other past the deadline for `id`.
        self._starting = trio.Semaphore(2 * usable_cores())

    async def acquire(self, program: Program, name: str, context: GameContext) -> Bot:
        """Return a bot that is ready for a game, or has a `fault`. `release` must follow."""
        while bot := self._pop_idle(program):
            if not bot.fault:
                await bot.prepare(name, context)
            if not bot.fault or bot.fault.reason != "disconnect":
                return bot
            context.notify(f"the bot is restarted, because it {bot.fault.detail} between games")
            bot.dismiss()
        bot = await self.start(program, context.core, name, context.game_id)
        return await bot.prepare(name, context)

    async def acquire_ready(
        self, program: Program, name: str, context: GameContext, *, retries: int = 0
    ) -> Bot:
        """Return a bot without a fault, or raise a StartError. `release` must follow.

        This is for a caller that has no game to forfeit yet. Each retry starts a new process.
        """
        while fault := (bot := await self.acquire(program, name, context)).fault:
            cause = bot.describe_fault(fault)
            self.release(bot)
            if retries == 0:
                output = bot.connection.last_output()
                raise StartError(f"{name} {cause}", fault.detail, fault.cause, output)
            retries -= 1
            context.notify(f"the bot is restarted, because it {cause}")
        return bot

    def release(self, bot: Bot, result: GameRecord | Result | None = None) -> None:
        """Take a bot back, with the result of its game if it played one."""
        if bot.fault or not bot.reusable or (result and bot.is_to_blame(result)):
            bot.dismiss()
        else:
            self._keep(bot)

    def known_identity(self, program: Program) -> Id | None:
        return self._identities.get(program.template)

    async def identify(self, program: Program, name: str | None = None) -> Id:
        """Return who the program says it is. If it has to be started, it may be kept for a game."""
        if program.template not in self._identities:
            bot = await self.start(program, name=name)
            if program.starts_afresh or program.placeholders:
                bot.dismiss()
            else:
                self._keep(bot)
        return self._identities[program.template]

    async def start(
        self,
        program: Program,
        core: int | None = None,
        name: str | None = None,
        game_id: str | None = None,
    ) -> Bot:
        """Return a new process that has said who it is, or raise a StartError.

        `name` and `game_id` say whose its stderr is.
        """
        template = program.template
        async with self._starting:
            capture = self.stderr_log.capture(program, name, game_id) if self.stderr_log else None
            bot = await self.launch(program, core, capture)
            try:
                await bot.handshake()
                if program.kind == "codingame" and template not in self._identities:
                    # It says nothing at first, so only an early exit can show a bad start.
                    with stalls.move_on_after(_EARLY_EXIT_S):
                        await bot.ended.wait()
                if template not in self.baselines:
                    # A file that changes as the bot starts is one that it writes.
                    baseline = bot.build_at_launch.unchanged_in(await self._build_of(program))
                    self.baselines.setdefault(template, baseline)
                bot.build = bot.build_at_launch.limited_to(self.baselines[template]).fingerprint
            except BaseException:
                bot.dismiss()
                raise
        if (fault := bot.fault) and (bot.identity is None or program.kind == "codingame"):
            bot.dismiss()
            await bot.ended.wait()
            hint = "; is its output flushed? Try `oxo check`" if fault.reason == "time" else ""
            output = "".join(f"\n  | {line}" for line in bot.connection.last_output())
            message = f"cannot start `{program}`: it {fault.detail}{hint}{output}"
            raise StartError(message, fault.detail, fault.cause, bot.connection.last_output())
        assert bot.identity
        self._identities[template] = bot.identity
        return bot

    async def launch(
        self, program: Program, core: int | None = None, capture: StderrCapture | None = None
    ) -> Bot:
        """Return a new process, to which nothing has been sent."""
        bot: Bot = await self._nursery.start(self._run, program, core, capture)
        return bot

    def dismiss_all(self) -> None:
        self._idle.clear()
        for bot in self._running:
            bot.dismiss()

    def tap(self, bot: Bot) -> None:
        """Copy the bot's traffic to the wire log, if there is one."""
        if log := self._log:
            serial = f"[{os.getpid()}.{next(self._serial)}]"
            bot.connection.link.tap = lambda way, data: log.write(bot.name + serial, way, data)

    async def _build_of(self, program: Program) -> Build:
        if program.submission:
            return build_of(program)
        # Hashing a large file takes a while, and other games may be on the clock.
        return await trio.to_thread.run_sync(build_of, program, abandon_on_cancel=True)

    def _pop_idle(self, program: Program) -> Bot | None:
        for bot in reversed(self._idle):
            if bot.program == program:
                self._idle.remove(bot)
                return bot
        return None

    def _keep(self, bot: Bot) -> None:
        self._idle.append(bot)
        if len(self._idle) > self._max_idle:
            self._idle.pop(0).dismiss()

    async def _run(
        self,
        program: Program,
        core: int | None,
        capture: StderrCapture | None,
        task_status: trio.TaskStatus[Bot],
    ) -> None:
        build = await self._build_of(program)
        async with self._connect(program, core) as connection:
            connection.stderr_capture = capture
            kind = CodinGameBot if program.kind == "codingame" else OxiBot
            min_timeout_s = HOUSE_BOT_TIMEOUT_S if program.kind == "house" else 0
            bot = kind(program, connection, max(self.timeout_s, min_timeout_s))
            bot.build_at_launch = build
            self.tap(bot)
            self._running.add(bot)
            task_status.started(bot)
            await bot.run()
        self._running.remove(bot)


@asynccontextmanager
async def open_pool(
    timeout_s: float,
    max_idle: int,
    log_path: str | None = None,
    *,
    stderr_dir: str | None = None,
    warn: Notify | None = None,
) -> AsyncIterator[BotPool]:
    """Open a pool of real processes. After the block, each is told to quit, and then killed.

    `warn` is told if the reaper dies, from any thread. The default prints to standard error.
    """
    stalls.watch()  # Every process that holds a player to a deadline has a pool.
    with (
        open_wire_log(log_path) as log,
        open_stderr_log(stderr_dir) as stderr_log,
        open_reaper(warn) as reaper,
    ):
        async with trio.open_nursery() as nursery:
            connect = partial(open_bot_process, reaper)
            pool = BotPool(nursery, connect, timeout_s, max_idle, log, stderr_log)
            yield pool
            pool.dismiss_all()
