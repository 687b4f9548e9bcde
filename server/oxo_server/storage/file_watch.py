"""Noticing that the files of an open database are no longer the ones that its name leads to.

SQLite goes on committing to a file that was deleted, renamed or overwritten. The offsets below are
from its document "WAL-mode File Format".
"""

import os
import struct
import threading
from pathlib import Path
from typing import ClassVar, NamedTuple

_SAMPLE_BYTES = 128 << 10  # The start of a database has its size, and the roots of its tables.
# These are in the `-shm`. The salt changes when the log starts again. A checkpoint sets the frames
# that it will attempt before it writes to the database, and the frames that it has copied after.
_SALT, _COPIED, _ATTEMPTED = slice(32, 40), slice(96, 100), slice(128, 132)
# The `-shm` starts with two copies of its header. The `-wal` has the salt too, once it has frames.
_HEADER_BYTES, _LOG_SALT = 48, slice(16, 24)
_PAGE_BYTES_AND_FRAMES = struct.Struct("=14xHI")
_LOG_HEADER_BYTES, _FRAME_HEADER_BYTES = 32, 24

_FileId = tuple[int, int]


def file_id(file: str | Path | int) -> _FileId | None:
    """Return what tells a file from any other, or None if it cannot be found."""
    try:
        found = os.stat(file)  # noqa: PTH116 - it may be a descriptor
    except OSError:
        return None
    return found.st_dev, found.st_ino


class SharedDescriptors:
    """Our own descriptors of one database's files, which every connection to it must hold.

    Closing any descriptor of a file drops all the locks that SQLite has on it in this process. So
    these are closed only when the last connection has released them.
    """

    _by_database: ClassVar[dict[_FileId | None, "SharedDescriptors"]] = {}
    _lock = threading.Lock()

    def __init__(self, database: _FileId | None) -> None:
        self._database = database
        self._holders = 0
        self._open: dict[_FileId | None, int] = {}

    @classmethod
    def acquire(cls, path: Path) -> "SharedDescriptors":
        database = file_id(path)
        with cls._lock:
            shared = cls._by_database.setdefault(database, cls(database))
            shared._holders += 1
        return shared

    def descriptor_of(self, path: str) -> int:
        with self._lock:
            if (file := file_id(path)) not in self._open:
                self._open[file] = os.open(path, os.O_RDONLY)
            return self._open[file]

    def release(self) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                del self._by_database[self._database]
                for descriptor in self._open.values():
                    os.close(descriptor)


class Change(NamedTuple):
    """What happened to which file, such as `-wal` and `deleted`. The database's ending is empty."""

    ending: str
    verb: str


class FileWatch:
    """Watches the three files of a database in WAL mode. Make it once a connection has read it."""

    def __init__(self, path: Path, descriptors: SharedDescriptors) -> None:
        self.path = path
        self._main = descriptors.descriptor_of(str(path))
        self._index = descriptors.descriptor_of(f"{path}-shm")
        self._log = descriptors.descriptor_of(f"{path}-wal")
        self._names = {ending: f"{path}{ending}" for ending in ("", "-wal", "-shm")}
        self._ids = {ending: file_id(name) for ending, name in self._names.items()}
        self._sample = self._checkpoint = b""
        self._version = (0, 0)
        self._is_file_overwritten = self._is_log_overwritten = False
        self.is_overwritten()

    def find_change(self) -> Change | None:
        if self.is_overwritten():
            return Change("" if self._is_file_overwritten else "-wal", "overwritten")
        for ending, name in self._names.items():
            if (found := file_id(name)) == self._ids[ending]:
                continue
            if found:
                return Change(ending, "replaced by another file")
            if ending:
                return Change(ending, "deleted or moved")
            is_deleted = not os.fstat(self._main).st_nlink
            return Change("", "deleted" if is_deleted else "renamed, moved or put out of reach")
        return None

    def is_overwritten(self) -> bool:
        """Return whether something other than SQLite, such as `cp`, has written to our files.

        In WAL mode only a checkpoint writes to the database, so it must not change without one.
        """
        file = os.fstat(self._main)
        version, checkpoint = (file.st_mtime_ns, file.st_size), self._last_checkpoint()
        if (version, checkpoint) != (self._version, self._checkpoint):
            # A new time alone proves nothing, since `touch` gives one.
            sample = os.pread(self._main, _SAMPLE_BYTES, 0) if checkpoint else b""
            if checkpoint and checkpoint == self._checkpoint == self._last_checkpoint():
                self._is_file_overwritten |= sample != self._sample
            self._version, self._checkpoint, self._sample = version, checkpoint, sample
        self._is_log_overwritten |= self._has_log_lost_frames()
        return self._is_file_overwritten or self._is_log_overwritten

    def is_ours(self, ending: str) -> bool:
        return file_id(self._names[ending]) == self._ids[ending]

    def is_taken_over(self) -> bool:
        """Return whether a checkpoint of our `-wal` would damage what another program wrote."""
        if self.is_overwritten():
            return True
        log = Path(self._names["-wal"])
        if not self.is_ours("") or self.is_ours("-wal"):
            return False
        return log.exists() and log.stat().st_size > 0

    def _has_log_lost_frames(self) -> bool:
        """SQLite trusts the `-shm`, and would checkpoint the zeros of a `-wal` that was cut."""
        header = os.pread(self._index, _HEADER_BYTES, 0)
        page_bytes, frames = _PAGE_BYTES_AND_FRAMES.unpack_from(header.ljust(_HEADER_BYTES, b"\0"))
        if not frames:
            return False
        length = _LOG_HEADER_BYTES + frames * (_FRAME_HEADER_BYTES + page_bytes)
        salt = os.pread(self._log, _LOG_SALT.stop, 0)[_LOG_SALT]
        if salt == header[_SALT] and os.fstat(self._log).st_size >= length:
            return False
        # Another process may have started the log again meanwhile. It changes the `-shm` first.
        return os.pread(self._index, 2 * _HEADER_BYTES, 0) == 2 * header

    def _last_checkpoint(self) -> bytes:
        """Return a value that every checkpoint changes, or nothing while one may be running."""
        index = os.pread(self._index, _ATTEMPTED.stop, 0)
        return index[_SALT] + index[_COPIED] if index[_COPIED] == index[_ATTEMPTED] else b""
