"""A dataset's folder, and replacing the files in it.

Files are written in a subfolder, and moved up once all are whole. So a run that fails leaves an
earlier dataset as it was. Only files with a dataset's names are ever replaced or deleted.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oxo_cli.folder_lock import locked_folder
from oxo_cli.search import notify
from oxo_engine import InputError
from oxo_engine.errors import format_path
from oxo_server.errors import JobError

MANIFEST = "dataset.json"
TABLE = "moves.csv.gz"
_STAGING = "oxo-incomplete"
_PART = re.compile(r"part-[0-9]{5,}\.npz")


def part_name(number: int) -> str:
    return f"part-{number:05}.npz"


@contextmanager
def staging_for(out: Path, overwrite: bool) -> Iterator[Path]:
    """Yield the folder to write in. If the block succeeds, its files become OUT's dataset."""
    is_new, staging = not os.path.lexists(out), out / _STAGING
    if not (is_new or os.path.isdir(out)):  # noqa: PTH112 - this one never raises
        raise InputError(f"{format_path(out)} is not a folder")
    try:
        out.mkdir(parents=True, exist_ok=True)
        with locked_folder(out, "dataset", waits=False):
            if not overwrite and (files := _dataset_files(out)):
                raise InputError(f"{format_path(files[0])} exists; to replace it, add --overwrite")
            try:
                staging.mkdir(exist_ok=True)
                _remove_dataset(staging)  # A run that was killed leaves its files here.
                yield staging
                _remove_dataset(out)
                for path in reversed(_dataset_files(staging)):
                    path.replace(out / path.name)
            finally:
                _clean_up(staging, is_new)
    except OSError as error:
        raise JobError(f"cannot write a dataset to {format_path(out)}: {error.strerror}") from None


def _clean_up(staging: Path, made_parent: bool) -> None:
    try:
        if staging.is_dir():
            _remove_dataset(staging)
            staging.rmdir()
        if made_parent and not any(staging.parent.iterdir()):
            staging.parent.rmdir()
    except OSError as error:  # To raise this would hide whatever stopped the run.
        notify(f"cannot remove {format_path(error.filename or staging)}: {error.strerror}")


def _dataset_files(folder: Path) -> list[Path]:
    """The manifest comes first. It is deleted first and added last, so it marks a whole dataset."""
    return sorted(
        path
        for path in folder.iterdir()
        if path.name in (MANIFEST, TABLE) or _PART.fullmatch(path.name)
    )


def _remove_dataset(folder: Path) -> None:
    for path in _dataset_files(folder):
        path.unlink()
