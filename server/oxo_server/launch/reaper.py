"""The reaper: a small process that kills the bots if their parent dies, even by `kill -9`.

This file is also the reaper's program, so it imports only the standard library. The parent writes
`+GROUP` when it starts a bot's process group, and `-GROUP` when it has killed one. When the
reaper's input ends, the parent is gone, and the reaper kills every group that is left. A reaper
that dies is replaced, and the new one is told of every group.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress

MAX_REPLACEMENTS = 100


def kill_group(group: int, signal_number: int = signal.SIGKILL) -> None:
    # For a group that is gone, Linux raises the first error, and macOS may raise the second.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal_number)


class Reaper:
    """The parent's handle on its reaper. A thread waits for the process, to replace it at once."""

    def __init__(self, warn: Callable[[str], None]) -> None:
        self._warn = warn
        self._lock = threading.Lock()  # Guards the three fields below.
        self._groups: set[int] = set()
        self._replacements = 0
        self._process: subprocess.Popen[bytes] | None = None
        with self._lock:
            self._start()

    @contextmanager
    def guarding(self, group: int) -> Iterator[None]:
        """Kill the process group after this block, or when this process dies."""
        with self._lock:
            self._groups.add(group)
            self._tell(group)
        try:
            yield
        finally:
            kill_group(group)
            with self._lock:
                self._groups.discard(group)
                self._tell(-group)

    def close(self) -> None:
        with self._lock:
            for group in self._groups:
                kill_group(group)
            self._stop()

    def _start(self) -> None:
        # In a session of its own, the reaper outlives a Ctrl-C or a kill of its parent's group.
        self._process = process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        assert process.stdin
        threading.Thread(target=self._watch, args=(process,), daemon=True).start()
        # If this one has died too, its thread reports that.
        with suppress(BrokenPipeError):
            for group in self._groups:
                os.write(process.stdin.fileno(), b"%+d\n" % group)
        # A reaper that is stopped must not stop us when its pipe is full.
        os.set_blocking(process.stdin.fileno(), False)

    def _stop(self) -> None:
        process, self._process = self._process, None
        if process:
            # It is killed before its input closes, or it would take that for our death.
            with process:
                process.kill()

    def _tell(self, group: int) -> None:
        try:
            if self._process and self._process.stdin:
                os.write(self._process.stdin.fileno(), b"%+d\n" % group)
        except BrokenPipeError:
            self._replace("has died")
        except BlockingIOError:
            self._replace("has stopped reading")

    def _watch(self, process: "subprocess.Popen[bytes]") -> None:
        status = process.wait()
        with self._lock:
            if self._process is process:
                self._replace(f"has died, with status {status}")

    def _replace(self, what_happened: str) -> None:
        self._stop()
        self._replacements += 1
        risk = "so bots may outlive this process if it is killed"
        if self._replacements > MAX_REPLACEMENTS:
            outcome = f"it has been replaced {MAX_REPLACEMENTS} times and is not again, {risk}"
        else:
            try:
                self._start()
                outcome = "a new one has taken over its bots"
            except OSError as error:
                outcome = f"a new one cannot be started ({error.strerror}), {risk}"
        self._warn(f"the reaper process {what_happened}; {outcome}")


@contextmanager
def open_reaper(warn: Callable[[str], None] | None = None) -> Iterator[Reaper]:
    """Run a reaper during the block. `warn` is told of its death, and by default prints that."""
    with closing(Reaper(warn or (lambda text: print(text, file=sys.stderr)))) as reaper:
        yield reaper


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
