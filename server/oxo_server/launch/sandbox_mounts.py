"""What a sandbox's file system holds, as arguments for bubblewrap.

Its root is a fresh scratch space in memory. The toolchain is mounted on that, read-only. A bot's
small files are copied in, so that it may change them as it would at home, and the rest are mounted
read-only. Bubblewrap 0.8 has no overlay mounts, which would do both at once.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cache
from itertools import islice
from pathlib import Path

from oxo_server.launch.toolchains import Toolchain, is_within, package_folder

MAX_COPIED_FILES = 200
MAX_COPIED_FILE_BYTES = 1 << 20
MAX_COPIED_BYTES = 8 << 20
_SETTINGS_FILES = ("ld.so.cache", "pyvenv.cfg")
_DEVICES = ("null", "zero", "urandom")
_DEVICE_LINKS = {
    "random": "urandom",
    "fd": "/proc/self/fd",
    "stdin": "fd/0",
    "stdout": "fd/1",
    "stderr": "fd/2",
}


class Mounts:
    """Collects the arguments. Bubblewrap must inherit `descriptors`, which `stack` closes."""

    def __init__(self, stack: ExitStack, toolchain: Toolchain) -> None:
        arguments, small_files = _system_mounts(toolchain)
        self.arguments = list(arguments)
        self.descriptors: list[int] = []
        self._stack = stack
        self._shown = toolchain.paths
        self._files_left, self._bytes_left = MAX_COPIED_FILES, MAX_COPIED_BYTES
        for path in small_files:
            self._copy(path, path, "0444")

    def add_folder(self, target: Path) -> None:
        """Make a folder that the bot can write to, whichever user it is."""
        if not is_within(target, self._shown):
            self.arguments += _writable_folder(str(target))

    def add_read_only(self, source: Path, target: Path) -> None:
        self._add("--ro-bind", source, target)

    def add_own(self, source: Path, target: Path) -> None:
        """Show a bot one of its own files or folders. One that has gone is left out."""
        if is_within(target, self._shown) or not source.exists():
            return
        source = source.resolve()
        if not source.is_dir():
            self._copy_or_mount(source, target)
        elif len(children := _first_children(source)) > MAX_COPIED_FILES:
            self.add_read_only(source, target)
        else:
            self.add_folder(target)
            for child in sorted(children, key=lambda child: child.is_dir()):
                self._copy_or_mount(child, target / child.name)

    def _copy_or_mount(self, source: Path, target: Path) -> None:
        if source.is_symlink():
            # A mount would follow the link, and show whatever it leads to.
            self._add("--symlink", source.readlink(), target)
            return
        tree = list(islice(_walk(source), self._files_left + 1))
        sizes = [status.st_size for _, status in tree]
        fits = len(tree) <= self._files_left and sum(sizes) <= self._bytes_left
        if not fits or max(sizes) > MAX_COPIED_FILE_BYTES:
            self.add_read_only(source, target)
            return
        self._files_left, self._bytes_left = (
            self._files_left - len(tree),
            self._bytes_left - sum(sizes),
        )
        for path, status in tree:
            copy = target / path.relative_to(source)
            if stat.S_ISDIR(status.st_mode):
                self.add_folder(copy)
            elif stat.S_ISLNK(status.st_mode):
                self._add("--symlink", path.readlink(), copy)
            elif stat.S_ISREG(status.st_mode):
                self._copy(path, copy, "0777" if status.st_mode & stat.S_IXUSR else "0666")

    def _copy(self, source: Path, target: Path, mode: str) -> None:
        self.descriptors.append(file := os.open(source, os.O_RDONLY | os.O_NOFOLLOW))
        self._stack.callback(os.close, file)
        self._add("--file", file, target, mode)

    def _add(self, flag: str, source: Path | int, target: Path, mode: str = "") -> None:
        self.arguments += _placing(flag, source, target, mode)


@cache
def _system_mounts(toolchain: Toolchain) -> tuple[list[str], list[Path]]:
    """Return the arguments that show the toolchain, and the files of it that are left to copy.

    Mounts take most of a sandbox's start, so links and small settings files get none.
    """
    small_files = []
    # Bubblewrap's own /dev is a second scratch space, which no cap would cover.
    arguments = ["--proc", "/proc", *_writable_folder("/dev/shm"), *_writable_folder("/tmp")]
    for name in _DEVICES:
        arguments += ["--dev-bind", f"/dev/{name}", f"/dev/{name}"]
    for name, target in _DEVICE_LINKS.items():
        arguments += ["--symlink", target, f"/dev/{name}"]
    for path in toolchain.paths:
        if path.is_symlink() and is_within(real := path.resolve(), toolchain.paths):
            arguments += _placing("--symlink", real, path)
        elif path.name in _SETTINGS_FILES and not path.is_symlink():
            small_files.append(path)
        elif (
            path.is_dir()
            and len(children := _first_children(path)) == 1
            and children[0].is_symlink()
        ):
            arguments += _placing("--symlink", children[0].readlink(), children[0])
        else:
            arguments += _placing("--ro-bind", path, path)
    # An entrant could otherwise import our strongest bot, and play as that.
    if (house_bots := package_folder("oxo_bots")) and is_within(house_bots, toolchain.paths):
        arguments += ["--tmpfs", str(house_bots), "--remount-ro", str(house_bots)]
    return arguments, small_files


def _writable_folder(target: str) -> list[str]:
    return ["--dir", target, "--chmod", "0777", target]


def _placing(flag: str, source: Path | int, target: Path, mode: str = "") -> list[str]:
    # Bubblewrap would give a missing parent no more permissions than the target has.
    parent = ["--dir", str(target.parent)]
    return [*parent, *(["--perms", mode] if mode else []), flag, str(source), str(target)]


def _first_children(folder: Path) -> list[Path]:
    with os.scandir(folder) as entries:
        return sorted(folder / entry.name for entry in islice(entries, MAX_COPIED_FILES + 1))


def _walk(path: Path) -> Iterator[tuple[Path, os.stat_result]]:
    """Yield the path and all that is under it, each folder before its contents."""
    yield path, (status := path.lstat())
    if stat.S_ISDIR(status.st_mode):
        for child in _first_children(path):
            yield from _walk(child)
