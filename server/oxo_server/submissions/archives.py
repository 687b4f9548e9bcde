"""Reading a zip archive, as any system's tools make them, and trusting nothing that it says."""

import io
import posixpath
import re
import stat
import struct
import zipfile
import zlib
from collections import defaultdict

from oxo_server.submissions.file_set import (
    MAX_DEPTH,
    MAX_PATH_BYTES,
    SOURCE_LIMITS,
    Collector,
    EntrantError,
    FileSet,
    decode_name,
    parents_of,
)
from oxo_server.submissions.folders import MAX_LISTED
from oxo_server.submissions.junk import is_environment, is_source_junk

_UNREAD_ARCHIVE = re.compile(r"(\.tar)?\.(7z|bz2|gz|rar|tar|tbz2?|tgz|txz|xz|zipx|zst)\Z", re.I)
_MEMBER_SIGNATURE = b"PK\x01\x02"
_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800
# `zipfile` unpacks the other methods with no bound on the memory that one read takes.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, struct.error),
    *(EOFError, NotImplementedError, OverflowError, ValueError),
)


def unread_archive_suffix(name: str) -> str:
    """Return the suffix of an archive of a kind that we do not read, or else an empty string."""
    found = _UNREAD_ARCHIVE.search(name)
    return found[0] if found else ""


def read_zip(data: bytes) -> FileSet:
    # `zipfile` would first make an object for each member, and there may be a million.
    if data.count(_MEMBER_SIGNATURE) > MAX_LISTED:
        raise EntrantError(f"holds more than {SOURCE_LIMITS.files:,} files")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            return _read_members(archive)
    except _DAMAGE as error:
        raise EntrantError(f"is a damaged or incomplete zip archive: {error}") from None


def _read_members(archive: zipfile.ZipFile) -> FileSet:
    members = sorted(((_path_of(m), m) for m in archive.infolist()), key=lambda pair: pair[0])
    names_in: dict[str, set[str]] = defaultdict(set)
    for path, _ in members:
        for part in (path, *parents_of(path)):
            names_in[posixpath.dirname(part)].add(posixpath.basename(part))
        if len(names_in) > MAX_LISTED:
            raise EntrantError(f"holds more than {SOURCE_LIMITS.files:,} folders")

    collector = Collector(SOURCE_LIMITS)
    for path, member in members:
        junk = [
            part
            for part in (path, *parents_of(path))
            if is_source_junk(part, names_in[posixpath.dirname(part)])
            or is_environment(names_in.get(part, ()))
        ]
        if junk:
            # The folder around the junk is kept, as it is when we read a folder.
            if parent := posixpath.dirname(junk[-1]):
                collector.add_folder(parent)
        elif path:
            _add_member(archive, member, path, collector)
    return collector.finish()


def _add_member(
    archive: zipfile.ZipFile, member: zipfile.ZipInfo, path: str, collector: Collector
) -> None:
    kind = stat.S_IFMT(member.external_attr >> 16)
    if member.orig_filename.endswith(("/", "\\")) or kind == stat.S_IFDIR:
        collector.add_folder(path)
        return
    if member.flag_bits & _ENCRYPTED_FLAG:
        raise EntrantError("is a zip archive with a password; make one without")
    if member.compress_type not in _METHODS:
        raise EntrantError("is a zip archive with an unusual compression method; use Deflate")
    if kind not in (0, stat.S_IFREG, stat.S_IFLNK):
        raise EntrantError(f"holds a pipe, socket or device: {path}")
    with archive.open(member) as file:
        if kind == stat.S_IFLNK:
            collector.add_link(path, decode_name(file.read(MAX_PATH_BYTES + 1)))
        else:
            collector.add_file(path, file.read(collector.room + 1))


def _path_of(member: zipfile.ZipInfo) -> str:
    # Many tools write UTF-8 without the flag, and `zipfile` has then read it as cp437.
    encoding = "utf-8" if member.flag_bits & _UTF8_FLAG else "cp437"
    name = decode_name(member.orig_filename.encode(encoding), "cp437").replace("\\", "/")
    parts = [part for part in name.split("/") if part not in ("", ".")]
    if parts and (".." in parts or re.match(r"/|[A-Za-z]:", name)):
        raise EntrantError(f"holds a path that leads outside it: {name}")
    if len(parts) > MAX_DEPTH:
        raise EntrantError(f"holds folders more than {MAX_DEPTH} deep")
    if len(name) > MAX_PATH_BYTES:
        raise EntrantError(f"holds a path that is too long: {name}")
    return "/".join(parts)
