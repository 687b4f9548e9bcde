"""How to start a bot."""

import shlex
import sys
from typing import Literal

import msgspec

from oxo_protocol.text import printable

Kind = Literal["cmd", "house", "codingame", "remote"]

HOUSE_PATIENCE_S = 300.0  # On a slow machine a house bot may take this long to compile.


class Program(msgspec.Struct, frozen=True, omit_defaults=True):
    kind: Kind
    words: tuple[str, ...]
    """The command; for a house bot or a remote one, just its name."""
    directory: str | None = None
    options: tuple[tuple[str, str], ...] = ()
    """Names and values as the user typed them; they are checked against the bot's `id`."""
    memory_mb: int | None = None
    niceness: int = 0

    @property
    def command(self) -> tuple[str, ...]:
        if self.kind == "house":
            # Settled where it runs, which may be another machine. With -P, a file in the
            # working directory, say random.py, cannot shadow a library.
            return (sys.executable, "-P", "-m", "oxo_bots", *self.words)
        return self.words

    def __str__(self) -> str:
        return printable(shlex.join(self.words), 300)
