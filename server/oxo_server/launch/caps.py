"""The caps on what a sandbox may use, and measuring it against them.

Bubblewrap limits nothing but its scratch space, and an ordinary user has no control groups. So we
measure from outside, through the sandbox's own /proc and root, which also lets us name the cause.
The kernel's hard limits, set a little higher, hold between two measurements.
"""

import os
from contextlib import suppress

import msgspec

from oxo_server.referee.seat import Fault

POLL_S = 0.02
MAX_SCRATCH_FILES = 20_000
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")
# These count the fields of /proc/PID/stat that follow the program's name.
_STATE, _THREADS, _RESIDENT_PAGES = 0, 17, 21


class Caps(msgspec.Struct, frozen=True):
    """The most that a bot may use in one game, or that a build may use."""

    memory_mb: int = 1024
    processes: int = 64
    """Threads count too."""
    disk_mb: int = 64
    output_mb: int = 8
    output_lines: int = 100_000
    """On standard output, each line of which the referee has to read."""

    def too_much_memory(self) -> Fault:
        return Fault("disconnect", f"used more than its {self.memory_mb} MB of memory", "memory")

    def check_output(self, size: int, lines: int) -> Fault | None:
        if size > self.output_mb << 20:
            return Fault("disconnect", f"printed more than its {self.output_mb} MB", "output")
        if lines > self.output_lines:
            return Fault(
                "disconnect", f"printed more than its {self.output_lines:,} lines", "output"
            )
        return None


class CapMonitor:
    """Measures one sandbox. Make it before the bot starts. It works after the bot's end too."""

    def __init__(self, caps: Caps, root: int, proc: int) -> None:
        """`root` and `proc` are descriptors of those directories of the sandbox."""
        self.caps = caps
        self.root = root
        self._proc = proc
        self._bytes_at_start, self._files_at_start = self._scratch_use()

    def check(self) -> Fault | None:
        """Return the cap that the sandbox is over, if there is one."""
        caps, threads, pages = self.caps, 0, 0
        for pid in self.processes():
            # A process can exit at any moment, and then it holds nothing.
            with suppress(FileNotFoundError, ProcessLookupError):
                fields = self._stat(pid)
                count = int(fields[_THREADS])
                if fields[_STATE] == b"Z" and count > 1:
                    # Its first thread has ended, and only the others show its memory.
                    fields = self._stat(f"{pid}/task/{self._last_thread(pid)}")
                threads, pages = threads + count, pages + int(fields[_RESIDENT_PAGES])
        if threads > caps.processes:
            detail = f"ran more than its {caps.processes} processes and threads"
            return Fault("disconnect", detail, "processes")
        if pages * _PAGE_BYTES > caps.memory_mb << 20:
            return caps.too_much_memory()
        size, files = self._scratch_use()
        if size - self._bytes_at_start > caps.disk_mb << 20:
            return Fault("disconnect", f"wrote more than its {caps.disk_mb} MB to disk", "disk")
        if files - self._files_at_start > MAX_SCRATCH_FILES:
            return Fault("disconnect", f"made more than its {MAX_SCRATCH_FILES:,} files", "disk")
        return None

    def processes(self) -> list[str]:
        """Return the ids of the sandbox's processes. The first is bubblewrap's, and is left out."""
        names = os.listdir(self._proc)  # noqa: PTH208 - it is a descriptor
        return [name for name in names if name.isdigit() and name != "1"]

    def _scratch_use(self) -> tuple[int, int]:
        usage = os.fstatvfs(self.root)
        return (usage.f_blocks - usage.f_bfree) * usage.f_frsize, usage.f_files - usage.f_ffree

    def _stat(self, folder: str) -> list[bytes]:
        file = os.open(f"{folder}/stat", os.O_RDONLY, dir_fd=self._proc)
        try:
            # A program chooses its own name, which may hold spaces and brackets.
            return os.read(file, 1024).rpartition(b")")[2].split()
        finally:
            os.close(file)

    def _last_thread(self, pid: str) -> str:
        directory = os.open(f"{pid}/task", os.O_RDONLY, dir_fd=self._proc)
        try:
            return [pid, *os.listdir(directory)][-1]  # noqa: PTH208
        finally:
            os.close(directory)
