"""The folder that keeps compiled kernels between runs.

Numba alone would miss an edit to a kernel's callee, and would run a damaged file. So a folder is
named for everything that goes into it, and counts only if its seal, written last, fits its files.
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
_UNUSED_FOR_S = 30 * 86_400  # Then a folder is taken for an old release's, and removed.


class KernelCache:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._seal = folder / "seal"
        self.code = folder / "code"
        """Where Numba writes."""

    @classmethod
    def open(cls, sources: Path, toolchain: str) -> "KernelCache | None":
        """In the first place that can be written, if any."""
        # Numba files its code under the sources' path, so that is part of the name too.
        name = _PREFIX + digest_of(sources, "*.py", f"{sources} {toolchain}")[:20]
        for base in _configured_base, _user_base, _temporary_base:
            with contextlib.suppress(OSError):
                folder = base() / name
                folder.mkdir(parents=True, exist_ok=True)
                (folder / "lock").open("a").close()
                os.utime(folder)
                return cls(folder)
        return None

    def is_sealed(self) -> bool:
        try:
            return self._seal.read_bytes() == digest_of(self.code, "*").encode()
        except OSError:
            return False

    def empty(self) -> None:
        self._seal.unlink(missing_ok=True)
        shutil.rmtree(self.code, ignore_errors=True)

    def seal(self) -> None:
        self._seal.write_text(digest_of(self.code, "*"))

    def remove_unused_neighbours(self) -> None:
        for folder in self._folder.parent.glob(_PREFIX + "*"):
            with contextlib.suppress(OSError):
                if time.time() - folder.stat().st_mtime > _UNUSED_FOR_S:
                    shutil.rmtree(folder)

    @contextlib.contextmanager
    def locked(self, on_wait: Callable[[], None]) -> Iterator[None]:
        """The system frees the lock if its holder is killed."""
        with (self._folder / "lock").open("a") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                on_wait()
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield


def digest_of(folder: Path, pattern: str, salt: str = "") -> str:
    digest = hashlib.sha256(os.fsencode(salt))
    for path in sorted(folder.rglob(pattern)):
        if path.is_file():
            digest.update(os.fsencode(path.relative_to(folder)) + path.read_bytes())
    return digest.hexdigest()


def _configured_base() -> Path:
    if not (base := os.environ.get("NUMBA_CACHE_DIR")):
        raise FileNotFoundError("NUMBA_CACHE_DIR is not set")
    return Path(base) / _APPLICATION


def _user_base() -> Path:
    return user_cache_path(_APPLICATION)


def _temporary_base() -> Path:
    base = Path(tempfile.gettempdir()) / f"{_APPLICATION}-{os.getuid()}"
    base.mkdir(mode=0o700, exist_ok=True)
    # Cached code gets run, so nobody else may have been able to put any here.
    status = base.lstat()
    if status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise PermissionError(f"{base} is not private")
    return base
