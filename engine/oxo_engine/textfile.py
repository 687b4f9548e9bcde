"""Reading text files in whichever encoding an editor or a Windows shell saved them.

Every failure is an InputError that names the file.
"""

import codecs
import io
import tomllib
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import Any

from oxo_engine.errors import InputError, format_path

MAX_TOML_CHARS = 1 << 20  # Settings and boards are a few hundred bytes.


def read_lines(path: str | PathLike[str], *, max_line: int) -> Iterator[tuple[int, str]]:
    """Yield each line's number and text, without holding the file in memory."""
    try:
        with Path(path).open("rb") as file:
            yield from decode_lines(file, str(path), max_line=max_line)
    except OSError as error:
        raise InputError(f"cannot read {format_path(path)}: {error.strerror}") from None


def decode_lines(file: io.BufferedReader, name: str, *, max_line: int) -> Iterator[tuple[int, str]]:
    """Like `read_lines`, for an open file or pipe in UTF-8 or UTF-16 with any line ending."""
    encoding = _guess_encoding(file.peek(2)[:2])
    # Bad bytes become lone surrogates, so that the error below can name their line.
    errors = "surrogateescape" if encoding == "utf-8" else "replace"
    text = io.TextIOWrapper(file, encoding, errors)
    try:
        for number, line in enumerate(iter(lambda: text.readline(max_line + 1), ""), 1):
            line = line.removesuffix("\n")
            if len(line) > max_line:
                raise InputError(f"{name}, line {number}: longer than {max_line:,} characters")
            try:
                line.encode()
            except UnicodeEncodeError:
                raise InputError(f"{name}, line {number}: not UTF-8 or UTF-16 text") from None
            # Files joined with `cat` carry a BOM in the middle too.
            yield number, line.lstrip("\ufeff")
    finally:
        if not file.closed:
            text.detach()


def read_toml(path: str | PathLike[str]) -> dict[str, Any]:
    lines = []
    size = 0
    for _, line in read_lines(path, max_line=MAX_TOML_CHARS):
        size += len(line) + 1
        if size > MAX_TOML_CHARS:
            raise InputError(f"{path}: longer than {MAX_TOML_CHARS:,} characters")
        lines.append(line)
    try:
        return tomllib.loads("\n".join(lines) + "\n")
    except ValueError as error:
        raise InputError(f"{path}: not TOML: {str(error)[:200]}") from None
    except RecursionError:
        raise InputError(f"{path}: nested too deeply") from None


def _guess_encoding(start: bytes) -> str:
    if start == codecs.BOM_UTF16_LE or (len(start) == 2 and start[0] and not start[1]):
        return "utf-16-le"
    if start == codecs.BOM_UTF16_BE or (len(start) == 2 and start[1] and not start[0]):
        return "utf-16-be"
    return "utf-8"
