"""The fingerprint of a release: a hash of each file of the code and data that decide games.

A Dask worker may have any release or none, so the runner sends it this file to run as a program.
It therefore imports only the standard library.
"""

import hashlib
import json
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

_PACKAGES = ("oxo_engine", "oxo_protocol", "oxo_server", "oxo_clients", "oxo_bots", "oxo_envs")
_SUFFIXES = (".py", ".toml", ".txt", ".npz", ".cjs")
_HASH_CHARS = 16
_MAX_FILES_NAMED = 3


def installed_files() -> dict[str, str]:
    """Return the hash of each file that this Python would load, by its path from its package."""
    hashes = {}
    for package in _PACKAGES:
        spec = find_spec(package)
        for root in (spec and spec.submodule_search_locations) or ():
            for path in Path(root).rglob("*"):
                # Editors and file managers leave hidden files beside the real ones.
                if path.suffix in _SUFFIXES and not path.name.startswith("."):
                    digest = hashlib.sha256(path.read_bytes()).hexdigest()[:_HASH_CHARS]
                    hashes[f"{package}/{path.relative_to(root).as_posix()}"] = digest
    return hashes


def difference(ours: Mapping[str, str], theirs: Mapping[str, str]) -> str | None:
    """Say how a worker's files differ from the runner's, or return None if they are the same."""
    if not theirs:
        return "oxo-arena is not installed there"
    if not (names := sorted({name for name, _ in ours.items() ^ theirs.items()})):
        return None
    more = len(names) - _MAX_FILES_NAMED
    files = ", ".join(names[:_MAX_FILES_NAMED]) + (f" and {more} more" if more > 0 else "")
    return f"its release of oxo-arena is not the runner's: they differ in {files}"


if __name__ == "__main__":
    print(json.dumps(installed_files()))
