"""The server's longest garbage collection, with 10,000 clients on links in memory.

They all connect at once, and each game then moves once a second. Some games end early, and their
clients connect again, so that objects keep dying. The baseline is one scan of the whole heap.
"""

import argparse
import gc
import sys
import tempfile
from collections import deque
from itertools import count
from pathlib import Path
from random import Random
from time import perf_counter

import msgspec
import trio

from benchmarks._running import Targets
from oxo_bots import HOUSE_BOTS
from oxo_server.monitoring.logs import logging_to_stderr
from oxo_server.serve.garbage_collection import collect_garbage
from oxo_server.serve.server import Server, load_config, open_server
from oxo_server.serve.settings import Settings
from oxo_server.transport.link import Link, OnLine

PAUSE_MS = 50
MOVE_S, RESIGN_CHANCE = 1.0, 0.02


class Crowd:
    """The clients, whose lines one task delivers as they fall due."""

    def __init__(self, server: Server, nursery: trio.Nursery) -> None:
        self.random = Random(0)
        self.moves = self.results = 0
        self.due: deque[tuple[float, Player, bytes]] = deque()
        self._server, self._nursery, self._numbers = server, nursery, count()

    def connect(self) -> None:
        player = Player(self, f"p{next(self._numbers)}")
        self._nursery.start_soon(self._server.connections.serve, player, "127.0.0.1")

    async def run(self) -> None:
        while True:
            await trio.sleep(0.001)
            for _ in range(50):
                if self.due and self.due[0][0] <= trio.current_time():
                    _, player, line = self.due.popleft()
                    player.say(line)
                    self.moves += 1


class Player(Link):
    """A client that is its own link. It plays one game, and another connection replaces it."""

    def __init__(self, crowd: Crowd, name: str) -> None:
        super().__init__()
        self._crowd, self._name = crowd, name
        self._closed = trio.Event()
        self._on_line: OnLine | None = None

    async def run(self, on_line: OnLine) -> None:
        self._on_line = on_line
        self.say(msgspec.json.encode({"type": "id", "name": self._name}))
        self.say(b'{"type":"seek","game":"oxomium"}')
        await self._closed.wait()
        self._on_line = None

    def say(self, line: bytes) -> None:
        if self._on_line:
            self._on_line(line)

    def send(self, data: bytes) -> None:
        crowd, message = self._crowd, msgspec.json.decode(data.splitlines()[-1])
        if message["type"] == "go":
            answer = {"type": "bestmove", "move": crowd.random.choice(message["legal"])}
            if crowd.random.random() < RESIGN_CHANCE:
                answer = {"type": "resign"}
            crowd.due.append((trio.current_time() + MOVE_S, self, msgspec.json.encode(answer)))
        elif message["type"] == "result":
            crowd.results += 1
            self.close()
            if message["reason"] != "aborted":
                crowd.connect()
        elif message["type"] == "error":
            sys.exit(f"a client was refused: {message['message']}")

    def close(self) -> None:
        self._closed.set()

    def stop_writing(self) -> None:
        self.close()


async def measure(db: Path, clients: int, seconds: float, targets: Targets) -> None:
    marks: list[float] = []

    def mark(phase: str, info: object) -> None:
        marks.append(perf_counter())

    config = load_config(Settings(db=db), HOUSE_BOTS)
    async with open_server(config) as server, trio.open_nursery() as nursery:
        nursery.start_soon(collect_garbage, server.connections.clients)
        await trio.sleep(0.5)
        gc.callbacks.append(mark)
        crowd, blocks = Crowd(server, nursery), sys.getallocatedblocks()
        nursery.start_soon(crowd.run)
        for _ in range(clients):
            crowd.connect()
        await trio.sleep(seconds)
        gc.callbacks.remove(mark)
        blocks = sys.getallocatedblocks() - blocks
        began = perf_counter()
        gc.unfreeze()
        leaked = gc.collect()
        full_ms = (perf_counter() - began) * 1000

        pauses_ms = [
            (end - start) * 1000 for start, end in zip(marks[::2], marks[1::2], strict=True)
        ]
        print(f"{crowd.moves:,} moves, {crowd.results // 2:,} games, {len(pauses_ms)} collections")
        print(f"collecting took {sum(pauses_ms) / seconds / 10:.1f}% of the time")
        print(f"a client takes {blocks / clients:.0f} memory blocks")
        about = f"{max(pauses_ms) / full_ms:.3f} of a full collection, which takes {full_ms:.0f} ms"
        targets.at_most("the longest pause, ms", max(pauses_ms), PAUSE_MS, about)
        targets.at_most("objects left in cycles, for each connection", leaked / crowd.results, 0.1)
        targets.at_least(
            "clients, of those asked for", len(server.connections.clients) / clients, 0.95
        )
        await server.shut_down()
        nursery.cancel_scope.cancel()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=10_000)
    parser.add_argument("--seconds", type=float, default=120)
    arguments = parser.parse_args()
    with (
        Targets() as targets,
        tempfile.TemporaryDirectory() as name,
        logging_to_stderr("warning", "text"),
    ):
        trio.run(measure, Path(name) / "oxo.db", arguments.clients, arguments.seconds, targets)


if __name__ == "__main__":
    main()
