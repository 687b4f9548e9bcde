"""Bots that connect to an event over TCP, by the names that it expects."""

import math
from collections.abc import Iterable

import trio

from oxo_engine import InputError
from oxo_protocol import ProtocolError, Welcome
from oxo_protocol.text import name_key
from oxo_server.errors import StartError
from oxo_server.launch.bot import Bot, Briefing, Say
from oxo_server.launch.channel import Channel
from oxo_server.launch.oxi_bot import OxiBot
from oxo_server.launch.pool import BotPool
from oxo_server.launch.program import Program
from oxo_server.transport.link import Link

FIRST_WAIT_TIMEOUTS = 10  # Someone may have to walk to another machine.
MOST_STRANGERS = 64


class _Place:
    """One expected bot. It plays one game at a time."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.bot: Bot | None = None
        self.arrived = trio.Event()
        self.awaited_until = math.inf
        self.turn = trio.Lock()


class Remotes:
    def __init__(self, programs: Iterable[Program], pool: BotPool, say: Say) -> None:
        self._places = {_key(program): _Place(program) for program in programs}
        self._pool = pool
        self._say = say
        self._strangers = 0

    async def admit(self, socket_fd: int, _peer: str) -> None:
        if self._strangers >= MOST_STRANGERS:
            return
        channel = Channel(Link(socket_fd, socket_fd))
        bot = OxiBot(Program("remote", ()), channel, self._pool.timeout_s)
        self._pool.tap(bot)
        async with trio.open_nursery() as nursery:
            nursery.start_soon(bot.run)
            await self._identify(bot)

    async def wait_for_all(self) -> None:
        wait_s = FIRST_WAIT_TIMEOUTS * self._pool.timeout_s
        with trio.move_on_after(wait_s):
            for place in self._places.values():
                await place.arrived.wait()
        if absent := [str(place.program) for place in self._places.values() if not place.bot]:
            raise StartError(f"{', '.join(absent)} did not connect within {wait_s:g} s")

    def turn_of(self, program: Program) -> trio.Lock:
        """Held for the length of a game."""
        return self._places[_key(program)].turn

    async def take(self, program: Program, name: str, briefing: Briefing) -> Bot:
        """As `BotPool.take`. One that has left gets a timeout, in all, in which to come back."""
        place = self._places[_key(program)]
        assert place.bot
        if not place.bot.fault:
            bot = await place.bot.prepared(name, briefing)
            if not bot.fault or bot.fault.reason != "disconnect":
                return bot
        place.awaited_until = min(place.awaited_until, trio.current_time() + self._pool.timeout_s)
        with trio.move_on_at(place.awaited_until):
            while place.bot.fault:
                place.arrived = trio.Event()
                await place.arrived.wait()
        return await place.bot.prepared(name, briefing)

    async def dismiss_all(self) -> None:
        for place in self._places.values():
            if place.bot:
                place.bot.dismiss()
                place.bot.channel.link.close()
                await place.bot.ended.wait()

    async def _identify(self, bot: OxiBot) -> None:
        self._strangers += 1
        try:
            await bot.introduce()
            if bot.identity is None:
                raise ProtocolError("limit", "this is a match; `id` must come first, as JSON")
            self._seat(bot, bot.identity.name)
        except ProtocolError as error:
            bot.send(error.to_message("id"))
            bot.dismiss()
        finally:
            self._strangers -= 1

    def _seat(self, bot: OxiBot, name: str) -> None:
        place = self._places.get(name_key(name))
        if place is None:
            expected = ", ".join(str(place.program) for place in self._places.values())
            raise ProtocolError("unauthorized", f"this event expects only: {expected}")
        if place.bot and not place.bot.fault:
            raise ProtocolError("name_taken", f"{place.program} is already here")
        bot.program, bot.name = place.program, place.program.words[0]
        try:
            bot.send(Welcome(bot.name))
            bot.set_options()
        except InputError as error:
            self._say(f"{bot.name} was turned away: {error}")
            raise ProtocolError("unknown", str(error)) from None
        self._say(f"{bot.name} connected")
        place.bot, place.awaited_until = bot, math.inf
        place.arrived.set()


def _key(program: Program) -> str:
    return name_key(program.words[0])
