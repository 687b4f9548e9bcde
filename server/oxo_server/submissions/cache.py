"""The cache of entrants' sources and builds, which several processes may use at once.

An item is a folder. It is written under `tmp` and then renamed, so it is whole or absent. Its
modification time says when it was last used.
"""

import fcntl
import os
import re
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Literal

import platformdirs
import trio

from oxo_engine.errors import format_path
from oxo_server.errors import JobError

Section = Literal["sources", "builds", "tmp"]

UNUSED_DAYS = 30
_DAY_S = 24 * 3600
_LOCK_POLL_S = 0.05
# The cache may have been put in a folder that has other uses, so we remove only names like ours.
_ITEM_NAME = re.compile(r"[0-9a-f]{12}(-[0-9a-f]{12})?(\.lock)?|oxo-\w+")


def cache_root() -> Path:
    """Return the cache's folder. It is made if need be, for this user alone."""
    root = _root_path()
    with using_cache():
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
    return root


def item_path(section: Section, name: str) -> Path:
    if not _ITEM_NAME.fullmatch(name):
        raise JobError(f"{name!r} is not the version of an entrant")
    return _section_path(section) / name


@contextmanager
def using_cache() -> Iterator[None]:
    """Report a failure of the file system as the host's."""
    try:
        yield
    except OSError as error:
        raise JobError(
            f"cannot use the cache of entrants in {format_path(_root_path())}: "
            f"{error.strerror or error}. OXO_ENTRANT_CACHE names another folder"
        ) from None
    except UnicodeEncodeError:
        raise JobError(
            "this locale cannot spell the name of an entrant's file; use UTF-8"
        ) from None


@contextmanager
def temporary_folder() -> Iterator[Path]:
    with using_cache():
        folder = Path(tempfile.mkdtemp(prefix="oxo-", dir=_section_path("tmp")))
    try:
        yield folder
    finally:
        with using_cache():
            shutil.rmtree(folder)


def store(item: Path, write: Callable[[Path], None]) -> None:
    """Have `write` make a folder, and make that the item, unless another process does so first."""
    with temporary_folder() as folder, using_cache():
        write(folder / "item")
        try:
            (folder / "item").rename(item)
        except OSError:
            if not item.is_dir():
                raise


def mark_used(item: Path) -> bool:
    """Keep an item from being pruned, and return whether it exists."""
    with using_cache():
        try:
            os.utime(item)
        except FileNotFoundError:
            return False
    return True


def discard(item: Path) -> None:
    """Remove an item in one step, so that nobody finds half of it."""
    with temporary_folder() as folder, using_cache():
        try:
            item.rename(folder / "item")
        except FileNotFoundError:
            return  # Another process has just removed it.


@asynccontextmanager
async def locked(name: str) -> AsyncIterator[None]:
    """Wait until no other task or process is making the item with this name."""
    with using_cache():
        file = item_path("tmp", f"{name}.lock").open("wb")
    with file:
        while True:
            with using_cache():
                try:
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    pass
            await trio.sleep(_LOCK_POLL_S)
        yield


def prune(notify: Callable[[str], None]) -> None:
    """Remove what has not been used for a long time, and what killed processes left behind."""
    lifetimes: dict[Section, int] = {"sources": UNUSED_DAYS, "builds": UNUSED_DAYS, "tmp": 1}
    for section, days in lifetimes.items():
        with using_cache():
            items = [p for p in _section_path(section).iterdir() if _ITEM_NAME.fullmatch(p.name)]
        for item in items:
            # A ladder may play with one build for months, and marks only its source as used.
            if (
                section == "builds"
                and (_section_path("sources") / item.name.split("-")[0]).exists()
            ):
                continue
            try:
                if item.lstat().st_mtime < time.time() - days * _DAY_S:
                    discard(item)
            except FileNotFoundError:
                continue  # Another process has just removed it.
            except (OSError, JobError) as error:
                notify(f"{format_path(item)} is unused, but could not be removed: {error}")


def _root_path() -> Path:
    if chosen := os.environ.get("OXO_ENTRANT_CACHE"):
        return Path(chosen).absolute()
    return platformdirs.user_cache_path("oxo-arena") / "entrants"


def _section_path(section: Section) -> Path:
    path = cache_root() / section
    with using_cache():
        path.mkdir(mode=0o700, exist_ok=True)
    return path
