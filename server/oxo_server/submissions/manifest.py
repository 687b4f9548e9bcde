"""Reading `bot.toml`, in which an entrant says how it is built and run, and what it speaks."""

import re
import shlex
import unicodedata
from pathlib import Path
from typing import Any, Literal

import msgspec

from oxo_engine.errors import InputError, quote, unknown_name_message
from oxo_engine.textfile import read_toml
from oxo_server.submissions.file_set import EntrantError, FileSet

Protocol = Literal["oxi", "codingame"]
Command = tuple[str, ...]

MANIFEST_NAMES = ("bot.toml", "bot.toml.txt")  # Notepad adds the suffix, and Windows hides it.
VERSION = 1
MAX_COMMAND_CHARS = 4096
_KEYS = ("run", "build", "protocol", "version")
_PROTOCOLS: tuple[Protocol, ...] = ("oxi", "codingame")
_SHELL_SYNTAX = re.compile(r"[|&;<>()$`*?\[~#\n]|^(\w+=|(cd|exec|export|set|ulimit|\.) )")


class Manifest(msgspec.Struct, frozen=True):
    """What `bot.toml` says. We choose a command that is None. An empty `build` does nothing."""

    run: Command | None = None
    build: Command | None = None
    protocol: Protocol = "oxi"


def read_manifest(files: FileSet, directory: Path) -> Manifest:
    """Return the manifest of the entrant whose files are in `directory`."""
    name = files.find(*MANIFEST_NAMES)
    if name is None:
        for path in sorted(files.files):
            if path.lower().endswith("/bot.toml"):
                raise EntrantError(f"has a bot.toml that is not in its top folder: {path}")
        return Manifest()
    path = str(directory / name)
    try:
        return _checked(read_toml(path))
    except InputError as error:
        cause = str(error).removeprefix(path).lstrip(":, ").replace(path, name)
        raise EntrantError(f"has a bad bot.toml: {cause}") from None


def _checked(table: dict[str, Any]) -> Manifest:
    entries = {}
    for written, value in table.items():
        key = written.strip().lower()
        if key not in _KEYS:
            raise InputError(unknown_name_message("key", written, _KEYS))
        if key in entries:
            raise InputError(f"{key} is given twice")
        entries[key] = value
    if (version := str(entries.get("version", VERSION))) != str(VERSION):
        raise InputError(f"version is that of the format, which is {VERSION}, not {quote(version)}")
    protocol = str(entries.get("protocol", "oxi")).strip().lower()
    if protocol not in _PROTOCOLS:
        raise InputError(unknown_name_message("protocol", protocol, _PROTOCOLS))
    run, build = (_command(key, entries.get(key)) for key in ("run", "build"))
    if run == ():
        raise InputError("run is empty")
    return Manifest(run, build, "oxi" if protocol == "oxi" else "codingame")


def _command(key: str, value: object) -> Command | None:
    if value is None:
        return None
    words = [value] if isinstance(value, str) else value
    if not (isinstance(words, list) and all(isinstance(word, str) for word in words)):
        raise InputError(f'{key} takes a string or a list of strings, such as "python3 bot.py"')
    # Files' names are kept in NFC. No-break spaces come with text that is copied from a web page.
    words = [unicodedata.normalize("NFC", word) for word in words]
    text = " ".join(words).replace("\N{NO-BREAK SPACE}", " ").strip()
    if len(text) > MAX_COMMAND_CHARS:
        raise InputError(f"{key} is longer than {MAX_COMMAND_CHARS:,} characters")
    if "\0" in text:
        raise InputError(f"{key} holds a NUL character")
    if isinstance(value, list):
        return tuple(words)
    if _SHELL_SYNTAX.search(text):
        return ("sh", "-c", text)
    try:
        return tuple(shlex.split(text))
    except ValueError as error:
        raise InputError(f"{key} cannot be split into words: {str(error).lower()}") from None
