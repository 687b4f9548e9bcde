"""Getting every kernel ready, from the cache if possible, before any clock runs."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import llvmlite.binding as llvm  # type: ignore[import-untyped]
import numba
import numpy as np

from oxo_bots.kernels.cache import KernelCache
from oxo_bots.kernels.jit import KERNELS

# Between them these import every kernel.
_TOP_MODULES = ("oxo_bots.kernels.nested.search", "oxo_bots.kernels.oxo.search")
_BLAS_PACKAGE = "scipy.linalg"
_config: Any = numba.config


@contextlib.contextmanager
def _without_blas() -> Iterator[None]:
    """Numba imports SciPy's linear algebra only to see if it is there: a third of the start-up."""
    modules: dict[str, Any] = sys.modules
    modules.setdefault(_BLAS_PACKAGE, None)  # None makes the import fail.
    try:
        yield
    finally:
        if modules[_BLAS_PACKAGE] is None:
            del modules[_BLAS_PACKAGE]


@_without_blas()
def load_kernels(say: Callable[[str], None]) -> None:
    """`say` hears of anything slow. A second call does nothing."""
    for module in _TOP_MODULES:
        import_module(module)
    if all(kernel.dispatcher.signatures for kernel in KERNELS if kernel.is_entry):
        return
    cache = KernelCache.open(Path(__file__).parent, _toolchain())
    if cache is None:
        say("compiling the search kernels; no cache folder can be written, so every start will")
        _compile(None)
        return
    if not cache.is_sealed():
        with cache.locked(lambda: say("waiting for another bot that is compiling the kernels")):
            if not cache.is_sealed():
                say("compiling the search kernels; this happens once, and takes 10 to 30 seconds")
                _compile(cache)
                return
    _attach(cache)
    for kernel in KERNELS:
        if kernel.is_entry:
            kernel.compile()


def _compile(cache: KernelCache | None) -> None:
    if cache:
        cache.empty()
        _attach(cache)
    all_saved = True
    for kernel in KERNELS:
        try:
            kernel.compile()
        except OSError:  # A full disk. The kernel is compiled by now, only not saved.
            kernel.dispatcher.disable_compile()
            all_saved = False
    if cache and all_saved:
        with contextlib.suppress(OSError):
            cache.seal()
        cache.remove_unused_neighbours()


def _attach(cache: KernelCache) -> None:
    usual, _config.CACHE_DIR = _config.CACHE_DIR, str(cache.code)
    for kernel in KERNELS:
        if kernel.is_entry:
            kernel.dispatcher.enable_caching()
    _config.CACHE_DIR = usual


def _toolchain() -> str:
    """All that shapes the machine code, the sources aside."""
    settings = sorted(
        item
        for item in os.environ.items()
        if item[0].startswith("NUMBA_") and item[0] != "NUMBA_CACHE_DIR"
    )
    versions = sys.version, numba.__version__, np.__version__, llvm.llvm_version_info
    return repr((versions, settings, llvm.get_host_cpu_name(), _host_features()))


def _host_features() -> str:
    try:
        return str(llvm.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot tell on every system.
        return ""
