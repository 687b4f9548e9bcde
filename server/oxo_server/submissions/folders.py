"""Reading a folder that someone else wrote, and may still be changing.

Everything is opened relative to its open folder and with `O_NOFOLLOW`, so a link that is swapped in
meanwhile is never followed.
"""

import errno
import os
import stat
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from oxo_server.errors import JobError
from oxo_server.submissions.file_set import (
    MAX_DEPTH,
    Collector,
    EntrantError,
    FileSet,
    Limits,
    decode_name,
)
from oxo_server.submissions.junk import Filter, is_environment

MAX_LISTED = 50_000  # Junk counts towards no limit, but we do not look through more than this.
_HOST_ERRORS = (errno.EMFILE, errno.ENFILE, errno.ENOMEM, errno.EIO, errno.ESTALE)
# Without O_NONBLOCK, opening a named pipe would wait for a writer.
_OPEN_FLAGS = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY


class Item(NamedTuple):
    """Something in a folder. `folder` is a descriptor, which is open until the walk moves on."""

    path: str
    name: str
    folder: int
    status: os.stat_result


def walk(directory: Path, leave_out: Filter | None) -> Generator[Item, None, None]:
    """Yield all that a directory holds, in a fixed order, so that the first problem is too."""
    room = MAX_LISTED

    def visit(name: str | Path, parent: int | None, path: str) -> Iterator[Item]:
        nonlocal room
        if path.count("/") > MAX_DEPTH:
            raise EntrantError(f"holds folders more than {MAX_DEPTH} deep")
        with _reading(path), _opened(name, parent, os.O_DIRECTORY) as folder:
            with os.scandir(folder) as listing:
                names = {entry.name for entry in islice(listing, room + 1)}
            room -= len(names)
            if room < 0:
                raise EntrantError(f"holds more than {MAX_LISTED:,} files")
            if path and parent is not None:
                if leave_out and is_environment(names):
                    return
                yield Item(path, str(name), parent, os.fstat(folder))
            for child in sorted(names):
                child_path = f"{path}/{decode_name(os.fsencode(child))}".removeprefix("/")
                if leave_out and leave_out(child_path, names):
                    continue
                with _reading(child_path):
                    status = os.lstat(child, dir_fd=folder)
                if stat.S_ISDIR(status.st_mode):
                    yield from visit(child, folder, child_path)
                else:
                    yield Item(child_path, child, folder, status)

    yield from visit(directory, None, "")


def read_folder(
    directory: Path, limits: Limits, leave_out: Filter | None = None, *, skip_special: bool = False
) -> FileSet:
    collector = Collector(limits)
    with closing(walk(directory, leave_out)) as items:
        for path, name, folder, status in items:
            if stat.S_ISDIR(status.st_mode):
                collector.add_folder(path)
            elif stat.S_ISLNK(status.st_mode):
                with _reading(path):
                    target = os.readlink(name, dir_fd=folder)
                collector.add_link(path, decode_name(os.fsencode(target)))
            elif stat.S_ISREG(status.st_mode):
                collector.add_file(path, read_file(name, folder, path, collector))
            elif not skip_special:
                raise EntrantError(f"holds a pipe, socket or device: {path}")
    return collector.finish()


def read_file(name: str | Path, folder: int | None, path: str, collector: Collector) -> bytes:
    """Read a plain file, if the collector has room for it. `path` is its name in messages."""
    with _reading(path), _opened(name, folder, 0) as descriptor:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise EntrantError(f"holds a pipe, socket or device: {path}")
        collector.check_room(status.st_size)
        with open(descriptor, "rb", closefd=False) as file:
            return file.read(status.st_size)


@contextmanager
def _opened(name: str | Path, folder: int | None, flags: int) -> Iterator[int]:
    descriptor = os.open(name, _OPEN_FLAGS | flags, dir_fd=folder)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in _HOST_ERRORS:
            raise JobError(f"cannot read an entrant's files: {error.strerror}") from None
        where = f": {path}" if path else ""
        raise EntrantError(f"cannot be read ({error.strerror}){where}") from None
