"""How long the players of a game wait for the server with 1,000 watchers, against none."""

import argparse
import json
import socket
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from random import Random

from benchmarks._players import percentile
from benchmarks._running import Targets
from benchmarks._server import serving
from oxo_cli.process import prepare_process

THINK_S = 0.02
MAX_EXTRA_MS = 1.0


class Peer:
    """A blocking client that is logged in."""

    def __init__(self, stack: ExitStack, port: int, name: str) -> None:
        self._socket = stack.enter_context(socket.create_connection(("127.0.0.1", port), 60))
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._lines = stack.enter_context(self._socket.makefile("rb"))
        self.send(type="id", name=name)
        self.until("welcome")

    def send(self, **message: object) -> None:
        self._socket.sendall(json.dumps(message).encode() + b"\n")

    def until(self, *kinds: str) -> list[dict]:
        heard = [json.loads(self._lines.readline())]
        while heard[-1]["type"] not in kinds:
            heard.append(json.loads(self._lines.readline()))
        return heard


def play(players: list[Peer], watchers: list[Peer], random: Random) -> list[float]:
    """The watchers read only afterwards, so that their work is not timed as the server's."""
    for seat, player in enumerate(players):
        player.send(type="seek", game="oxomium", seat=seat)
    message, waits_ms = players[0].until("go")[-1], []
    for watcher in watchers:
        watcher.send(type="watch", game_id=message["game_id"])
        watcher.until("position")
    while message["type"] == "go":
        time.sleep(random.uniform(0, 2 * THINK_S))
        mover, started = len(waits_ms) % 2, time.perf_counter()
        players[mover].send(type="bestmove", move=random.choice(message["legal"]))
        message = players[1 - mover].until("go", "result")[-1]
        waits_ms.append((time.perf_counter() - started) * 1000)
    players[mover].until("result")
    for watcher in watchers:
        assert [seen["move"] for seen in watcher.until("result")[:-1]] == message["moves"]
    return waits_ms[:-1]  # The last move's answer waits for the disk.


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--watchers", type=int, default=1000)
    parser.add_argument("--games", type=int, default=50)
    arguments, random = parser.parse_args(), Random(0)
    prepare_process()
    with ExitStack() as stack:
        _, port = stack.enter_context(
            serving(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        )
        peers = [Peer(stack, port, f"peer{number}") for number in range(arguments.watchers + 2)]
        alone, watched = [], []
        for _ in range(arguments.games):
            alone += play(peers[:2], [], random)
            watched += play(peers[:2], peers[2:], random)
    with Targets() as targets:
        for title, figure in (("median", statistics.median), ("99%", lambda v: percentile(v, 99))):
            before, after = figure(alone), figure(watched)
            about = f"{after:.2f} ms against {before:.2f}; ratio {after / before:.2f}"
            targets.at_most(f"{title} wait, extra ms", after - before, MAX_EXTRA_MS, about)


if __name__ == "__main__":
    main()
