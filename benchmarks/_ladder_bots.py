"""Instant bots on a ladder that join, crash, come back and leave."""

import asyncio
import socket
import struct
from random import Random

import msgspec

CONFIG = 'grace = 0.2\n[ladder]\nanchors = ["greedy", "random"]\nwait = 0.1\n'
_RESET = struct.pack("ii", 1, 0)


class LadderBots:
    """A bot for each token, and a tally of what the server has told them."""

    def __init__(self, tokens: dict[str, str], seed: int = 0) -> None:
        self.announced: dict[str, tuple[int | None, str]] = {}
        self.begun: set[str] = set()
        self.connections = self.crashes = 0
        self._tokens = tokens
        self._random = Random(seed)

    def missing_from(self, stored: dict[str, tuple[int | None, str]]) -> int:
        return sum(stored.get(game_id) != result for game_id, result in self.announced.items())

    async def play(self, port: int) -> None:
        """Keep every bot playing, until cancelled."""
        async with asyncio.TaskGroup() as group:
            for name in self._tokens:
                group.create_task(self._keep_reconnecting(name, port))

    async def _keep_reconnecting(self, name: str, port: int) -> None:
        while True:
            self.connections += 1
            version = str(self._random.randrange(3))
            ended = asyncio.Event()
            connection = _Connection(self, name, self._tokens[name], version, self._random, ended)
            try:
                loop = asyncio.get_running_loop()
                transport, _ = await loop.create_connection(connection.itself, "127.0.0.1", port)
            except OSError:
                await asyncio.sleep(0.1)
                continue
            try:
                await ended.wait()
            finally:
                transport.abort()
            # Some are back in time for their game, and some are not.
            await asyncio.sleep(self._random.choice((0, 0, 0.05, 0.5)))


class _Connection(asyncio.Protocol):
    def __init__(
        self,
        bots: LadderBots,
        name: str,
        token: str,
        version: str,
        random: Random,
        ended: asyncio.Event,
    ) -> None:
        self._bots, self._random, self._ended = bots, random, ended
        self._identity = {"name": name, "token": token, "version": version}
        self._games_left = random.randint(1, 60)
        self._moves_left = random.randint(1, 1500)
        self._rest = b""

    def itself(self) -> "_Connection":
        return self

    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._send(type="id", **self._identity)
        self._send(type="ladder", game="oxomium")

    def connection_lost(self, error: Exception | None) -> None:
        self._ended.set()

    def data_received(self, data: bytes) -> None:
        *lines, self._rest = (self._rest + data).split(b"\n")
        for line in lines:
            if not line.startswith(b'{"type":"position"') and not self._transport.is_closing():
                self._on_message(msgspec.json.decode(line))

    def _on_message(self, message: dict) -> None:
        match message["type"]:
            case "go" if self._moves_left:
                self._moves_left -= 1
                self._send(type="bestmove", move=self._random.choice(message["legal"]))
            case "go":
                self._bots.crashes += 1
                connection = self._transport.get_extra_info("socket")
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET)
                self._transport.abort()
            case "isready":
                self._send(type="readyok")
            case "newgame":
                self._bots.begun.add(message["game_id"])
            case "result":
                self._bots.announced[message["game_id"]] = (message["winner"], message["reason"])
                self._games_left -= 1
                if not self._games_left:
                    self._send(type="quit")

    def _send(self, **message: object) -> None:
        self._transport.write(msgspec.json.encode(message) + b"\n")
