"""Following a folder of entrants, and taking each in only once it has been copied completely."""

import os
import time
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from oxo_engine.errors import InputError, format_path
from oxo_server.submissions.entries import Entry, entrant_paths, name_entries
from oxo_server.submissions.file_set import EntrantError
from oxo_server.submissions.folders import walk
from oxo_server.submissions.junk import is_junk_name, is_source_junk
from oxo_server.submissions.sources import Source, cached_source, take_in


class _Listing(msgspec.Struct, frozen=True):
    """What can be learnt of an entry without reading its files."""

    digest: int
    changed_at: float


class _Watched(msgspec.Struct):
    """What is known of one entry. A listing of None means that the entry is gone."""

    listing: _Listing | None
    still_since: float
    taken: _Listing | None = None
    source: Source | None = None
    is_open: bool = False

    @property
    def is_settling(self) -> bool:
        return self.listing is None or self.listing != self.taken


class FolderWatch:
    """The entrants of a folder, each as it was when it had last been still for `quiet_s`."""

    def __init__(self, directory: Path, notify: Callable[[str], None], quiet_s: float = 3.0):
        self._directory = directory
        self._notify = notify
        self._quiet_s = quiet_s
        self._watched: dict[Path, _Watched] = {}
        self._is_first_poll = True
        self._notices: dict[str, None] = {}
        self.is_settling = False
        """Whether the last poll saw an entry that is still being copied."""

    def poll(self) -> list[tuple[Entry, Source]]:
        """Return the entrants. This blocks, and raises only if the host fails."""
        notices: list[str] = []
        try:
            paths = entrant_paths(self._directory, notices.append)
        except InputError as error:
            notices = [*self._notices, f"{error}; its entrants stay as they were"]
            self.is_settling = False
        else:
            self._look_at(paths)
            self._take_in_the_still(notices.append)
            self.is_settling = any(watched.is_settling for watched in self._watched.values())
        sources = {path: w.source for path, w in self._watched.items() if w.source}
        entries = name_entries(sources, notices.append)
        self._report(notices)
        return [(entry, sources[entry.path]) for entry in entries]

    def _report(self, notices: list[str]) -> None:
        """Give each notice once for as long as it holds."""
        before, self._notices = self._notices, dict.fromkeys(notices)
        for notice in self._notices:
            if notice not in before:
                self._notify(notice)

    def _look_at(self, paths: list[Path]) -> None:
        listings = dict.fromkeys(self._watched) | {path: _list(path) for path in paths}
        for path, listing in listings.items():
            watched = self._watched.get(path)
            if watched is None:
                # Later on, we trust only our own clock, as a file server's may differ from it.
                age = time.time() - listing.changed_at if listing and self._is_first_poll else 0
                self._watched[path] = _Watched(listing, time.monotonic() - max(age, 0))
            elif listing != watched.listing:
                watched.listing, watched.still_since = listing, time.monotonic()
            elif (source := watched.source) and source.directory:
                # This also keeps the source from being pruned, however long we watch.
                watched.taken = watched.taken if cached_source(source.version) else None
        self._is_first_poll = False

    def _take_in_the_still(self, notify: Callable[[str], None]) -> None:
        still = {
            path: watched
            for path, watched in self._watched.items()
            if watched.is_settling and time.monotonic() - watched.still_since >= self._quiet_s
        }
        written = _being_written([path for path, watched in still.items() if watched.listing])
        for path, watched in still.items():
            if watched.listing is None:
                del self._watched[path]
            elif path in written:
                watched.still_since, watched.is_open = time.monotonic(), True
            else:
                source = take_in(path)
                watched.is_open = False
                # A change during the copy may have left us with parts of two versions.
                if _list(path) == watched.listing:
                    watched.source, watched.taken = source, watched.listing
        for path, watched in self._watched.items():
            if watched.is_open:
                notify(f"waiting for {format_path(path.name)}, which a program is still writing")


def _list(path: Path) -> _Listing | None:
    try:
        statuses = {"": path.lstat()}
    except OSError:
        return None  # It has gone since the directory was read, or else that read fails next time.
    problem = ""
    if os.path.isdir(path) and not os.path.islink(path):  # noqa: PTH112, PTH114
        try:
            for item in walk(path, is_source_junk):
                statuses[item.path] = item.status
        except EntrantError as error:
            problem = str(error)  # If this lasts, `take_in` will report it.
    # Unlike the modification time, the time of the last change cannot be set back by `cp -p`.
    facts = tuple(
        (p, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for p, s in statuses.items()
    )
    return _Listing(hash((problem, facts)), max(status.st_ctime for status in statuses.values()))


def _being_written(paths: Iterable[Path]) -> set[Path]:
    """Return the entries in which a process that we may look at has a file open for writing."""
    entries = {Path(os.path.realpath(path.parent), path.name): path for path in paths}
    if not entries:
        return set()
    import psutil  # It is imported here to keep start-up fast.

    written = set()
    for process in psutil.process_iter(["open_files"]):
        for file in process.info["open_files"] or ():
            # Only Linux says how a file was opened. An editor's swap file is no part of a copy.
            opened = Path(file.path)
            if getattr(file, "mode", "r") != "r" and not is_junk_name(opened.name):
                written |= {entries[p] for p in (opened, *opened.parents) if p in entries}
    return written
