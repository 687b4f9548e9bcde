"""The folder that keeps compiled kernels between runs.

Numba's own cache would miss an edit to a kernel's callee, and would run a damaged file. So a
folder's name is a hash of all the sources and tools that go into it, and the folder is used only if
its checksum, which is written last, matches its files.
"""

import contextlib
import fcntl
import hashlib
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from platformdirs import user_cache_path

_APPLICATION = "oxo-arena"
_PREFIX = "kernels-"
_MAX_UNUSED_S = 30 * 86_400  # A folder that is unused for this long belongs to an old release.


class KernelCache:
    """The cache folder of one package of kernels. Hold its lock to change it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._checksum = folder / "checksum"
        self.code = folder / "code"
        """The folder in which Numba writes."""

    @classmethod
    def open(
        cls, sources: Path, toolchain: str, on_error: Callable[[Exception], None]
    ) -> "KernelCache | None":
        """Open the cache in the first place that can be written, or return None if none can.

        `on_error` is told why each place was passed over.
        """
        # Numba files its code under the path of the sources, so that path is part of the name too.
        name = _PREFIX + digest_of(sources, "*.py", f"{sources} {toolchain}")[:20]
        for find_base in _configured_base, _user_base, _temporary_base:
            try:
                if base := find_base():
                    folder = base / name
                    folder.mkdir(parents=True, exist_ok=True)
                    (folder / "lock").open("a").close()
                    os.utime(folder)  # This keeps `remove_unused_caches` away from it.
                    return cls(folder)
            except (OSError, RuntimeError) as error:  # The second is for a user with no home.
                on_error(error)
        return None

    def is_complete(self) -> bool:
        """Whether a compilation has finished here, and no file has changed since."""
        try:
            return self._checksum.read_bytes() == digest_of(self.code, "*").encode()
        except FileNotFoundError:  # Nothing was compiled yet, or another process is clearing it.
            return False

    def mark_incomplete(self) -> None:
        self._checksum.unlink(missing_ok=True)

    def clear(self) -> None:
        self.mark_incomplete()
        if self.code.exists():
            shutil.rmtree(self.code)

    def mark_complete(self) -> None:
        self._checksum.write_text(digest_of(self.code, "*"))

    def remove_unused_caches(self) -> None:
        """Remove the caches beside this one that nothing has opened for a long time."""
        for folder in self._folder.parent.glob(_PREFIX + "*"):
            # Another process may be removing the same folder. One that stays only takes up space.
            with contextlib.suppress(OSError):
                if time.time() - folder.stat().st_mtime > _MAX_UNUSED_S:
                    shutil.rmtree(folder)

    @contextlib.contextmanager
    def locked(self, on_wait: Callable[[], None]) -> Iterator[None]:
        """Hold the folder's lock. The system releases it if this process is killed."""
        with (self._folder / "lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def digest_of(folder: Path, pattern: str, salt: str = "") -> str:
    """A hash of the names and contents of the matching files, at any depth."""
    digest = hashlib.sha256(os.fsencode(salt))
    for path in sorted(folder.rglob(pattern)):
        if path.is_file():
            digest.update(os.fsencode(path.relative_to(folder)) + path.read_bytes())
    return digest.hexdigest()


def _configured_base() -> Path | None:
    base = os.environ.get("NUMBA_CACHE_DIR")
    return Path(base) / _APPLICATION if base else None


def _user_base() -> Path:
    return user_cache_path(_APPLICATION)


def _temporary_base() -> Path:
    base = Path(tempfile.gettempdir()) / f"{_APPLICATION}-{os.getuid()}"
    base.mkdir(mode=0o700, exist_ok=True)
    # We run the cached code, so no other user may have been able to put any here.
    status = base.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{base} is not private")
    return base
