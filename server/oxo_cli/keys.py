"""The keys of TOML files, as people write them."""

from collections.abc import Collection
from typing import Any

from oxo_engine.errors import InputError, quote, unknown


def by_known_key(table: dict[str, Any], known: Collection[str]) -> dict[str, Any]:
    entries = {}
    for written, value in table.items():
        key = written.strip().lower().replace("-", "_")
        if key not in known:
            raise InputError(unknown("key", written, known))
        if key in entries:
            raise InputError(f"{key} is given twice")
        entries[key] = value
    return entries


def drop_version(entries: dict[str, Any], version: int) -> None:
    if (given := str(entries.pop("version", version))) != str(version):
        raise InputError(f"this release reads only version {version}, not {quote(given)}")
