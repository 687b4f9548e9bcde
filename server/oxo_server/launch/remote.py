"""Remote bots: those that connect to an event over TCP, under the names that it expects."""

from collections.abc import Iterable

import trio

from oxo_engine import InputError
from oxo_protocol import Id, ProtocolError, Welcome
from oxo_protocol.text import name_key
from oxo_server.errors import StartError
from oxo_server.launch.bot import Bot, BotConnection, GameContext, Notify
from oxo_server.launch.oxi_bot import OxiBot
from oxo_server.launch.pool import BotPool
from oxo_server.launch.program import Program
from oxo_server.transport import stalls
from oxo_server.transport.link import FdLink

FIRST_WAIT_TIMEOUTS = 10  # The first wait is long, since someone may have to start each bot.
MAX_UNIDENTIFIED = 64


class _Slot:
    """One expected bot, and its present connection. It plays one game at a time."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.bot: Bot | None = None
        self.arrived = trio.Event()
        self.missed_since: float | None = None
        """When a game first had to wait for it to come back."""
        self.lock = trio.Lock()


class RemoteBots:
    """Admits an event's remote bots, and hands them out for games as a `BotPool` would."""

    def __init__(self, programs: Iterable[Program], pool: BotPool, notify: Notify) -> None:
        self._slots = {_key(program): _Slot(program) for program in programs}
        self._pool = pool
        self._notify = notify
        self._unidentified = 0

    async def admit(self, socket_fd: int, _peer: str) -> None:
        if self._unidentified >= MAX_UNIDENTIFIED:
            self._notify(f"connections are turned away while {MAX_UNIDENTIFIED} have sent no `id`")
            return
        connection = BotConnection(FdLink(socket_fd, socket_fd))
        bot = OxiBot(Program("remote", ()), connection, self._pool.timeout_s)
        self._pool.tap(bot)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(bot.run)
            await self._identify(bot)

    async def wait_for_all(self) -> None:
        wait_s = FIRST_WAIT_TIMEOUTS * self._pool.timeout_s
        with stalls.move_on_after(wait_s):
            for slot in self._slots.values():
                await slot.arrived.wait()
        if absent := [str(slot.program) for slot in self._slots.values() if not slot.bot]:
            raise StartError(f"{', '.join(absent)} did not connect within {wait_s:g} s")

    def lock_for(self, program: Program) -> trio.Lock:
        """Return the lock that a game holds for as long as it uses this bot."""
        return self._slots[_key(program)].lock

    def identity_of(self, program: Program) -> Id:
        bot = self._slots[_key(program)].bot
        assert bot
        assert bot.identity
        return bot.identity

    async def acquire(self, program: Program, name: str, context: GameContext) -> Bot:
        """Return the bot, ready for a game or with a `fault`.

        A bot that has left is awaited for one timeout in all, however many games need it.
        """
        slot = self._slots[_key(program)]
        assert slot.bot
        if not slot.bot.fault:
            bot = await slot.bot.prepare(name, context)
            if not bot.fault or bot.fault.reason != "disconnect":
                return bot
        if slot.missed_since is None:
            slot.missed_since = trio.current_time()
        with stalls.move_on_after(self._pool.timeout_s - stalls.elapsed_s(slot.missed_since)):
            while slot.bot.fault:
                slot.arrived = trio.Event()
                await slot.arrived.wait()
        return await slot.bot.prepare(name, context)

    def release(self, bot: Bot) -> None:
        """Take a bot back. We cannot restart it, so it stays unless its connection has failed."""
        if bot.fault:
            bot.dismiss()

    async def dismiss_all(self) -> None:
        for slot in self._slots.values():
            if slot.bot:
                slot.bot.dismiss()
                slot.bot.connection.link.close()
                await slot.bot.ended.wait()

    async def _identify(self, bot: OxiBot) -> None:
        self._unidentified += 1
        try:
            await bot.handshake()
            if bot.identity is None:
                self._notify(f"a connection was turned away: it {bot.fault and bot.fault.detail}")
                raise ProtocolError("limit", "this is a match; `id` must come first, as JSON")
            self._accept(bot, bot.identity.name)
        except ProtocolError as error:
            bot.send(error.to_message("id"))
            bot.dismiss()
        finally:
            self._unidentified -= 1

    def _accept(self, bot: OxiBot, name: str) -> None:
        slot = self._slots.get(name_key(name))
        if slot is None:
            expected = ", ".join(str(slot.program) for slot in self._slots.values())
            raise ProtocolError("unauthorized", f"this event expects only: {expected}")
        if slot.bot and not slot.bot.fault:
            raise ProtocolError("name_taken", f"{slot.program} is already here")
        bot.program, bot.name = slot.program, slot.program.words[0]
        try:
            bot.send(Welcome(bot.name))
            bot.set_options()
        except InputError as error:
            self._notify(f"{bot.name} was turned away: {error}")
            raise ProtocolError("unknown", str(error)) from None
        self._notify(f"{bot.name} connected")
        slot.bot, slot.missed_since = bot, None
        slot.arrived.set()


def _key(program: Program) -> str:
    return name_key(program.words[0])
