"""Pairs of honest clients that play at a steady pace, and time the server's answers."""

import asyncio
import statistics
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from random import Random

import msgspec


class PacedGames:
    """Games at a steady pace. A move's wait ends when the opponent has its `go`, or the result."""

    def __init__(self, pause_s: float, tc: str = "5+1") -> None:
        self.pause_s, self.tc = pause_s, tc
        self.held: list[Callable[[], None]] | None = None
        """The moves that are waiting for `resume`, while the games are held."""
        self.random = Random(0)
        self.waits_ms: list[float] = []
        self.endings: Counter[str] = Counter()
        self.game_ids: asyncio.Queue[str] = asyncio.Queue()
        self._players: list[_Player] = []

    async def connect(self, port: int, games: int) -> None:
        loop = asyncio.get_running_loop()
        for number in range(games):
            pair = [_Player(self, f"{side}{number}") for side in "ab"]
            for player, opponent in (pair, pair[::-1]):
                player.opponent = opponent
                await loop.create_connection(player.itself, "127.0.0.1", port)
                await player.welcomed.wait()
            self._players += pair

    def start(self, over_s: float = 0) -> None:
        """Start the games at times spread over at least one pause, as unrelated games would be."""
        for first in self._players[::2]:
            delay_s = self.random.uniform(0, max(over_s, self.pause_s))
            for player in (first, first.opponent):
                asyncio.get_running_loop().call_later(delay_s, player.seek)

    def hold(self) -> None:
        """Make no more moves until `resume`. The clocks run meanwhile."""
        self.held = []

    def resume(self) -> None:
        held, self.held = self.held or [], None
        for move in held:
            asyncio.get_running_loop().call_later(self.random.uniform(0, self.pause_s), move)

    async def measure(self, seconds: float) -> list[float]:
        self.waits_ms = []
        await asyncio.sleep(seconds)
        return self.waits_ms[:]

    def leave(self) -> None:
        for player in self._players:
            player.transport.abort()


def percentile(values: list[float], percent: int) -> float:
    return statistics.quantiles(values, n=100)[percent - 1]


class _Player(asyncio.Protocol):
    opponent: "_Player"

    def __init__(self, paced: PacedGames, name: str) -> None:
        self.name = name
        self.welcomed = asyncio.Event()
        self.moved_at: float | None = None
        self._games = paced
        self._rest = b""

    def itself(self) -> "_Player":
        return self

    def connection_made(self, transport: asyncio.Transport) -> None:
        self.transport = transport
        self._send(type="id", name=self.name)

    def seek(self) -> None:
        self._send(type="seek", game="oxomium", opponent=self.opponent.name, tc=self._games.tc)

    def data_received(self, data: bytes) -> None:
        *lines, self._rest = (self._rest + data).split(b"\n")
        for line in lines:
            if not line.startswith(b'{"type":"position"'):
                self._on_message(msgspec.json.decode(line))

    def _on_message(self, message: dict) -> None:
        paced, loop = self._games, asyncio.get_running_loop()
        waited_s = 0.0
        if message["type"] in ("go", "result") and self.opponent.moved_at:
            waited_s = time.perf_counter() - self.opponent.moved_at
            paced.waits_ms.append(waited_s * 1000)
            self.opponent.moved_at = None
        match message["type"]:
            case "go":
                # The wait comes off the pause, so that a slow server does not lower the load.
                move = paced.random.choice(message["legal"])
                loop.call_later(paced.pause_s - waited_s, self._move, move)
            case "welcome":
                self.welcomed.set()
            case "newgame" if message["seat"] == 0:
                paced.game_ids.put_nowait(message["game_id"])
            case "result":
                paced.endings[message["reason"]] += 0.5
                self.seek()
            case "error":
                paced.endings[f"error: {message['message']}"] += 1

    def _move(self, move: str) -> None:
        if self._games.held is not None:
            self._games.held.append(partial(self._move, move))
            return
        self.moved_at = time.perf_counter()
        self._send(type="bestmove", move=move)

    def _send(self, **message: object) -> None:
        if not self.transport.is_closing():
            self.transport.write(msgspec.json.encode(message) + b"\n")
