"""Instant bots on a ladder that join, crash, come back and leave."""

import asyncio
import socket
import struct
from random import Random

import msgspec

CONFIG = 'grace = 0.2\n[ladder]\nanchors = ["greedy", "random"]\nwait = 0.1\n'
_RESET = struct.pack("ii", 1, 0)


class Crowd:
    def __init__(self, tokens: dict[str, str], seed: int = 0) -> None:
        self.announced: dict[str, tuple[int | None, str]] = {}
        self.begun: set[str] = set()
        self.visits = self.crashes = 0
        self._tokens = tokens
        self._random = Random(seed)

    def missing_from(self, stored: dict[str, tuple[int | None, str]]) -> int:
        return sum(stored.get(game_id) != result for game_id, result in self.announced.items())

    async def climb(self, port: int) -> None:
        """Until cancelled."""
        async with asyncio.TaskGroup() as group:
            for name in self._tokens:
                group.create_task(self._come_and_go(name, port))

    async def _come_and_go(self, name: str, port: int) -> None:
        while True:
            self.visits += 1
            version = str(self._random.randrange(3))
            ended = asyncio.Event()
            climber = _Climber(self, name, self._tokens[name], version, self._random, ended)
            try:
                loop = asyncio.get_running_loop()
                transport, _ = await loop.create_connection(climber.itself, "127.0.0.1", port)
            except OSError:
                await asyncio.sleep(0.1)
                continue
            try:
                await ended.wait()
            finally:
                transport.abort()
            # Some are back in time for their game, and some are not.
            await asyncio.sleep(self._random.choice((0, 0, 0.05, 0.5)))


class _Climber(asyncio.Protocol):
    def __init__(
        self,
        crowd: Crowd,
        name: str,
        token: str,
        version: str,
        random: Random,
        ended: asyncio.Event,
    ) -> None:
        self._crowd, self._random, self._ended = crowd, random, ended
        self._identity = {"name": name, "token": token, "version": version}
        self._games_left = random.randint(1, 60)
        self._moves_left = random.randint(1, 1500)
        self._rest = b""

    def itself(self) -> "_Climber":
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
                self._hear(msgspec.json.decode(line))

    def _hear(self, message: dict) -> None:
        match message["type"]:
            case "go" if self._moves_left:
                self._moves_left -= 1
                self._send(type="bestmove", move=self._random.choice(message["legal"]))
            case "go":
                self._crowd.crashes += 1
                connection = self._transport.get_extra_info("socket")
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, _RESET)
                self._transport.abort()
            case "isready":
                self._send(type="readyok")
            case "newgame":
                self._crowd.begun.add(message["game_id"])
            case "result":
                self._crowd.announced[message["game_id"]] = (message["winner"], message["reason"])
                self._games_left -= 1
                if not self._games_left:
                    self._send(type="quit")

    def _send(self, **message: object) -> None:
        self._transport.write(msgspec.json.encode(message) + b"\n")
