"""The reaper: a small process that kills the bots if their parent dies, even by `kill -9`.

This file is also the reaper's program, so it imports only the standard library. The parent writes
`+GROUP` when it starts a bot's process group, and `-GROUP` when it has killed one. When the
reaper's input ends, the parent is gone, and the reaper kills every group that is left.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def kill_group(group: int) -> None:
    # For a group that is gone, Linux raises the first error, and macOS may raise the second.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


class Reaper:
    """The parent's handle on its reaper."""

    def __init__(self, pipe: int) -> None:
        self._pipe = pipe
        self._is_alive = True

    @contextmanager
    def guarding(self, group: int) -> Iterator[None]:
        """Kill the process group after this block, or when this process dies."""
        self._tell(group)
        try:
            yield
        finally:
            kill_group(group)
            self._tell(-group)

    def _tell(self, group: int) -> None:
        try:
            if self._is_alive:
                os.write(self._pipe, b"%+d\n" % group)
        except BrokenPipeError:
            self._is_alive = False
            warning = "the reaper process has died, so bots may outlive this one if it is killed"
            print(warning, file=sys.stderr)


@contextmanager
def open_reaper() -> Iterator[Reaper]:
    # In a session of its own, the reaper outlives a Ctrl-C or a kill of its parent's whole group.
    with subprocess.Popen(
        [sys.executable, "-I", "-S", __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        assert process.stdin
        yield Reaper(process.stdin.fileno())


def _reap() -> None:
    groups = set()
    for line in sys.stdin:
        if (group := int(line)) > 0:
            groups.add(group)
        else:
            groups.discard(-group)
    for group in groups:
        kill_group(group)


if __name__ == "__main__":
    _reap()
