"""Talking OXI to a launched bot, with nothing between it and the stopwatch."""

import json
import os
import subprocess
from collections.abc import Sequence
from typing import Any


class LaunchedBot(subprocess.Popen[str]):
    """Use it in a `with`, whose end closes the bot's input and so ends the bot."""

    def __init__(self, command: Sequence[str], **environment: str) -> None:
        pipe = subprocess.PIPE
        super().__init__(command, stdin=pipe, stdout=pipe, text=True, env=os.environ | environment)

    def tell(self, kind: str, **fields: object) -> None:
        print(json.dumps({"type": kind} | fields), file=self.stdin, flush=True)

    def await_reply(self, kind: str) -> dict[str, Any]:
        """Returns the last `info` that came before it, if any."""
        info: dict[str, Any] = {}
        while (message := json.loads(self._read_line()))["type"] != kind:
            info = message if message["type"] == "info" else info
        return info

    def greet(self) -> None:
        self.tell("oxi", protocol=1, games=[], hint="")
        self.await_reply("id")

    def get_ready(self) -> str | None:
        """Returns the last thing that the bot said meanwhile."""
        self.tell("isready")
        return self.await_reply("readyok").get("string")

    def _read_line(self) -> str:
        if not (line := self.stdout.readline() if self.stdout else ""):
            raise SystemExit(f"{self.args} ended early")
        return line
