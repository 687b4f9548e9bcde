"""A house bot in its own process, with the test as its referee."""

import json
import subprocess
from collections.abc import Sequence
from typing import Any

from oxo_engine import Game, Position

Message = dict[str, Any]


class BotProcess:
    def __init__(self, command: Sequence[str]) -> None:
        self._process = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.send("oxi", protocol=1, games=[], hint="")
        (self.identity,) = self.read_through("id")

    def send(self, kind: str, **fields: object) -> None:
        print(json.dumps({"type": kind, **fields}), file=self._process.stdin, flush=True)

    def read_through(self, kind: str) -> list[Message]:
        messages = []
        for line in self._process.stdout:
            messages.append(json.loads(line))
            if messages[-1]["type"] == kind:
                return messages
        raise AssertionError(f"the bot ended before `{kind}`, after {messages}")

    def get_ready(self) -> list[str]:
        """Wait until the bot is ready, and return what it said meanwhile."""
        self.send("isready")
        return [info["string"] for info in self.read_through("readyok")[:-1]]

    def new_game(self, game: Game, seed: str = "seed") -> None:
        self.send("setoption", name="Seed", value=seed)
        self.get_ready()
        players = ["one", "two"]
        details = {"seat": 0, "players": players, "rated": False, "layout": game.layout}
        self.send("newgame", game_id="g", game=game.name, **details)

    def go(self, position: Position, since: Sequence[str] = (), **limits: object) -> None:
        self.send("position", game_id="g", fen=position.fen(), ply=0, since=since)
        self.send("go", id=1, game_id="g", legal=position.legal_moves(), **limits)

    def answer(self) -> tuple[str, Message | None]:
        """The move, and the last `info` before it."""
        *infos, best = self.read_through("bestmove")
        return best["move"], infos[-1] if infos else None

    def wait(self) -> int:
        return self._process.wait()

    def kill(self) -> None:
        with self._process:
            self._process.kill()
