"""The cache of compiled kernels, and the loader. Only a tiny package is ever compiled here."""

import errno
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import Mock

import pytest
from numba.core import caching, event

from oxo_bots.kernels.cache import KernelCache
from tests.bots import tiny_kernels
from tests.commands import ROOT, running


@pytest.fixture(autouse=True)
def sources(tmp_path, monkeypatch):
    """A folder of sources. Every place for a cache is moved to the test's own folder."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "configured"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    folder = tmp_path / "sources"
    (folder / "deep").mkdir(parents=True)
    (folder / "deep" / "callee.py").write_text("one = 1")
    tiny_kernels.write_package(folder)
    monkeypatch.syspath_prepend(folder)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    return folder


def opened(sources, toolchain="tools"):
    return KernelCache.open(sources, toolchain, lambda error: pytest.fail(str(error)))


def filled(sources, toolchain="tools"):
    cache = opened(sources, toolchain)
    cache.code.mkdir()
    (cache.code / "kernel.nbc").write_bytes(b"machine code")
    assert not cache.is_complete()
    cache.mark_complete()
    return cache


def load_tiny_kernels():
    """Return what the loader said, and whether Numba compiled anything."""
    notices = []
    with event.install_recorder("numba:compile") as compilations:
        tiny_kernels.load(notices.append)
    return notices, bool(compilations.buffer)


def test_any_edit_or_new_toolchain_needs_a_new_cache(sources):
    filled(sources)
    assert opened(sources).is_complete()
    assert not opened(sources, "newer tools").is_complete()
    (sources / "deep" / "callee.py").write_text("one = 2")
    assert not opened(sources).is_complete()


def test_a_damaged_or_missing_file_fails_the_checksum(sources):
    cache = filled(sources)
    (cache.code / "kernel.nbc").write_bytes(b"machine cod")
    assert not cache.is_complete()
    (cache.code / "kernel.nbc").unlink()
    assert not cache.is_complete()


def test_each_place_that_cannot_be_used_is_reported_and_gives_way_to_the_next(sources, tmp_path):
    private, blocked = tmp_path / f"oxo-arena-{os.getuid()}", []
    for base in tmp_path / "configured", tmp_path / "user", private:
        errors = []
        assert KernelCache.open(sources, "tools", errors.append).code.is_relative_to(base)
        assert all(str(place) in str(error) for place, error in zip(blocked, errors, strict=True))
        if base != private:
            base.rename(base.with_suffix(".old"))
            base.write_text("a file, where a folder is needed")
            blocked.append(base)
    private.chmod(0o777)
    assert KernelCache.open(sources, "tools", errors.append) is None
    assert str(errors[-1]) == f"{private} is not private"


def test_only_long_unused_caches_are_removed(sources):
    old, recent, present = (filled(sources, name) for name in ("old", "recent", "present"))
    os.utime(old.code.parent, (0, 0))
    present.remove_unused_caches()
    assert [cache.is_complete() for cache in (old, recent, present)] == [False, True, True]


def test_one_compilation_serves_all_and_outlives_a_kill(tmp_path):
    with ExitStack() as processes:

        def start(first_notice):
            command = sys.executable, "-m", tiny_kernels.__name__
            process = processes.enter_context(running(*command, stdin=subprocess.PIPE, cwd=ROOT))
            assert process.stdout.readline().startswith(first_notice)
            return process

        first = start("compiling")
        second = start("waiting")
        first.kill()
        assert second.stdout.readline().startswith("compiling")

        notices = []

        def let_the_second_finish(notice):
            notices.append(notice)
            print(file=second.stdin, flush=True)

        with event.install_recorder("numba:compile") as compilations:
            tiny_kernels.load(let_the_second_finish)
        assert notices == ["waiting for another bot that is compiling the kernels"]
        assert not compilations.buffer
        assert second.stdout.readline() == "ready\n"
    assert load_tiny_kernels() == ([], False)

    next(tmp_path.rglob("*.nbc")).write_bytes(b"damaged")
    (notice,), compiled = load_tiny_kernels()
    assert notice.startswith("compiling")
    assert compiled
    assert load_tiny_kernels() == ([], False)


def test_a_reinstall_of_the_same_sources_keeps_the_cache(sources):
    load_tiny_kernels()
    os.utime(sources / "tiny" / "sums.py", (1, 1))
    assert load_tiny_kernels() == ([], False)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (Path.unlink, "Numba found no code for negate"),
        (lambda path: path.write_bytes(b"damaged"), "UnpicklingError"),
    ],
    ids=["missed", "unreadable"],
)
def test_a_complete_cache_that_numba_cannot_load_is_reported_and_replaced(
    tmp_path, monkeypatch, spoil, cause
):
    def spoil_and_mark(cache, mark_complete=KernelCache.mark_complete):
        spoil(next(cache.code.rglob("*negate*.nbc")))
        mark_complete(cache)

    with monkeypatch.context() as spoiling:
        spoiling.setattr(KernelCache, "mark_complete", spoil_and_mark)
        load_tiny_kernels()
    (notice,), _ = load_tiny_kernels()
    assert notice.startswith("cannot load the tiny kernels from their cache")
    assert cause in notice
    (notice,), _ = load_tiny_kernels()
    assert notice.startswith("compiling")
    assert load_tiny_kernels() == ([], False)


def test_a_failure_of_numba_to_save_is_reported_and_the_kernels_still_run(monkeypatch):
    monkeypatch.setattr(caching.IndexDataCacheFile, "save", Mock(side_effect=TypeError("no way")))
    (_, cause), _ = load_tiny_kernels()
    assert cause.startswith("cannot cache the tiny kernels")
    assert cause.endswith("TypeError: no way")


def test_without_any_cache_folder_the_kernels_compile_and_each_cause_is_reported(tmp_path):
    for name in "configured", "user", f"oxo-arena-{os.getuid()}":
        (tmp_path / name).write_text("a file, where a folder is needed")
    (*causes, last), compiled = load_tiny_kernels()
    assert len(causes) == 3
    assert all(cause.startswith("cannot cache the tiny kernels: [Errno") for cause in causes)
    assert "no cache folder can be written" in last
    assert compiled


@pytest.mark.parametrize(
    ("owner", "step"),
    [
        (tempfile, "TemporaryFile"),
        (caching.IndexDataCacheFile, "save"),
        (KernelCache, "mark_complete"),
    ],
    ids=["at the start", "while saving", "at the end"],
)
def test_a_full_disk_is_reported_and_the_kernels_still_run(monkeypatch, owner, step):
    def fail(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full_disk:
        full_disk.setattr(owner, step, fail)
        (_, cause), _ = load_tiny_kernels()
    assert cause.startswith("cannot cache the tiny kernels")
    assert cause.endswith("No space left on device")
    (notice,), _ = load_tiny_kernels()
    assert notice.startswith("compiling")


def test_a_bot_tells_its_referee_that_it_is_compiling(launch):
    bot = launch("mcts")
    bot.send("isready")
    assert bot.read_through("info")[0]["string"].startswith("compiling the search kernels")
