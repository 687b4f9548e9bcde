"""Taking in an entrant: its files are copied into the cache, tidied, under their hash.

Everything later works from that copy, so the entrant may change or vanish meanwhile.
"""

import codecs
import os
import posixpath
import re
import zlib
from pathlib import Path

import msgspec

from oxo_server.errors import JobError
from oxo_server.submissions import cache
from oxo_server.submissions.archives import read_zip, unread_archive_suffix
from oxo_server.submissions.file_set import (
    BUILT_LIMITS,
    SOURCE_LIMITS,
    Collector,
    EntrantError,
    FileSet,
    decode_name,
    short_hash,
    suffix_of,
)
from oxo_server.submissions.folders import read_file, read_folder
from oxo_server.submissions.junk import CRATE_CHECKSUMS, is_source_junk
from oxo_server.submissions.manifest import MANIFEST_NAMES
from oxo_server.submissions.programs import HEADER_SUFFIXES, LANGUAGES, MAKEFILE_NAMES

_MAX_NESTED_ZIPS = 3
_PROJECT_FILES = (*MANIFEST_NAMES, *MAKEFILE_NAMES, "Cargo.toml", "package.json")
_DOCUMENT = re.compile(r"(\.|readme|licen[cs]e).*|.*\.(md|pdf|docx?|odt|rtf)", re.I | re.S)
_TEXT_SUFFIXES = (*LANGUAGES, *HEADER_SUFFIXES, ".sh", ".bash", ".mk")
_TEXT_NAMES = {name.lower() for name in _PROJECT_FILES}


class Source(msgspec.Struct, frozen=True):
    """One version of an entrant: either its files in the cache, or why they were refused."""

    version: str
    directory: Path | None
    problem: str | None


def take_in(path: Path) -> Source:
    """Copy an entrant into the cache. This blocks, and raises only if the host fails."""
    try:
        files = _unwrapped(_read(path))
        if not files.files:
            raise EntrantError("is empty")
        return _store(_tidied(files))
    except EntrantError as error:
        # Its files may be too many to read, but the problem lasts until they are mended.
        return Source(short_hash([b"problem", str(error).encode()]), None, str(error))


def cached_source(version: str) -> Source | None:
    """Return a version if its files are in the cache. One that had a problem never is."""
    directory = cache.item_path("sources", version)
    return Source(version, directory, None) if cache.mark_used(directory) else None


def cached_files(version: str) -> FileSet:
    """Return a version's files, or raise a JobError if the cache no longer has them."""
    files = _intact_files(version)
    if files is None:
        raise JobError(f"the files of version {version} are no longer in the cache of entrants")
    return files


def pack(version: str) -> bytes:
    """Return a cached source as one blob, for `unpack` on another machine."""
    return zlib.compress(msgspec.msgpack.encode(cached_files(version)), level=1)


def unpack(version: str, data: bytes) -> Source:
    try:
        blob = zlib.decompressobj().decompress(data, 2 * BUILT_LIMITS.megabytes << 20)
        sent = msgspec.msgpack.decode(blob, type=FileSet)
        files = sent.inside("")
        if files.version != version:
            raise EntrantError("has another hash")
        return _store(files)
    except (zlib.error, msgspec.DecodeError, EntrantError) as error:
        raise JobError(f"version {version} of an entrant arrived damaged: {error}") from None


def _store(files: FileSet) -> Source:
    version = files.version
    directory = cache.item_path("sources", version)
    cached = _intact_files(version)
    if cached is None:
        cache.store(directory, files.write)
    elif cached != files:
        # Versions are short and public, so one could be forged to play with another's program.
        raise EntrantError("has the same hash as another entrant; change any of its files")
    return Source(version, directory, None)


def _intact_files(version: str) -> FileSet | None:
    """Return a version's files from the cache. A copy that a crash has damaged is removed."""
    directory = cache.item_path("sources", version)
    if not cache.mark_used(directory):
        return None
    try:
        files = read_folder(directory, BUILT_LIMITS)
    except EntrantError as error:
        raise JobError(f"{directory}, in the cache of entrants, {error}; remove it") from None
    if files.version != version:
        cache.discard(directory)
        return None
    return files


def _read(path: Path) -> FileSet:
    if os.path.islink(path):  # noqa: PTH114
        # Whoever can hand in an entrant may be able to hand in a link to a rival's.
        raise EntrantError("is a link that leads outside it; hand in the files themselves")
    if os.path.isdir(path):  # noqa: PTH112
        return read_folder(path, SOURCE_LIMITS, is_source_junk)
    name = decode_name(os.fsencode(path.name))
    collector = Collector(SOURCE_LIMITS)
    collector.add_file(name, read_file(path, None, name, collector))
    return collector.finish()


def _unwrapped(files: FileSet) -> FileSet:
    """Take off the folders and archives around the entrant's own top folder."""
    zips = 0
    while True:
        tops = {path.partition("/")[0] for path in (*files.files, *files.links)}
        cores = {top for top in tops if top in files.folders or not _DOCUMENT.fullmatch(top)}
        # Beside a folder, a text file may be the bot's data. Beside an archive, it is a note.
        if tops.isdisjoint(files.folders):
            cores = {top for top in cores if suffix_of(top) not in (".txt", ".html")}
        if len(cores or tops) != 1:
            return files
        (top,) = cores or tops
        if top in files.folders:
            if not _is_wrapper(files, top):
                return files
            files = files.inside(top)
        elif suffix := unread_archive_suffix(top):
            raise EntrantError(f"is a {suffix} archive, which we do not read; hand in a zip")
        elif suffix_of(top) == ".zip" and top in files.files:
            zips += 1
            if zips > _MAX_NESTED_ZIPS:
                raise EntrantError(f"has zip archives more than {_MAX_NESTED_ZIPS} deep")
            files = read_zip(files.files[top])
        else:
            return files


def _is_wrapper(files: FileSet, folder: str) -> bool:
    names = {posixpath.basename(p).lower() for p in files.files if posixpath.dirname(p) == folder}
    if names & _TEXT_NAMES:
        return True
    # A Python package needs its name, if its modules import each other through it.
    package_import = re.compile(
        rb"^[ \t]*(from \.|(from|import) %b\.)" % re.escape(folder.encode()), re.MULTILINE
    )
    modules = (d for p, d in files.files.items() if p.endswith(".py") and p.count("/") == 1)
    # So does a folder whose code opens its data through it, as in "src/weights.txt".
    own_path = re.compile(rb"""["'](\./)?%b/""" % re.escape(folder.encode()))
    code = (data for path, data in files.files.items() if suffix_of(path) in LANGUAGES)
    return not (any(map(package_import.search, modules)) or any(map(own_path.search, code)))


def _tidied(files: FileSet) -> FileSet:
    crates = tuple(
        path.removesuffix(CRATE_CHECKSUMS)
        for path in files.files
        if path.endswith(f"/{CRATE_CHECKSUMS}")
    )
    own = (path for path in files.files if not path.startswith(crates))
    return files.changed({path: _as_unix_text(path, files.files[path]) for path in own})


def _is_readable_python(text: bytes) -> bool:
    """Return whether the text is UTF-8, or says what it is. Old Windows editors do neither."""
    says_encoding = any(b"coding" in line for line in text.split(b"\n", 2)[:2])
    return says_encoding or text.decode(errors="ignore").encode() == text


def _as_unix_text(path: str, data: bytes) -> bytes:
    """Return source code and scripts as UTF-8 with Unix line ends, and other files unchanged."""
    is_code = suffix_of(path) in _TEXT_SUFFIXES or posixpath.basename(path).lower() in _TEXT_NAMES
    text = data.removeprefix(codecs.BOM_UTF8)
    if is_code and data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = data.decode("utf-16", "replace").encode()
    if suffix_of(path) == ".py" and not _is_readable_python(text):
        text = text.decode("cp1252", "replace").encode()
    # A script may have an archive appended to it, and that has NUL bytes.
    if (is_code or text.startswith(b"#!")) and b"\0" not in text:
        return text.replace(b"\r\n", b"\n")
    return data
