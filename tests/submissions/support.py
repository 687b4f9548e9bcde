"""Making entrants. Their files are given as a dict from each path to its text, bytes or link."""

import io
import stat
import warnings
import zipfile
from pathlib import Path, PurePath


def folder(path: Path, files: dict) -> Path:
    path.mkdir(exist_ok=True)
    for name, content in files.items():
        file = path / name
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, PurePath):
            file.symlink_to(content)
        else:
            file.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def zipped(files, method=zipfile.ZIP_DEFLATED) -> bytes:
    """`files` may also be a list of pairs, in which a name can come twice."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive, warnings.catch_warnings(action="ignore"):
        for name, content in files.items() if isinstance(files, dict) else files:
            member = zipfile.ZipInfo(name)
            if isinstance(content, PurePath):
                member.external_attr, content = (stat.S_IFLNK | 0o777) << 16, str(content)
            archive.writestr(member, content, method, compresslevel=1)
    return buffer.getvalue()


def archive(path: Path, files) -> Path:
    path = path.with_suffix(".zip")
    path.write_bytes(files if isinstance(files, bytes) else zipped(files))
    return path


def contents(directory: Path) -> dict[str, bytes]:
    files = (path for path in directory.rglob("*") if path.is_file())
    return {str(path.relative_to(directory)): path.read_bytes() for path in files}
