"""Checking the paths that users give as text."""

import os
from pathlib import Path

from oxo_engine.errors import InputError, quote

MAX_PATH_BYTES, MAX_PART_BYTES = 1024, 255  # Every supported system accepts these lengths.


def path_from(text: str, directory: Path = Path()) -> Path:
    """Return a path that is safe to look up and to show, or raise an InputError."""
    if any(character < " " or "\x7f" <= character <= "\x9f" for character in text):
        raise InputError(f"the path {quote(text)} holds a control character")
    try:
        name = os.fsencode(text)
    except UnicodeEncodeError:
        raise InputError(f"this locale cannot spell the path {quote(text)}; use UTF-8") from None
    if len(name) > MAX_PATH_BYTES or max(map(len, name.split(b"/"))) > MAX_PART_BYTES:
        raise InputError(f"the path {quote(text)} is too long")
    try:
        return directory / Path(text).expanduser()
    except RuntimeError:
        raise InputError(f"the path {quote(text)} is in the home of an unknown user") from None
