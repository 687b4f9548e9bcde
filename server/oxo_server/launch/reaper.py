"""A watcher that kills the bots if their runner dies, even by `kill -9`.

This file is also the watcher's program. It reads `+GROUP` and `-GROUP` lines, and when the runner
is gone, so is the other end of its input.
"""

import os
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress


def kill_group(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)


class Reaper:
    def __init__(self, pipe: int) -> None:
        self._pipe = pipe

    @contextmanager
    def guarding(self, group: int) -> Iterator[None]:
        """The process group dies with this block, or with this process."""
        self._tell(group)
        try:
            yield
        finally:
            kill_group(group)
            self._tell(-group)

    def _tell(self, group: int) -> None:
        with suppress(BrokenPipeError):
            os.write(self._pipe, b"%+d\n" % group)


@contextmanager
def open_reaper() -> Iterator[Reaper]:
    # In a session of its own, it outlives a Ctrl-C or a kill of the runner's whole group.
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
