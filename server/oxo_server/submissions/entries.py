"""Which entries of a contest's folder are entrants, and what each is called."""

import os
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec

from oxo_engine.errors import InputError, format_path
from oxo_protocol.text import MAX_NAME_CHARS, closest_name, name_key
from oxo_server.submissions.archives import unread_archive_suffix
from oxo_server.submissions.file_set import decode_name, stem_of, suffix_of
from oxo_server.submissions.junk import is_junk_name
from oxo_server.submissions.programs import LANGUAGES

_UNFINISHED_SUFFIXES = (".part", ".partial", ".filepart", ".crdownload", ".download", ".tmp")
# These were surely handed in, so they must not vanish. Those that we cannot run forfeit.
_OTHER_PROGRAMS = (
    *(".sh", ".pl", ".rb", ".lua", ".php", ".ts", ".go", ".cs", ".kt", ".hs"),
    *(".ipynb", ".jar", ".class", ".exe"),
)
_NO_ENTRANT = "it is not a folder, a zip archive or a source file"


class Entry(msgspec.Struct, frozen=True):
    """An entrant's name, and the folder, archive or source file that it was handed in as."""

    name: str
    path: Path


def find_entries(directory: Path, notify: Callable[[str], None]) -> list[Entry]:
    """Return the entrants in a directory, or raise an InputError if it cannot be read."""
    return name_entries(entrant_paths(directory, notify), notify)


def entry_at(path: Path) -> Entry:
    """Return the entrant at a path that the user gave, who may mean it to be a link."""
    try:
        real = path.resolve(strict=True)
    except (OSError, RuntimeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is a circle of links"
        raise InputError(f"cannot read {format_path(path)}: {cause}") from None
    if not _is_entrant(real):
        raise InputError(f"{format_path(path)} is no entrant: {_NO_ENTRANT}")
    return Entry(_name(real, 0), real)


def entrant_paths(directory: Path, notify: Callable[[str], None]) -> list[Path]:
    paths = []
    try:
        for path in sorted(directory.absolute().iterdir()):
            if _is_ignored(path.name):
                continue
            if _is_entrant(path):
                paths.append(path)
            else:
                notify(f"{format_path(path.name)} is skipped: {_NO_ENTRANT}")
    except OSError as error:
        raise InputError(f"cannot read {format_path(directory)}: {error.strerror}") from None
    return paths


def name_entries(paths: Iterable[Path], notify: Callable[[str], None]) -> list[Entry]:
    """Give each path a name of its own, which depends only on the paths that it clashes with."""
    clashes = dict.fromkeys(paths, 0)
    while True:
        entries = [Entry(_name(path, count), path) for path, count in clashes.items()]
        uses = Counter(name_key(entry.name) for entry in entries)
        if len(uses) == len(entries):
            break
        for entry in entries:
            clashes[entry.path] += uses[name_key(entry.name)] > 1
    for entry in entries:
        if entry.name != (usual := _name(entry.path, 0)):
            shown = format_path(entry.path.name)
            notify(f"{shown} plays as {entry.name}, because another entrant is also called {usual}")
    return sorted(entries, key=lambda entry: name_key(entry.name))


def _is_ignored(name: str) -> bool:
    return name.startswith(".") or is_junk_name(name) or suffix_of(name) in _UNFINISHED_SUFFIXES


def _is_entrant(path: Path) -> bool:
    if _has_entrant_suffix(path.name):
        return True
    # A link that leads nowhere counts, so that it is reported with the other links.
    return not os.path.isfile(path) if path.is_symlink() else path.is_dir()  # noqa: PTH113


def _has_entrant_suffix(name: str) -> bool:
    suffix = suffix_of(
        name.lower().removesuffix(".txt")
    )  # Notepad adds this, and Windows hides it.
    return suffix in (".zip", *LANGUAGES, *_OTHER_PROGRAMS) or bool(unread_archive_suffix(name))


def _name(path: Path, clashes: int) -> str:
    """Return the usual name. After one clash it has its suffix, and after more a checksum."""
    raw = os.fsencode(path.name)
    whole = stem = decode_name(raw)
    if _has_entrant_suffix(whole) and not os.path.isdir(path):  # noqa: PTH112
        suffix = unread_archive_suffix(whole)
        stem = whole.removesuffix(suffix) if suffix else stem_of(whole)
    if clashes < 2:
        return closest_name(whole if clashes else stem)
    tag = f"#{zlib.crc32(raw * (clashes - 1)) & 0xFFFF:04x}"
    return closest_name(stem)[: MAX_NAME_CHARS - len(tag)] + tag
