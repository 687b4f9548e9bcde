"""Links and bots that live in memory, for testing logic without sockets or processes.

Nothing here uses a thread or a descriptor, so it is safe under trio's `autojump_clock`.
"""

import json
import math
from contextlib import asynccontextmanager
from random import Random

import trio
import trio.testing

from oxo_protocol import LineSplitter
from oxo_server.launch.bot import BotConnection
from oxo_server.launch.commands import build_of
from oxo_server.launch.pool import BotPool
from oxo_server.transport.link import Link

PATIENCE_S = 2000  # On a mock clock, only a failing test waits this long.


class MemoryLink(Link):
    """Our end of a connection. A test, or a fake bot, holds the other end as `peer`."""

    def __init__(self):
        super().__init__()
        to_us, self._incoming = trio.open_memory_channel(math.inf)
        self._outgoing, from_us = trio.open_memory_channel(math.inf)
        self._reading = trio.CancelScope()
        self._writable = True
        self.lag_ms = 0
        self.peer = MemoryPeer(to_us, from_us)

    async def run(self, on_line):
        splitter = LineSplitter()
        try:
            with self._reading:
                async for data in self._incoming:
                    for line in splitter.feed(data):
                        if not self._reading.cancel_called and (wait := on_line(line)):
                            await wait()
        finally:
            self.stop_writing()

    def send(self, data):
        if self._writable:
            for line in data.splitlines():
                self._outgoing.send_nowait(line.decode())

    def close(self):
        self._reading.cancel()

    def stop_writing(self):
        self._writable = False
        self._outgoing.close()

    def waited_ms(self):
        return self.lag_ms


class MemoryPeer:
    """The far end of a `MemoryLink`. It has the methods of `wire.Peer`, but reading is async."""

    def __init__(self, outgoing, lines):
        self._outgoing, self.lines = outgoing, lines
        self.heard = []

    def close(self):
        self._outgoing.close()

    def type(self, text):
        self._outgoing.send_nowait(text.encode() + b"\r\n")

    def send(self, type, **fields):
        self.type(json.dumps({"type": type, **fields}))

    async def read_line(self):
        """Return the next line, or None once the other end has closed."""
        with trio.fail_after(PATIENCE_S):
            return await anext(self.lines, None)

    async def read(self):
        line = await self.read_line()
        assert line is not None, f"the connection closed after {self.heard[-3:]}"
        self.heard.append(json.loads(line))
        return self.heard[-1]

    async def expect(self, type, **fields):
        message = await self.read()
        assert {"type": type, **fields}.items() <= message.items(), message
        return message

    async def until(self, *types):
        while (message := await self.read())["type"] not in types:
            pass
        return message

    async def until_text(self, *texts):
        """For a peer that types: return everything up to the line with one of these texts."""
        seen = ""
        while not any(text in seen for text in texts):
            line = await self.read_line()
            assert line is not None, f"the connection closed after {seen!r}"
            seen += line + "\n"
        return seen

    async def hears_nothing(self):
        """Return whether it is connected, and is sent nothing while no time passes."""
        await trio.testing.wait_all_tasks_blocked()
        self.send("isready")
        return await self.read() == {"type": "readyok"}

    async def ask(self, type, **fields):
        self.send(type, **fields)
        return await self.until(type, "error")

    async def ready_until(self, *types):
        """Do as `until` does, but answer pings on the way."""
        while (message := await self.until("isready", *types))["type"] == "isready":
            self.send("readyok")
        return message

    async def play_out(self, choose=min):
        while (message := await self.ready_until("go", "result"))["type"] == "go":
            self.send("bestmove", id=message["id"], move=choose(message["legal"]))
        return message


class FakeBot:
    """Stands in for one process of a bot. It speaks OXI, and plays seeded random moves.

    A subclass can misbehave by overriding the `on_` method of a message's type.
    """

    def __init__(self, program, peer):
        self.program, self.peer = program, peer
        self.random = Random(0)
        self.has_exited = False

    async def run(self):
        async for line in self.peer.lines:
            self.peer.heard.append(message := json.loads(line))
            handler = getattr(self, f"on_{message['type']}", None)
            if handler and not self.has_exited:
                await handler(message)
        self.exit()

    def exit(self):
        self.has_exited = True
        self.peer.close()

    def identity(self):
        seed = {"name": "Seed", "kind": "string", "default": ""}
        return {"name": self.program.words[0], "options": [seed]}

    async def on_oxi(self, message):
        self.peer.send("id", **self.identity())

    async def on_setoption(self, message):
        if message["name"] == "Seed":
            self.random.seed(message["value"])

    async def on_isready(self, message):
        self.peer.send("readyok")

    async def on_go(self, message):
        self.peer.send("bestmove", id=message["id"], move=self.random.choice(message["legal"]))

    async def on_quit(self, message):
        self.exit()


class Unready(FakeBot):
    on_isready = None


class Hung(FakeBot):
    on_go = None


class UltimateOnly(FakeBot):
    def identity(self):
        return super().identity() | {"games": ["ultimate"]}


class MemoryPool(BotPool):
    """A real pool whose processes are `FakeBot`s.

    `kinds` gives the class to run for the first word of a program, and `started` lists every bot.
    """

    def __init__(self, nursery, timeout_s=30, max_idle=8, **kinds):
        super().__init__(nursery, self._connect_in_memory, timeout_s, max_idle)
        self.kinds, self.started = kinds, []

    async def _build_of(self, program):
        return build_of(program)  # A thread would let the mock clock jump.

    @asynccontextmanager
    async def _connect_in_memory(self, program, core):
        link = MemoryLink()
        self.started.append(bot := self.kinds.get(program.words[0], FakeBot)(program, link.peer))
        async with trio.open_nursery() as nursery:
            nursery.start_soon(bot.run)
            yield BotConnection(link)
            bot.exit()
            nursery.cancel_scope.cancel()
