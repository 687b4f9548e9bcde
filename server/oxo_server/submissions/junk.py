"""Telling an entrant's own files from those that systems, editors and tools leave among them."""

import posixpath
from collections.abc import Callable, Collection

from oxo_server.submissions.file_set import suffix_of

Filter = Callable[[str, Collection[str]], bool]
"""Says whether to leave a path out, given the names in the folder that holds it."""

CRATE_CHECKSUMS = ".cargo-checksum.json"
"""A vendored crate has this file. Cargo refuses it if any other is missing or changed."""

_JUNK_NAMES = {
    *("__macosx", ".ds_store", "icon\r", "thumbs.db", "desktop.ini", ".directory"),
    *(".git", ".gitignore", ".gitattributes", ".gitkeep", ".github", ".hg", ".svn"),
    *(".idea", ".vs", ".vscode", ".gradle", ".ipynb_checkpoints", "cmakefiles", "cmakecache.txt"),
    *("__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".tox", ".venv"),
}
_JUNK_PREFIXES = ("._", ".#", "~$")
_JUNK_SUFFIXES = ("~", ".swp", ".swo", ".dsym", ":zone.identifier")
_CARGO_PROFILES = ("release", "debug")


def is_junk_name(name: str) -> bool:
    name = name.lower()
    return name in _JUNK_NAMES or name.startswith(_JUNK_PREFIXES) or name.endswith(_JUNK_SUFFIXES)


def is_environment(names: Collection[str]) -> bool:
    """Return whether a folder with these names in it is a Python environment."""
    return "pyvenv.cfg" in names or "conda-meta" in names


def is_source_junk(path: str, siblings: Collection[str]) -> bool:
    name = posixpath.basename(path)
    if CRATE_CHECKSUMS in siblings and name.startswith((".git", ".vscode", ".idea")):
        return False
    return is_junk_name(name) or (name == "target" and "Cargo.toml" in siblings)


def is_build_junk(path: str, siblings: Collection[str]) -> bool:
    """Return whether a build's output is of no use in a game, which gets a copy of all the rest."""
    name = posixpath.basename(path)
    if ".rustc_info.json" in siblings:
        return name not in _CARGO_PROFILES
    if ".fingerprint" in siblings:
        is_intermediate = name in ("build", "deps", "examples", "incremental")
        return is_intermediate or name.startswith(".") or suffix_of(name) in (".d", ".rlib")
    return is_junk_name(name) or suffix_of(name) in (".o", ".gch")
