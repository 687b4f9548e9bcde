"""The system's programs and libraries, as other people's bots and builds are given them.

They are the usual folders under /usr, our own Python with the kit, and any compiler or runtime that
the organiser keeps elsewhere, as nvm and rustup do. Only the folders of programs and libraries are
named, since an organiser's own work may be beside them, such as in /usr/src/app.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import msgspec

from oxo_protocol.text import printable

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_RUNTIMES = ("node", "java")
_BUILD_TOOLS = (*_RUNTIMES, "cc", "c++", "make", "rustc", "cargo", "javac")
_PYTHON_NAMES = ("python", "python3")
_KIT_PACKAGES = ("oxo_clients", "oxo_protocol", "oxo_engine", "oxo_envs", "msgspec")
_PREFIX_PARTS = ("bin", "lib", "lib64", "libexec", "include", "conf", "pyvenv.cfg")
_SYSTEM_PATTERNS = (
    *("bin", "lib", "lib64", "usr/bin", "usr/lib", "usr/lib64", "usr/libexec", "usr/include"),
    *("usr/share", "usr/local/bin", "usr/local/lib", "usr/local/lib64", "usr/local/include"),
    *("etc/alternatives", "etc/ld.so.cache", "etc/java*", "etc/crypto-policies", "nix/store"),
)
_RUSTUP_S = 20


class Toolchain(msgspec.Struct, frozen=True):
    """What a program needs of this machine."""

    paths: tuple[Path, ...]
    """The folders and files to show it. None is inside another."""
    search_path: str
    python_path: str


def find_tool(name: str) -> Path | None:
    """Return the program that this name runs in a build or a game, or None if there is none."""
    if name in _PYTHON_NAMES:
        return Path(sys.executable)
    return _find_on(name, os.environ.get("PATH", ""))


def with_our_python(command: Sequence[str]) -> list[str]:
    """Make `python` and `python3` the interpreter that has the kit."""
    return [sys.executable if command[0] in _PYTHON_NAMES else command[0], *command[1:]]


def game_toolchain(interpreter: Path | None = None) -> Toolchain:
    """Return what a bot runs on. `interpreter` is one that the organiser's command names."""
    return _toolchain(tuple(filter(None, (interpreter, *map(find_tool, _RUNTIMES)))), False)


def build_toolchain() -> Toolchain:
    return _toolchain(tuple(filter(None, map(find_tool, _BUILD_TOOLS))), True)


def package_folder(name: str) -> Path | None:
    spec = find_spec(name)
    return Path(spec.origin).parent if spec and spec.origin else None


def is_within(path: Path, folders: Iterable[Path]) -> bool:
    # This runs at each start of a sandbox, and `is_relative_to` is twenty times slower.
    return any(path.parts[: len(folder.parts)] == folder.parts for folder in folders)


def outermost(paths: Iterable[Path]) -> tuple[Path, ...]:
    """Leave out each path that is inside another."""
    kept: list[Path] = []
    for path in sorted(set(paths)):
        if not (kept and path.is_relative_to(kept[-1])):
            kept.append(path)
    return tuple(kept)


@cache
def _toolchain(programs: tuple[Path, ...], with_headers: bool) -> Toolchain:
    python = Path(sys.executable)
    paths = [
        *_system_paths(),
        *_prefix_paths(Path(sys.prefix)),
        *_prefix_paths(Path(sys.base_prefix)),
    ]
    folders = [python.parent]
    for program in (python, *programs):
        folders += [] if is_within(program, _system_paths()) else [program.parent]
        for spelling in _link_chain(program):
            if not is_within(spelling, paths):
                is_installed = spelling.parent.name == "bin"
                paths += _prefix_paths(spelling.parent.parent) if is_installed else [spelling]
    python_path = []
    for package in filter(None, map(package_folder, _KIT_PACKAGES)):
        if not is_within(package, paths):
            # Beside an editable install is the rest of somebody's checkout, which stays hidden.
            paths.append(package.parent if package.parent.name == "site-packages" else package)
            python_path.append(package.parent)
    return Toolchain(
        outermost(path for path in paths if with_headers or path.name != "include"),
        os.pathsep.join([*dict.fromkeys(map(str, folders)), SYSTEM_PATH]),
        os.pathsep.join(dict.fromkeys(map(str, python_path))),
    )


@cache
def _system_paths() -> list[Path]:
    found = (path for pattern in _SYSTEM_PATTERNS for path in Path("/").glob(pattern))
    return [path for path in found if _is_worth_showing(path)]


def _prefix_paths(prefix: Path) -> list[Path]:
    return [prefix / part for part in _PREFIX_PARTS if _is_worth_showing(prefix / part)]


def _is_worth_showing(path: Path) -> bool:
    # Each path costs the sandbox a mount at every start.
    return path.is_file() or (os.access(path, os.R_OK) and any(path.iterdir()))


def _link_chain(program: Path) -> Iterator[Path]:
    """Yield each path by which a program is reached. All of them must exist in the sandbox."""
    yield program
    while program.is_symlink() and program.exists():
        program = Path(os.path.normpath(program.parent / program.readlink()))
        yield program
    yield program.resolve()


@cache
def _find_on(name: str, search_path: str) -> Path | None:
    # A version manager's shim needs the organiser's home, so we pass over it. A relative entry
    # could find an entrant's own file.
    folders = [f for f in search_path.split(os.pathsep) if f[:1] == "/" and Path(f).name != "shims"]
    if not (found := shutil.which(name, path=os.pathsep.join([*folders, SYSTEM_PATH]))):
        return None
    program = Path(found)
    rustup = program.with_name("rustup")
    if rustup.exists() and rustup.samefile(program):
        return _ask_rustup(rustup, name)
    return program if is_within(program, _system_paths()) else program.resolve()


def _ask_rustup(rustup: Path, name: str) -> Path | None:
    try:
        # In any other directory, an entrant's rust-toolchain.toml might choose the program.
        answer = subprocess.run(
            [rustup, "which", name], cwd="/", capture_output=True, text=True, timeout=_RUSTUP_S
        )
        if answer.returncode == 0:
            return Path(answer.stdout.strip())
        cause = answer.stderr.strip()
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    print(f"rustup cannot find {name}: {printable(cause)}", file=sys.stderr)
    return None
