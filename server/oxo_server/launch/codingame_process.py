"""What a CodinGame program's process needs besides pipes, so that it runs unchanged.

Such programs often print without flushing. C, C++ and Python flush each line by themselves if their
output is a terminal, so it is one. Those in JavaScript call globals that Node does not have.
"""

import errno
import os
import sys
import termios
import tty
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from oxo_server.transport.link import FdLink

NODE_GLOBALS = Path(__file__).with_name("codingame_globals.cjs")


def codingame_environment(base: Mapping[str, str]) -> dict[str, str]:
    """Return the environment for a CodinGame program, in any language."""
    # The environment reaches Node even when a wrapper script or a `#!` line starts it.
    path = str(NODE_GLOBALS).replace("\\", "\\\\").replace('"', '\\"')
    node_options = f'--require "{path}" {base.get("NODE_OPTIONS", "")}'.strip()
    # On a terminal, Node would colour the numbers of a move, and .NET would print escape codes.
    environment = {**base, "NODE_OPTIONS": node_options, "TERM": "dumb", "NO_COLOR": "1"}
    environment.pop("FORCE_COLOR", None)
    return environment


def open_terminal() -> tuple[int, int]:
    """Return the read and write ends of a pseudo-terminal that passes bytes on unchanged.

    A system has only so many, so this falls back on a pipe, and says so.
    """
    ends: tuple[int, int] | None = None
    try:
        ends = os.openpty()
        tty.setraw(ends[1])
    except (OSError, termios.error) as error:
        for end in ends or ():
            os.close(end)
        _report_once(str(error))
        return os.pipe()
    return ends


class TerminalLink(FdLink):
    """A link that reads a pseudo-terminal, whose end Linux reports as an error."""

    def _receive(self) -> bytes:
        try:
            return super()._receive()
        except OSError as error:
            if error.errno != errno.EIO:
                raise
            return b""


@cache
def _report_once(cause: str) -> None:
    print(
        f"no pseudo-terminal could be opened ({cause}), so a codingame: program prints to a pipe."
        " If it does not flush its output, it will lose on time",
        file=sys.stderr,
    )
