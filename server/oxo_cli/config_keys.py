"""Reading the keys of a TOML file, for both a tournament's file and a server's."""

from collections.abc import Collection
from typing import Any

from oxo_engine.errors import InputError, quote, unknown_name_message


def normalize_keys(table: dict[str, Any], known: Collection[str]) -> dict[str, Any]:
    """Return the table with its keys in snake_case. Refuse an unknown or repeated key."""
    entries = {}
    for written, value in table.items():
        key = written.strip().lower().replace("-", "_")
        if key not in known:
            raise InputError(unknown_name_message("key", written, known))
        if key in entries:
            raise InputError(f"{key} is given twice")
        entries[key] = value
    return entries


def pop_version(entries: dict[str, Any], version: int) -> None:
    """Remove the optional `version` key, and refuse any version but this one."""
    if (given := str(entries.pop("version", version))) != str(version):
        raise InputError(f"this release reads only version {version}, not {quote(given)}")
