"""The cache of compiled kernels. Only the last test compiles."""

import os
import tempfile

import pytest

from oxo_bots.kernels.cache import KernelCache
from tests.bots.support import after


@pytest.fixture
def sources(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "configured"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "user"))
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    (tmp_path / "sources" / "deep").mkdir(parents=True)
    (tmp_path / "sources" / "deep" / "callee.py").write_text("one = 1")
    return tmp_path / "sources"


def filled(sources, toolchain="tools"):
    cache = KernelCache.open(sources, toolchain)
    cache.code.mkdir()
    (cache.code / "kernel.nbc").write_bytes(b"machine code")
    assert not cache.is_sealed()
    cache.seal()
    return cache


def test_any_edit_or_new_toolchain_needs_a_new_cache(sources):
    filled(sources)
    assert KernelCache.open(sources, "tools").is_sealed()
    assert not KernelCache.open(sources, "newer tools").is_sealed()
    (sources / "deep" / "callee.py").write_text("one = 2")
    assert not KernelCache.open(sources, "tools").is_sealed()


def test_damage_breaks_the_seal(sources):
    cache = filled(sources)
    (cache.code / "kernel.nbc").write_bytes(b"machine cod")
    assert not cache.is_sealed()
    (cache.code / "kernel.nbc").unlink()
    assert not cache.is_sealed()


def test_each_place_that_cannot_be_used_gives_way_to_the_next(sources, tmp_path):
    private = tmp_path / f"oxo-arena-{os.getuid()}"
    for base in tmp_path / "configured", tmp_path / "user":
        assert KernelCache.open(sources, "tools").code.is_relative_to(base)
        base.rename(base.with_suffix(".old"))
        base.write_text("a file, where a folder is needed")
    assert KernelCache.open(sources, "tools").code.is_relative_to(private)
    private.chmod(0o777)
    assert KernelCache.open(sources, "tools") is None


def test_only_long_unused_caches_are_removed(sources):
    old, recent, present = (filled(sources, name) for name in ("old", "recent", "present"))
    os.utime(old.code.parent, (0, 0))
    present.remove_unused_neighbours()
    assert [cache.is_sealed() for cache in (old, recent, present)] == [False, True, True]


def test_one_compilation_serves_all_and_outlives_a_kill(launch, tmp_path):
    def start_and_hear():
        bot = launch("mcts", NUMBA_CACHE_DIR=str(tmp_path))
        bot.send("isready")
        return bot, bot.read_through("info")[0]["string"]

    doomed, notice = start_and_hear()
    assert notice.startswith("compiling")
    heir, notice = start_and_hear()
    assert notice.startswith("waiting")
    doomed.kill()
    assert heir.read_through("info")[0]["string"].startswith("compiling")
    waiter, notice = start_and_hear()
    assert notice.startswith("waiting")
    for bot in heir, waiter:
        assert bot.read_through("readyok") == [{"type": "readyok"}]
    assert launch("mcts", NUMBA_CACHE_DIR=str(tmp_path)).get_ready() == []

    position = after("oxo-a", "roll =JJ")
    waiter.new_game(position.game)
    waiter.go(position, nodes=100)
    assert waiter.answer()[0] in position.legal_moves()

    next(tmp_path.rglob("*.nbc")).write_bytes(b"damaged")
    assert start_and_hear()[1].startswith("compiling")
