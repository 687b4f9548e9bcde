"""Building a version of an entrant once, and keeping the result in the cache.

A failure is kept too, unless its cause may lie with this machine.
"""

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import msgspec
import trio

from oxo_server.launch.build_process import run_build
from oxo_server.launch.toolchains import find_tool
from oxo_server.referee.seat import Fault
from oxo_server.submissions import build_log, cache, recipes
from oxo_server.submissions.file_set import BUILT_LIMITS, EntrantError, FileSet, short_hash
from oxo_server.submissions.folders import read_folder
from oxo_server.submissions.junk import is_build_junk
from oxo_server.submissions.manifest import Command, Manifest, Protocol, read_manifest
from oxo_server.submissions.programs import MAKEFILE_NAMES, language_of
from oxo_server.submissions.recipes import OTHER, Recipe
from oxo_server.submissions.sources import Source, cached_files

_RECORD, _FILES = "built.json", "files"


class Built(msgspec.Struct, frozen=True):
    """A version of an entrant that is ready to play, or the `failure` that keeps it from it."""

    version: str
    directory: Path | None
    words: tuple[str, ...]
    """The command, which is run in `directory` or a copy of it."""
    protocol: Protocol
    language: str
    log: str
    failure: str | None
    note: str | None = None
    """A doubt about which program is the entrant, as a phrase that follows its name."""


async def build(
    source: Source,
    *,
    sandboxed: bool,
    on_start: Callable[[], None] = lambda: None,
) -> Built:
    """Return the source's build. `on_start` is called if a command has to be run for that.

    This raises only if the host fails.
    """
    if source.directory is None:
        return Built(source.version, None, (), "oxi", OTHER, "", source.problem)
    files = await trio.to_thread.run_sync(cached_files, source.version)
    try:
        manifest = read_manifest(files, source.directory)
    except EntrantError as error:
        return Built(source.version, None, (), "oxi", OTHER, "", str(error))
    conditions = await trio.to_thread.run_sync(_conditions, files, manifest, sandboxed)
    item = cache.item_path("builds", f"{source.version}-{conditions}")
    async with cache.locked(item.name):
        if cached := _load(item):
            return cached
        builder = _Builder(manifest, sandboxed, on_start)
        try:
            output, words = await builder.build(files)
            built = builder.outcome(source.version, words, None)
            await trio.to_thread.run_sync(_save, item, built, output)
        except EntrantError as error:
            built = builder.outcome(source.version, (), str(error))
            if builder.may_pass_next_time:
                return built
            await trio.to_thread.run_sync(_save, item, built, None)
    return _located(built, item)


class _Builder:
    """Runs the steps of one build, and gathers their log."""

    def __init__(
        self,
        manifest: Manifest,
        sandboxed: bool,
        on_start: Callable[[], None],
    ) -> None:
        self._manifest = manifest
        self._sandboxed = sandboxed
        self._on_start: Callable[[], None] | None = on_start
        self._language = OTHER
        self._log = ""
        self._note: str | None = None
        self._fault: Fault | None = None
        self.may_pass_next_time = False

    def outcome(self, version: str, words: Command, failure: str | None) -> Built:
        log = build_log.shortened(self._log)
        protocol = self._manifest.protocol
        return Built(version, None, words, protocol, self._language, log, failure, self._note)

    async def build(self, files: FileSet) -> tuple[FileSet, Command]:
        """Return the files to play with and their command, or raise an EntrantError."""
        run = self._manifest.run
        own = await trio.to_thread.run_sync(recipes.own_recipe, files, self._manifest)
        made = own and await self._try(own)
        if own and made:
            files = made
            if run is None or run[:2] == ("cargo", "run"):
                # Cargo is not there in a game, so we run what it has built.
                arguments = run[run.index("--") + 1 :] if run and "--" in run else ()
                program = recipes.made_program(own.files, made)
                run = program and (*program, *arguments)
        recipe = await trio.to_thread.run_sync(_last_recipe, files, run, bool(made))
        self._note = recipe.note
        files = await self._step(recipe)
        run = recipes.runnable(files, run) if run else recipe.run
        recipes.check_run(files, run)
        self._require([run[0]] if run[0] in recipes.ALL_TOOLS else [], "run")
        return files, run

    async def _try(self, recipe: Recipe) -> FileSet | None:
        try:
            return await self._step(recipe)
        except EntrantError as error:
            was_stopped = self._fault and not build_log.is_ordinary_failure(self._fault)
            if was_stopped or not recipe.is_optional:
                raise
            self._log += f"The Makefile is passed over, since with it the entrant {error}\n"
            return None

    async def _step(self, recipe: Recipe) -> FileSet:
        if recipe.language != OTHER:
            self._language = recipe.language
        if not recipe.command:
            return recipe.files
        named = [word for word in recipe.command[:1] if word in recipes.ALL_TOOLS]
        self._require([*recipe.tools, *named], "built")
        if self._on_start:
            self._on_start()
            self._on_start = None
        with cache.temporary_folder() as folder:
            with cache.using_cache():
                await trio.to_thread.run_sync(recipe.files.write, folder / "source")
            async with run_build(
                recipe.command, folder / "source", sandboxed=self._sandboxed
            ) as result:
                self._fault = result.fault
                log = build_log.shortened(result.log.replace(f"{result.directory}/", ""))
                self._log += log
                output: FileSet | EntrantError | Fault
                if result.fault:
                    output = result.fault
                else:
                    output = await trio.to_thread.run_sync(_collect, result.directory)
        # Raised inside the block above, an error would come out wrapped in a group.
        if isinstance(output, EntrantError):
            raise output
        if isinstance(output, Fault):
            self.may_pass_next_time |= build_log.may_pass_next_time(output, log)
            raise EntrantError(build_log.describe_failure(output, log))
        return output

    def _require(self, tools: Iterable[str], verb: str) -> None:
        for tool in tools:
            if find_tool(tool) is None:
                self.may_pass_next_time = True
                raise EntrantError(f"cannot be {verb}, because {tool} is not installed")


def _last_recipe(files: FileSet, run: Command | None, is_built: bool) -> Recipe:
    if run is None:
        return recipes.recognised_recipe(files)
    return recipes.recipe_for_run(files, run, is_built=is_built)


def _collect(directory: Path) -> FileSet | EntrantError:
    try:
        return read_folder(directory, BUILT_LIMITS, is_build_junk, skip_special=True)
    except EntrantError as error:
        return EntrantError(f"does not build: the result {error}")


def _conditions(files: FileSet, manifest: Manifest, sandboxed: bool) -> str:
    """Return a hash of all that a build depends on, besides the entrant's files."""
    if manifest.build or files.find("Cargo.toml", *MAKEFILE_NAMES):
        tools = set(recipes.ALL_TOOLS)  # We cannot tell which of them the entrant's own build uses.
    else:
        languages = filter(None, map(language_of, files.files))
        tools = {tool for language in languages for tool in recipes.TOOLS[language]}
    identities = [(tool, _identity(tool)) for tool in sorted(tools)]
    return short_hash([ascii((recipes.RECIPES_VERSION, sandboxed, identities)).encode()])


def _identity(tool: str) -> tuple[str, int, int] | None:
    path = find_tool(tool)
    if path is None or not path.exists():
        return None
    status = path.stat()
    return os.path.realpath(path), status.st_size, status.st_mtime_ns


def _save(item: Path, built: Built, files: FileSet | None) -> None:
    def write(directory: Path) -> None:
        directory.mkdir()
        if files:
            files.write(directory / _FILES)
        (directory / _RECORD).write_bytes(msgspec.json.encode(built))

    cache.store(item, write)


def _load(item: Path) -> Built | None:
    """Return a cached build. One that a crash or a cleaner has damaged is removed."""
    if not cache.mark_used(item):
        return None
    with cache.using_cache():
        try:
            record = msgspec.json.decode((item / _RECORD).read_bytes(), type=Built)
        except (FileNotFoundError, msgspec.DecodeError):
            record = None
    if record and (record.failure or (item / _FILES).is_dir()):
        return _located(record, item)
    cache.discard(item)
    return None


def _located(built: Built, item: Path) -> Built:
    return built if built.failure else msgspec.structs.replace(built, directory=item / _FILES)
