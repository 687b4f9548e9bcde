"""A report's two folders, and replacing the files in them.

Only files that a report wrote are ever replaced or deleted. A page is ours if it has our
`generator` tag, and a data file is ours if its name has our form. Every file appears whole, by a
rename.
"""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from oxo_cli.folder_lock import locked_folder
from oxo_engine import InputError
from oxo_engine.errors import format_path
from oxo_server.errors import JobError

INDEX = "index.html"
DATA_FOLDER = "oxo-data"
PUBLIC_GENERATOR = "OXO Arena report"
PRIVATE_GENERATOR = "OXO Arena private page"
DIGEST_CHARS = 16
_DATA_FILE = re.compile(rf"(games|[0-9]+-[0-9]+)\.[0-9a-f]{{{DIGEST_CHARS}}}\.js")
_TEMPORARY = ".oxo-report.tmp"
_HEAD_BYTES = 512


def private_folder(out: Path) -> Path:
    """Return the folder for the entrants' private pages, which is beside OUT."""
    if out.name in ("", ".."):
        out = out.resolve()
    if not out.name:
        raise InputError(f"a report cannot be in {out}, since its private pages go beside it")
    return out.with_name(f"{out.name}-private")


def check_destination(out: Path) -> None:
    """Raise an InputError if a report could not be written to OUT. This changes nothing."""
    private = private_folder(out)
    try:
        for folder in (out, out / DATA_FOLDER, private):
            _check_folder(folder)
        if private.resolve().is_relative_to(out.resolve()):
            raise InputError(f"{format_path(private)} leads into the folder that is published")
        if any(_is_page_of(path, PRIVATE_GENERATOR) for path in out.glob("*.html")):
            raise InputError(f"{format_path(out)} holds private pages; choose another folder")
        check_replaceable(out / INDEX, PUBLIC_GENERATOR)
    except OSError as error:
        path = format_path(error.filename or out)
        raise InputError(f"cannot write a report to {path}: {error.strerror}") from None


def check_replaceable(page: Path, generator: str) -> None:
    if os.path.lexists(page) and not _is_page_of(page, generator):
        raise InputError(
            f"{format_path(page)} was not written by `oxo report`, so it is not replaced;"
            " move it away, or choose another folder"
        )


@contextmanager
def writing_to(out: Path) -> Iterator[None]:
    """Make the folders, keep other reports out of them, and turn an OSError into a JobError."""
    try:
        (out / DATA_FOLDER).mkdir(parents=True, exist_ok=True)
        private_folder(out).mkdir(mode=0o700, exist_ok=True)
        # Another report into OUT would delete this one's files as stale.
        with locked_folder(out, "report", waits=True):
            yield
    except OSError as error:
        path = format_path(error.filename2 or error.filename or out)
        raise JobError(f"cannot write the report to {path}: {error.strerror}") from None


def replace_file(path: Path, text: str) -> None:
    temporary = path.with_name(_TEMPORARY)
    try:
        temporary.write_text(text, encoding="utf-8", errors="backslashreplace")
        temporary.replace(path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


def remove_stale_data(out: Path, kept: Collection[str]) -> None:
    """Delete our data files, except those whose paths from OUT are `kept`."""
    for path in list((out / DATA_FOLDER).iterdir()):
        if _DATA_FILE.fullmatch(path.name) and f"{DATA_FOLDER}/{path.name}" not in kept:
            path.unlink()


def remove_stale_private_pages(folder: Path, kept: Collection[Path]) -> None:
    for path in list(folder.glob("*.html")):
        if path not in kept and _is_page_of(path, PRIVATE_GENERATOR):
            path.unlink()


def _check_folder(folder: Path) -> None:
    existing = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    where = f"cannot write a report to {format_path(folder)}"
    which = "it" if existing == folder else format_path(existing)
    if not existing.is_dir():
        raise InputError(f"{where}: {which} is not a folder")
    if not os.access(existing, os.R_OK | os.W_OK | os.X_OK):
        raise InputError(f"{where}: {which} is not writable")


def _is_page_of(path: Path, generator: str) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f'<meta name="generator" content="{generator}">'.encode() in file.read(_HEAD_BYTES)
