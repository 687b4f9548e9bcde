"""A server's settings, from its TOML file and its flags."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import msgspec

from oxo_cli.config_keys import normalize_keys, pop_version
from oxo_engine import InputError
from oxo_engine.textfile import read_toml
from oxo_protocol.text import printable
from oxo_server.paths import path_from
from oxo_server.serve.settings import LadderSettings, Limits, Settings

VERSION = 1
_TABLES = {"limits": Limits, "ladder": LadderSettings}
_PATHS = ("db", "boards", "tls_cert", "tls_key")
_WORDS = ("log_level", "log_format")


def read_settings(path: Path | None, flags: Mapping[str, object]) -> Settings:
    """Merge the file's settings with the flags. A flag that is not None overrides the file.

    Relative paths in the file start from the file's own directory.
    """
    entries: dict[str, Any] = {}
    given = {key: value for key, value in flags.items() if value is not None}
    if path:
        table = read_toml(path)
        try:
            entries = _normalize(table, path.parent)
            _convert(entries)  # The file is checked alone first, so that its errors name it.
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    return _convert(entries | given)


def _normalize(table: dict[str, Any], directory: Path) -> dict[str, Any]:
    entries = normalize_keys(table, (*Settings.__struct_fields__, "version"))
    pop_version(entries, VERSION)
    for key, kind in _TABLES.items():
        if isinstance(entries.get(key), dict):
            entries[key] = normalize_keys(entries[key], kind.__struct_fields__)
    for section in (entries, entries.get("ladder")):
        if isinstance(section, dict) and isinstance(section.get("tc"), int | float):
            section["tc"] = str(section["tc"])
    for key, value in entries.items():
        if isinstance(value, str) and key in (*_PATHS, *_WORDS):
            entries[key] = path_from(value, directory) if key in _PATHS else value.strip().lower()
    return entries


def _convert(entries: dict[str, Any]) -> Settings:
    try:
        return msgspec.convert(entries, Settings, strict=False)
    except msgspec.ValidationError as error:
        cause, _, place = str(error).partition(" - at `$.")
        where = f"bad {place.rstrip('`')}: " if place else ""
        cause = cause.replace(" | null", "").replace("`object`", "a [table]")
        raise InputError(printable(f"{where}{cause[:1].lower()}{cause[1:]}", 400)) from None
