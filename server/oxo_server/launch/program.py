"""The description of a bot's program. It is stored with an event, so its fields are fixed."""

import re
import shlex
import sys
from typing import Literal

import msgspec
from msgspec.structs import replace

from oxo_protocol.text import printable

Kind = Literal["cmd", "house", "codingame", "remote"]
Values = tuple[tuple[str, int | float], ...]
"""Numbers by name, such as those that a tuning run gives a bot for one game."""
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")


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
    placeholders: Values = ()
    """What stands for each `{NAME}` in its words."""

    @property
    def template(self) -> "Program":
        """The program apart from its placeholders' values, which change neither `id` nor build."""
        return replace(self, placeholders=()) if self.placeholders else self

    def split_values(self, values: Values) -> tuple[Values, Values]:
        """Return the values that are for its placeholders, and the rest, which are its options."""
        names = {name for name, _ in self.placeholders}
        own = tuple(value for value in values if value[0] in names)
        return own, tuple(value for value in values if value[0] not in names)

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
        return self.filled_words

    @property
    def filled_words(self) -> tuple[str, ...]:
        if not self.placeholders:
            return self.words
        values = {name.casefold(): str(value) for name, value in self.placeholders}
        return tuple(
            PLACEHOLDER.sub(lambda found: values.get(found[1].casefold(), found[0]), word)
            for word in self.words
        )

    def __str__(self) -> str:
        return printable(shlex.join(self.filled_words), 300)
