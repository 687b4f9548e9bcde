"""The description of a bot's program. It is stored with an event, so its fields are fixed."""

import shlex
import sys
from typing import Literal

import msgspec

from oxo_protocol.text import printable

Kind = Literal["cmd", "house", "codingame", "remote"]


class Program(msgspec.Struct, frozen=True, omit_defaults=True):
    """How to start a bot. Equal programs can share their processes in a pool."""

    kind: Kind
    words: tuple[str, ...]
    """The command line, or just the name of a house bot or a remote one."""
    directory: str | None = None
    options: tuple[tuple[str, str], ...] = ()
    """Names and values as the user typed them. They are checked against the bot's `id`."""
    memory_mb: int | None = None
    niceness: int = 0
    sandbox: bool = False
    own_files: tuple[str, ...] = ()
    """The files and folders that the sandbox shows it, unless it is a submission."""
    submission: str | None = None
    """For a contest's entrant, the hash of its files. `directory` then holds their build."""

    @property
    def starts_afresh(self) -> bool:
        """Whether each game has a new process, so that nothing carries over."""
        return self.sandbox or self.submission is not None

    @property
    def command(self) -> tuple[str, ...]:
        if self.kind == "house":
            # The interpreter is chosen only now, since a job may have come from another machine.
            # With -P, a file in the working directory, say random.py, cannot shadow a library.
            return (sys.executable, "-P", "-m", "oxo_bots", *self.words)
        return self.words

    def __str__(self) -> str:
        return printable(shlex.join(self.words), 300)
