"""Every use of the parts of Numba that it does not document, and so may change in any release.

tests/bots/test_numba_internals.py checks each function here on a tiny kernel. If one of those tests
fails after an upgrade of Numba, this is the file to adapt.
"""

import contextlib
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
from numba.core import cgutils, event

# Numba's own annotations are incomplete.
_numba: Any = numba
_cgutils: Any = cgutils

_BLAS_PACKAGE = "scipy.linalg"


class CacheMissError(Exception):
    """A kernel that was to be loaded is not in its cache."""


class _RefuseCompiling(event.Listener):
    def on_start(self, started: Any) -> None:
        name = started.data["dispatcher"].py_func.__name__
        raise CacheMissError(f"Numba found no code for {name}")

    def on_end(self, ended: Any) -> None:
        pass


def make_dispatcher(function: Callable[..., Any], *, for_python: bool, inline: bool) -> Any:
    """Wrap a function as `numba.njit` does, without the features that kernels never use.

    Kernels allocate nothing, so they need no reference counts (`_nrt`). They never divide by zero,
    so they need no check for it. One that Python never calls compiles sooner without a wrapper.
    """
    options = {"nogil": True} if for_python else {"no_cpython_wrapper": True}
    # If this is left unset, a kernel that is compiled during its caller takes the caller's value.
    options["forceinline"] = inline
    return _numba.njit(_nrt=False, error_model="numpy", no_cfunc_wrapper=True, **options)(function)


def compile_only(dispatcher: Any, signature: Any) -> None:
    """Compile one signature, or load it from the cache, and forbid compiling any other.

    An OSError means that the cache could not be written. The kernel is still ready to run.
    """
    try:
        dispatcher.compile(signature)
    finally:
        if dispatcher.signatures:
            dispatcher.disable_compile()


@contextlib.contextmanager
def loading_only() -> Iterator[None]:
    """Make `compile_only` raise a CacheMissError during the block, where it would compile."""
    with _numba.core.event.install_listener("numba:compile", _RefuseCompiling()):
        yield


def enable_cache(dispatcher: Any, folder: Path) -> None:
    """Make a kernel load and save its machine code in this folder, or raise an OSError."""
    # Numba would hide the reason why a folder cannot be written, so we try it first.
    folder.mkdir(exist_ok=True)
    tempfile.TemporaryFile(dir=folder).close()
    default, _numba.config.CACHE_DIR = _numba.config.CACHE_DIR, str(folder)
    try:
        dispatcher.enable_caching()
    except RuntimeError as error:  # Numba found no place at all that it could write.
        raise OSError(str(error)) from error
    finally:
        _numba.config.CACHE_DIR = default
    # Numba falls back to __pycache__ without a word, and there it would miss an edit to a callee.
    if not Path(dispatcher.stats.cache_path).is_relative_to(folder):
        disable_cache(dispatcher)
        raise OSError(f"Numba cannot make its own folder in {folder}")
    # Before 0.68, Numba ignores its cache once the source's modification time changes, as it does
    # in a reinstall. The folder's name already stands for the contents of every source.
    dispatcher._cache._cache_file._source_stamp = None


def disable_cache(dispatcher: Any) -> None:
    dispatcher._cache.disable()


def emit_stack_copy(context: Any, builder: Any, record_type: Any, record: Any) -> Any:
    """Emit the LLVM code that copies a record to the stack, and return the copy's address."""
    copy = _cgutils.alloca_once(builder, context.get_data_type(record_type))
    copy.align = 8
    _cgutils.raw_memcpy(builder, copy, record, _cgutils.intp_t(record_type.size), 1)
    return copy


@contextlib.contextmanager
def without_blas() -> Iterator[None]:
    """Keep Numba from importing SciPy's linear algebra, which is a third of a bot's start-up.

    Numba imports it only to see whether it is installed, and no kernel uses it.
    """
    modules: dict[str, Any] = sys.modules
    modules.setdefault(_BLAS_PACKAGE, None)  # None makes the import fail.
    try:
        yield
    finally:
        if modules.get(_BLAS_PACKAGE, ...) is None:
            del modules[_BLAS_PACKAGE]
