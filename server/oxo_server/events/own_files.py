"""Deciding which files the sandbox shows a bot that was given as a command.

It always sees the files that its command names. It sees its working directory, and the folder of
its program, only if those hold nothing of anyone else's.
"""

import os
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace

from oxo_server.launch.commands import possible_files
from oxo_server.launch.program import Program
from oxo_server.launch.toolchains import outermost


def confined(programs: Sequence[Program], private: Iterable[Path]) -> list[Program]:
    """Return the programs as they run in the sandbox. None sees any of the `private` paths.

    A house bot is ours, a remote one is not launched, and a submission has only its own files.
    """
    commands = [p for p in programs if p.kind in ("cmd", "codingame") and not p.submission]
    named = [_named_files(program) for program in commands]
    hidden = [path.resolve() for path in (*private, Path.cwd(), Path.home())]
    everyones = {file.resolve() for files in named for file in files}
    sandboxed = {}
    for program, files in zip(commands, named, strict=True):
        others = [*hidden, *(everyones - {file.resolve() for file in files})]
        folders = [_absolute(Path(program.directory))] if program.directory else []
        folders += [file.parent for file in files[:1] if not _is_general(file.parent)]
        own = [f for f in folders if not any(path.is_relative_to(f.resolve()) for path in others)]
        paths = tuple(map(str, outermost([*own, *files])))
        sandboxed[program] = replace(program, sandbox=True, own_files=paths)
    return [sandboxed.get(program, program) for program in programs]


def _named_files(program: Program) -> list[Path]:
    """Return the files that exist, in the command's order, so that the program comes first."""
    paths = possible_files(program)
    place = {word: index for index, word in enumerate(dict.fromkeys(program.words))}
    names = sorted(paths, key=lambda name: place.get(name, len(place)))
    # Most words are not paths at all, and this test is false for them, however odd they are.
    return [_absolute(paths[name]) for name in names if os.path.isfile(paths[name])]  # noqa: PTH113


def _absolute(path: Path) -> Path:
    return Path(os.path.normpath(path.absolute()))


def _is_general(folder: Path) -> bool:
    """Return whether a folder is one such as /opt, /tmp or ~/Downloads, which is no bot's own."""
    is_shared = bool(folder.stat().st_mode & stat.S_ISVTX)
    return is_shared or folder.parent in (Path("/"), Path.home())
