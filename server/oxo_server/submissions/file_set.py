"""An entrant's files, held in memory while they are checked, hashed and written out.

Whatever a `FileSet` holds is within its limits, and no path or link in it leads outside it. So
folders, archives and the output of builds all pass through one, and only one is ever written.
"""

import hashlib
import os
import posixpath
import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from oxo_protocol.text import printable
from oxo_server.paths import MAX_PART_BYTES

MAX_DEPTH = 32
MAX_PATH_BYTES = 512  # This leaves room for the cache's own path.
VERSION_CHARS = 12
_MAX_LINK_HOPS = 40
_MAX_PROBLEM_CHARS = 200
_MB = 1 << 20


class EntrantError(Exception):
    """The entrant is at fault. The message completes a sentence that starts with its name.

    It is published, so it is one short line, and must name no path of this machine.
    """

    def __init__(self, problem: str) -> None:
        super().__init__(printable(printable(problem, _MAX_PROBLEM_CHARS), _MAX_PROBLEM_CHARS))


class Limits(msgspec.Struct, frozen=True):
    """How much a set of files may hold. Folders are counted apart, against the same number."""

    megabytes: int
    files: int


SOURCE_LIMITS = Limits(megabytes=64, files=2000)
BUILT_LIMITS = Limits(megabytes=128, files=5000)


def decode_name(raw: bytes, legacy_encoding: str = "latin-1") -> str:
    """Return a file's name in the one spelling that is the same on every system."""
    try:
        name = raw.decode()
    except UnicodeDecodeError:
        name = raw.decode(legacy_encoding)
    return unicodedata.normalize("NFC", name)


def suffix_of(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def stem_of(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def parents_of(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def short_hash(chunks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(len(chunk).to_bytes(8))
        digest.update(chunk)
    return digest.hexdigest()[:VERSION_CHARS]


class FileSet(msgspec.Struct):
    """Files, links and folders, by their relative paths. Use a `Collector` to make one."""

    files: dict[str, bytes] = {}
    links: dict[str, str] = {}
    """Where each link leads in the end, as a path from the top."""
    folders: set[str] = set()

    @property
    def version(self) -> str:
        return short_hash(self._chunks())

    def find(self, *names: str) -> str | None:
        """Return the first of these files that is at the top, in any letter case."""
        paths = sorted((*self.files, *self.links))
        for name in names:
            for path in sorted(paths, key=lambda path: path != name):
                if path.lower() == name.lower() and self.read(path) is not None:
                    return path
        return None

    def read(self, path: str) -> bytes | None:
        """Return the contents of the file that a path leads to, if it leads to one."""
        target = _resolve(path, self.relative_links())
        return None if target is None else self.files.get(target)

    def relative_links(self) -> dict[str, str]:
        return {
            path: posixpath.relpath(f"/{target}", f"/{posixpath.dirname(path)}")
            for path, target in self.links.items()
        }

    def changed(self, add: dict[str, bytes], remove: Iterable[str] = ()) -> "FileSet":
        """Return a copy with other files. The added ones must go in folders that it has."""
        files = self.files.copy()
        for path in remove:
            del files[path]
        return FileSet(files | add, self.links, self.folders)

    def inside(self, folder: str) -> "FileSet":
        """Return what one folder holds, checked afresh. The top folder is the empty path."""
        prefix = f"{folder}/" if folder else ""
        inner = Collector(BUILT_LIMITS)
        for path in self.folders:
            if path.startswith(prefix):
                inner.add_folder(path.removeprefix(prefix))
        for path, data in self.files.items():
            if path.startswith(prefix):
                inner.add_file(path.removeprefix(prefix), data)
        for path, target in self.relative_links().items():
            if path.startswith(prefix):
                inner.add_link(path.removeprefix(prefix), target)
        return inner.finish()

    def write(self, directory: Path) -> None:
        """Make a directory that holds these files, and that anyone may read."""
        path = ""
        try:
            for path in ("", *sorted(self.folders)):
                (directory / path).mkdir()
                (directory / path).chmod(0o755)
            for path, data in self.files.items():
                with (directory / path).open("xb") as file:
                    file.write(data)
                    # Archives lose run bits, so every file gets one and no version depends on it.
                    os.fchmod(file.fileno(), 0o755)
            # Links come last, so that nothing is written through one.
            for path, target in self.relative_links().items():
                (directory / path).symlink_to(target)
        except FileExistsError:
            # Some file systems ignore letter case.
            raise EntrantError(f"holds two files with the same name: {path}") from None

    def _chunks(self) -> Iterator[bytes]:
        for path in sorted(self.files):
            yield from (b"file", path.encode(), self.files[path])
        for path in sorted(self.links):
            yield from (b"link", path.encode(), self.links[path].encode())
        for path in sorted(self.folders):
            yield from (b"folder", path.encode())


class Collector:
    """Gathers a `FileSet`, and raises an EntrantError as soon as it would break a rule."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._files: dict[str, bytes] = {}
        self._links: dict[str, str] = {}
        self._folders: set[str] = set()
        self.room = limits.megabytes * _MB
        """How many more bytes fit. A reader need never read more than one byte beyond this."""

    def add_folder(self, path: str) -> None:
        _check_path(path)
        for folder in (path, *parents_of(path)):
            if folder in self._files or folder in self._links:
                raise EntrantError(f"holds a folder and a file with the same name: {folder}")
            self._folders.add(folder)
        if len(self._folders) > self._limits.files:
            raise EntrantError(f"holds more than {self._limits.files:,} folders")

    def add_file(self, path: str, data: bytes) -> None:
        self._claim(path)
        self.check_room(len(data))
        self.room -= len(data)
        self._files[path] = data

    def add_link(self, path: str, target: str) -> None:
        self._claim(path)
        if not target or "\0" in target or len(target.encode()) > MAX_PATH_BYTES:
            raise EntrantError(f"holds a link that cannot be followed: {path}")
        self._links[path] = target

    def check_room(self, size: int) -> None:
        if size > self.room:
            raise EntrantError(f"is larger than {self._limits.megabytes} MB")

    def finish(self) -> FileSet:
        links = {}
        for path in sorted(self._links):
            target = _resolve(path, self._links)
            if target is None:
                raise EntrantError(f"holds a link that leads outside it: {path}")
            if target:
                _check_path(target)
            links[path] = target
        return FileSet(self._files, links, self._folders)

    def _claim(self, path: str) -> None:
        _check_path(path)
        if path in self._files or path in self._links:
            raise EntrantError(f"holds two files with the same name: {path}")
        if path in self._folders:
            raise EntrantError(f"holds a folder and a file with the same name: {path}")
        if len(self._files) + len(self._links) >= self._limits.files:
            raise EntrantError(f"holds more than {self._limits.files:,} files")
        if parent := posixpath.dirname(path):
            self.add_folder(parent)


def _check_path(path: str) -> None:
    parts = path.split("/")
    if "\0" in path or any(part in ("", ".", "..") for part in parts):
        raise EntrantError(f"holds a path that leads outside it: {path}")
    if len(parts) > MAX_DEPTH:
        raise EntrantError(f"holds folders more than {MAX_DEPTH} deep")
    if len(path.encode()) > MAX_PATH_BYTES or any(len(p.encode()) > MAX_PART_BYTES for p in parts):
        raise EntrantError(f"holds a path that is too long: {path}")


def _resolve(path: str, links: dict[str, str]) -> str | None:
    """Follow links as the system would. Return None if the path leads outside the top."""
    reached: list[str] = []
    ahead = path.split("/")[::-1]
    hops = 0
    while ahead:
        part = ahead.pop()
        if part == "..":
            if not reached:
                return None
            reached.pop()
        elif (target := links.get("/".join((*reached, part)))) is not None:
            hops += 1
            if hops > _MAX_LINK_HOPS:
                raise EntrantError(f"holds links that lead in a circle: {path}")
            if target.startswith("/"):
                return None
            ahead += target.split("/")[::-1]
        elif part not in ("", "."):
            reached.append(part)
            if len(reached) > MAX_DEPTH:
                raise EntrantError(f"holds a link that cannot be followed: {path}")
    return "/".join(reached)
