"""What a bot's command line says about it: a name for the program, and the build that it runs.

A build's fingerprint is a hash of the command and of the files that it names. A file that the
program finds by itself, such as a module that a script imports, is not seen.
"""

import hashlib
import os
import re
import shutil
import sys
from collections.abc import Iterator, Sequence
from functools import lru_cache
from importlib.util import find_spec
from itertools import islice, pairwise
from pathlib import Path, PurePath

import msgspec

from oxo_protocol.text import closest_name, printable
from oxo_server.launch.program import Program

UNCHANGING_HOUSE_BOTS = ("random", "greedy", "mcts")  # Every release's versions play the same.
MAX_FILES = 2000  # We look at this many entries of a class path or a package.
_FINGERPRINT_CHARS = 16

# These run someone else's program. Upgrading one does not make a new build of the bot.
_LAUNCHER = re.compile(
    r"(python|pypy|node|nodejs|deno|bun|java|kotlin|scala|ruby|perl|php|lua|luajit|julia|mono"
    r"|dotnet|go|uv|sh|bash|env|nice|stdbuf|taskset|timeout)[0-9.]*"
)
_CLASS_PATH_FLAGS = ("-cp", "-classpath", "--class-path")
_FLAGS_WITH_A_VALUE = (*_CLASS_PATH_FLAGS, "-p", "--module-path", "-W", "-X", "-r", "--require")
_NOT_A_PROGRAM = re.compile(r"-.*|.*=.*|[0-9][0-9.,xs-]*|run", re.DOTALL)
# A bot's own log changes as it plays, and is no part of its build.
_OUTPUT_FLAG = re.compile(r">+|-*(log|out|output|debug(?=.))[-_ ]?(file|path|log)?", re.IGNORECASE)


class Build(msgspec.Struct, frozen=True):
    """A program as it was at one moment. It is stored with an event, so its fields are fixed."""

    command: str
    """A hash of the command."""
    files: tuple[tuple[str, str], ...] = ()
    """Each file that the command names, and the hash of its contents."""

    @property
    def fingerprint(self) -> str:
        return _short_hash([self.command, sorted(self.files)])

    def changed_files(self, other: "Build") -> list[str]:
        return sorted({name for name, _ in set(self.files) ^ set(other.files)})

    def limited_to(self, baseline: "Build") -> "Build":
        """Leave out the files that the baseline lacks, since the bot has written those itself."""
        names = {name for name, _ in baseline.files}
        return Build(self.command, tuple(file for file in self.files if file[0] in names))

    def unchanged_in(self, later: "Build") -> "Build":
        return Build(self.command, tuple(file for file in self.files if file in later.files))


def name_of(program: Program) -> str:
    """Return a name for a program that cannot say its own: that of its script, class or binary."""
    words = iter(program.words)
    launcher, is_module = "", False
    for word in words:
        if _is_launcher(word):
            launcher = PurePath(word).name
        elif word == "-c" and launcher.startswith(("python", "pypy")):
            break  # The next word is source code.
        elif word == "-m":
            is_module = True
        elif launcher and word in _FLAGS_WITH_A_VALUE:
            next(words, None)
        elif not (launcher and _NOT_A_PROGRAM.fullmatch(word)):
            path = PurePath(word)
            is_dotted_name = is_module or (
                launcher == "java" and path.suffix not in (".jar", ".java")
            )
            return closest_name(word.rpartition(".")[2] if is_dotted_name else path.stem)
    return closest_name(PurePath(launcher).stem)


def build_of(program: Program) -> Build:
    """Return the program's build as it is now. Only files that have changed are read again.

    A file goes by the name that the user gave it, which is the same on every machine.
    """
    if program.submission:
        return Build(_short_hash([program.submission]))
    files = ((name, _hash_if_file(path)) for name, path in possible_files(program).items())
    command = _short_hash([program.kind, program.words])
    return Build(command, tuple((name, digest) for name, digest in files if digest))


def possible_files(program: Program) -> dict[str, Path]:
    """Return the path of each file that the program may have, by its name. Many are absent."""
    directory, first = Path(program.directory or "."), program.words[0]
    paths = {name: directory / _expanded(name) for name in _named_paths(program, directory)}
    if program.kind == "house" and first not in UNCHANGING_HOUSE_BOTS:
        package = find_spec("oxo_bots")
        for root in map(Path, (package and package.submodule_search_locations) or ()):
            paths |= {name: root / name for name in _files_under(root, first, (".py", ".npz"))}
    elif program.kind != "house" and not _is_launcher(first):
        paths[first] = _executable_of(program)
    return paths


def interpreter_of(program: Program) -> Path | None:
    """Return the program that runs the bot's script, if its command starts with one."""
    if _is_launcher(program.words[0]) and (path := _executable_of(program)).is_file():
        return Path(os.path.normpath(path.absolute()))
    return None


def _executable_of(program: Program) -> Path:
    first = program.words[0]
    found = None if "/" in first else shutil.which(first)
    return Path(program.directory or ".", found or _expanded(first))


def _short_hash(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:_FINGERPRINT_CHARS]


def _expanded(name: str) -> str:
    # An argument such as `~x` may be no path at all, and then `Path.expanduser` would raise.
    return name if "\0" in name else os.path.expanduser(name)  # noqa: PTH111


def _is_output(flag: str, name: str) -> bool:
    return name.endswith(".log") or bool(_OUTPUT_FLAG.fullmatch(flag))


def _is_launcher(word: str) -> bool:
    return bool(_LAUNCHER.fullmatch(PurePath(word).name))


def _named_paths(program: Program, directory: Path) -> Iterator[str]:
    """Yield whatever the program's arguments and options may mean as the path of a file."""
    words = program.words
    for name, value in program.options:
        if not _is_output(name, value):
            yield value
        if program.kind == "house" and name.casefold() == "networks":
            yield from _files_under(directory, value, (".npz",))
    for before, word in pairwise(words):
        # A word may be a path, a list of paths, `--flag=path`, or a whole command for a shell.
        parts = [before, *re.findall(r">+|[^=:,;&|<>\s]+", word)]
        for flag, name in ((before, word), *pairwise(parts)):
            if not (_is_output(flag, name) or _is_launcher(name)):
                yield name
        if before == "-m":
            module = word.replace(".", "/")
            yield f"{module}.py"
            yield from _files_under(directory, module.partition("/")[0], (".py",))
        elif os.path.isfile(directory / word / "__main__.py"):  # noqa: PTH113
            yield from _files_under(directory, word, (".py",))
    if any(PurePath(word).name == "java" for word in words) and "-jar" not in words:
        for entry in _class_path(words):
            yield from _files_under(directory, entry.removesuffix("*"), (".class", ".jar"))


def _class_path(words: Sequence[str]) -> list[str]:
    for flag, value in pairwise(words):
        if flag in _CLASS_PATH_FLAGS:
            return value.split(":")
    return ["."]


def _files_under(directory: Path, folder: str, suffixes: tuple[str, ...]) -> Iterator[str]:
    root = directory / _expanded(folder)

    def walk() -> Iterator[str]:
        for parent, folders, names in os.walk(root):
            folders[:] = sorted(name for name in folders if not name.startswith((".", "__")))
            relative = os.path.relpath(parent, root)
            yield from (str(PurePath(folder, relative, name)) for name in sorted(names))

    return (path for path in islice(walk(), MAX_FILES) if path.endswith(suffixes))


def _hash_if_file(path: Path) -> str | None:
    # Most words are not paths at all, and this test is false for them, however odd they are.
    if not os.path.isfile(path):  # noqa: PTH113
        return None
    try:
        status = path.stat()
    except FileNotFoundError:
        return None  # A build tool has just removed it.
    if status.st_size == 0:
        return None  # An empty file holds nothing of the program, and may be meant for its output.
    return _hash_of(path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=2 * MAX_FILES)
def _hash_of(path: Path, version: tuple[int, ...]) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()[:_FINGERPRINT_CHARS]
    except OSError as error:
        # A binary may be runnable and not readable. Its size and date still show a rebuild.
        cause = f"{printable(str(path))}: {error.strerror}"
        print(f"a bot's file is known only by its size and date. {cause}", file=sys.stderr)
        return f"{version[1]}:{version[2]}"
