"""Getting every kernel ready, from the cache if possible, before any clock runs."""

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import llvmlite.binding as llvm  # type: ignore[import-untyped]
import numba
import numpy as np

from oxo_bots.kernels.cache import KernelCache, digest_of
from oxo_bots.kernels.jit import KERNELS, Kernel

_BLAS_PACKAGE = "scipy.linalg"
_config: Any = numba.config


class KernelPackage(NamedTuple):
    """Kernels that are compiled and cached together, so that a bot pays only for its own."""

    name: str
    top_modules: tuple[str, ...]
    """Between them these import every kernel."""
    title: str
    base: "KernelPackage | None" = None
    """The package whose kernels these call."""

    @property
    def folder(self) -> Path:
        return Path(import_module(self.name).__path__[0])

    def base_digest(self) -> str:
        return digest_of(self.base.folder, "*.py", self.base.base_digest()) if self.base else ""


SEARCH_KERNELS = KernelPackage(
    "oxo_bots.kernels", ("nested.search", "oxo.search"), "the search kernels"
)


@contextlib.contextmanager
def _without_blas() -> Iterator[None]:
    """Numba imports SciPy's linear algebra only to see if it is there: a third of the start-up."""
    modules: dict[str, Any] = sys.modules
    modules.setdefault(_BLAS_PACKAGE, None)  # None makes the import fail.
    try:
        yield
    finally:
        if modules.get(_BLAS_PACKAGE, ...) is None:
            del modules[_BLAS_PACKAGE]


@_without_blas()
def load_kernels(say: Callable[[str], None], package: KernelPackage = SEARCH_KERNELS) -> None:
    """`say` hears of anything slow. A second call does nothing."""
    if package.base:
        load_kernels(say, package.base)
    for module in package.top_modules:
        import_module(f"{package.name}.{module}")
    kernels = [
        kernel
        for kernel in KERNELS.values()
        if kernel.dispatcher.py_func.__module__.startswith(f"{package.name}.")
    ]
    entries = [kernel for kernel in kernels if kernel.is_entry]
    if all(kernel.dispatcher.signatures for kernel in entries):
        return
    cache = KernelCache.open(package.folder, _toolchain() + package.base_digest())
    if cache is None:
        say(f"compiling {package.title}; no cache folder can be written, so every start will")
        _compile(kernels, None)
        return
    if not cache.is_sealed():
        with cache.locked(lambda: say("waiting for another bot that is compiling the kernels")):
            if not cache.is_sealed():
                say(f"compiling {package.title}; this happens once, and takes 10 to 30 seconds")
                _compile(kernels, cache)
                return
    _attach(kernels, cache)
    for kernel in entries:
        kernel.compile()


def _compile(kernels: list[Kernel], cache: KernelCache | None) -> None:
    if cache:
        cache.empty()
        _attach(kernels, cache)
    all_saved = True
    for kernel in kernels:
        try:
            kernel.compile_callees()
            if not kernel.dispatcher.signatures:
                kernel.compile()
        except OSError:  # A full disk. The kernel is compiled by now, only not saved.
            kernel.dispatcher.disable_compile()
            all_saved = False
    if cache and all_saved:
        with contextlib.suppress(OSError):
            cache.seal()
        cache.remove_unused_neighbours()


def _attach(kernels: list[Kernel], cache: KernelCache) -> None:
    usual, _config.CACHE_DIR = _config.CACHE_DIR, str(cache.code)
    for kernel in kernels:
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
