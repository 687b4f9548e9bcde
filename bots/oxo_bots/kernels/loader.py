"""Makes every kernel of a package ready to run, before any clock starts.

The kernels are loaded from the cache if it is complete. Otherwise one process compiles and saves
them, while any others wait for its lock. A cache that cannot be used never stops a bot: the loader
reports the cause, and compiles without it.
"""

import gc
import os
import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import NamedTuple

import llvmlite.binding as llvm  # type: ignore[import-untyped]
import numba
import numpy as np

from oxo_bots.kernels.cache import KernelCache, digest_of
from oxo_bots.kernels.jit import KERNELS, Kernel
from oxo_bots.kernels.numba_internals import disable_cache, enable_cache, loading_only, without_blas

_WAITING = "waiting for another bot that is compiling the kernels"
_HOW_LONG = "this happens once, and takes 10 to 30 seconds"


class KernelPackage(NamedTuple):
    """Kernels that are compiled and cached together, so that a bot compiles only what it uses."""

    name: str
    top_modules: tuple[str, ...]
    """Importing these modules defines every kernel of the package."""
    title: str
    """What messages call the package."""
    base: "KernelPackage | None" = None
    """The package whose kernels these call."""

    @property
    def folder(self) -> Path:
        return Path(import_module(self.name).__path__[0])

    def base_digest(self) -> str:
        """A hash of the sources of every package below this one."""
        return digest_of(self.base.folder, "*.py", self.base.base_digest()) if self.base else ""


SEARCH_KERNELS = KernelPackage(
    "oxo_bots.kernels", ("nested.search", "oxo.search"), "the search kernels"
)


@without_blas()
def load_kernels(notify: Callable[[str], None], package: KernelPackage = SEARCH_KERNELS) -> None:
    """Load or compile a package and its bases. A second call does nothing.

    `notify` is told of every long wait, and of every problem with the cache.
    """
    if package.base:
        load_kernels(notify, package.base)
    for module in package.top_modules:
        import_module(f"{package.name}.{module}")
    kernels = [
        kernel
        for kernel in KERNELS.values()
        if kernel.dispatcher.py_func.__module__.startswith(f"{package.name}.")
    ]
    entry_points = [kernel for kernel in kernels if kernel.is_entry_point]
    if all(kernel.is_compiled for kernel in entry_points):
        return

    def report(error: Exception) -> None:
        notify(f"cannot cache {package.title}: {error}")

    cache = KernelCache.open(package.folder, _toolchain() + package.base_digest(), report)
    if cache is None:
        notify(f"compiling {package.title}; no cache folder can be written, so every start will")
        _compile(kernels)
        return
    try:
        if not cache.is_complete():
            with cache.locked(lambda: notify(_WAITING)):
                if not cache.is_complete():
                    notify(f"compiling {package.title}; {_HOW_LONG}")
                    _rebuild(kernels, cache)
                    return
        if (cause := _load(entry_points, cache)) is None:
            return
        # Some kernels may be loaded already, and Numba cannot save those again.
        cache.mark_incomplete()
        notify(f"cannot load {package.title} from their cache, which will be replaced: {cause}")
    except Exception as error:
        # The disk may be full, or the folder read-only. An error in a kernel is raised again below.
        notify(f"cannot cache {package.title}, so every start will compile them: {_cause(error)}")
    for kernel in entry_points:
        disable_cache(kernel.dispatcher)
    _compile(kernels)


def _load(entry_points: list[Kernel], cache: KernelCache) -> str | None:
    """Load the kernels from a complete cache. Return the cause if Numba cannot."""
    for kernel in entry_points:
        enable_cache(kernel.dispatcher, cache.code)
    try:
        # Numba would compile a kernel that it missed, and with it each callee, for the types that
        # it infers instead of those that are declared.
        with loading_only():
            for kernel in entry_points:
                kernel.compile()
    except Exception as error:  # Unpickling can raise anything.
        return _cause(error)
    return None


def _cause(error: Exception) -> str:
    return str(error) if isinstance(error, OSError) else f"{type(error).__name__}: {error}"


def _rebuild(kernels: list[Kernel], cache: KernelCache) -> None:
    """Compile the kernels into an emptied cache, which counts only once all of them are saved."""
    cache.clear()
    for kernel in kernels:
        if kernel.is_entry_point:
            enable_cache(kernel.dispatcher, cache.code)
    _compile(kernels)
    cache.mark_complete()
    cache.remove_unused_caches()


def _compile(kernels: list[Kernel]) -> None:
    # Numba makes so many objects that garbage collections would slow the compilation.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        for kernel in kernels:
            if not kernel.is_compiled:
                kernel.compile_callees()
                kernel.compile()
    finally:
        if was_collecting:
            gc.enable()


def _toolchain() -> str:
    """Everything but the sources that affects the machine code."""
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
    except RuntimeError:  # LLVM cannot list them on every system. Numba then uses none either.
        return ""
