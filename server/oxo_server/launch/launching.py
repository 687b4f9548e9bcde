"""Where a bot's program runs: in the sandbox, in a private copy of its files, or as it is."""

import os
import random
import shutil
import sys
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

import trio

from oxo_server.errors import JobError, StartError
from oxo_server.launch.caps import CapMonitor, Caps
from oxo_server.launch.codingame_process import NODE_GLOBALS, codingame_environment
from oxo_server.launch.commands import interpreter_of
from oxo_server.launch.cores import core_pairs
from oxo_server.launch.process_group import describe_os_error, open_process_group
from oxo_server.launch.program import Program
from oxo_server.launch.reaper import Reaper
from oxo_server.launch.sandbox import Confinement, java_environment, open_sandbox
from oxo_server.launch.toolchains import game_toolchain, is_within, with_our_python

WORKING_DIRECTORY = Path("/bot")
"""Where a contest's entrant finds its files in the sandbox."""


@asynccontextmanager
async def launch(
    reaper: Reaper, program: Program, core: int | None, streams: Mapping[str, int], errors: int
) -> AsyncIterator[tuple[trio.Process, CapMonitor | None]]:
    """Start a program, or raise an OSError. Only one in the sandbox has a monitor.

    `streams` and `errors` are as in `open_sandbox`.
    """
    # No shell has seen these words, and a home directory is that of the machine that runs them.
    command = [os.path.expanduser(word) for word in program.command]  # noqa: PTH111
    directory = Path(program.directory) if program.directory else None
    if program.submission:
        command = with_our_python(program.words)
        if not (directory and directory.is_dir()):
            raise StartError(f"its build in {directory} is gone; run the contest again")
    if program.sandbox:
        confinement = _confinement(program, core)
        async with open_sandbox(reaper, command, confinement, streams, errors) as started:
            yield started
        return
    async with AsyncExitStack() as stack:
        environment = None
        if program.submission and directory:
            directory = await stack.enter_async_context(private_copy(directory))
            environment = unconfined_environment(program.memory_mb or Caps().memory_mb)
        if program.kind == "codingame":
            environment = codingame_environment(environment or os.environ)
        group = open_process_group(reaper, command, cwd=directory, env=environment, **streams)
        yield await stack.enter_async_context(group), None


@asynccontextmanager
async def private_copy(source: Path) -> AsyncIterator[Path]:
    """Copy an entrant's files for the length of a block, so that nothing that it writes lasts."""
    try:
        temporary = tempfile.TemporaryDirectory(prefix="oxo-", ignore_cleanup_errors=True)
    except OSError as error:
        raise JobError(f"cannot make a temporary folder: {describe_os_error(error)}") from None
    with temporary as folder:
        copy = Path(folder, "bot")
        try:
            await trio.to_thread.run_sync(partial(shutil.copytree, source, copy, symlinks=True))
        except OSError as error:
            raise JobError(f"cannot copy an entrant's files to {folder}: {error}") from None
        yield copy


def unconfined_environment(memory_mb: int) -> dict[str, str]:
    """Return the organiser's environment, in which an entrant finds our Python first."""
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"
    return {**os.environ, "PATH": search_path} | java_environment(memory_mb)


def _confinement(program: Program, core: int | None) -> Confinement:
    directory = Path(program.directory or ".").absolute()
    own_files = {Path(path): Path(path) for path in program.own_files}
    if program.submission:
        directory, own_files = WORKING_DIRECTORY, {WORKING_DIRECTORY: directory}
    is_codingame = program.kind == "codingame"
    if is_codingame and not is_within(NODE_GLOBALS, own_files):
        own_files[NODE_GLOBALS] = NODE_GLOBALS
    return Confinement(
        # An entrant's command must not choose what the sandbox shows.
        toolchain=game_toolchain(None if program.submission else interpreter_of(program)),
        directory=directory,
        own_files=own_files,
        environment=codingame_environment({}) if is_codingame else {},
        caps=Caps(program.memory_mb) if program.memory_mb else Caps(),
        # Outside a game it has one core too, since runtimes start threads for each core.
        cores={random.choice(random.choice(core_pairs())) if core is None else core},
    )
