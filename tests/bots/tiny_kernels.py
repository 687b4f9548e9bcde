"""A package of three kernels, which shows what the loader does without a long compilation."""

import sys
from importlib import import_module, invalidate_caches

from oxo_bots.kernels.jit import KERNELS
from oxo_bots.kernels.loader import KernelPackage, load_kernels

PACKAGE = KernelPackage("tiny", ("sums",), "the tiny kernels")

_SOURCE = """
from oxo_bots.kernels.jit import entry_point, kernel

@kernel
def double(number: int) -> int:
    return 2 * number

@entry_point
def quadruple(number: int) -> int:
    return double(double(number))

@entry_point
def negate(number: int) -> int:
    return -number
"""


def write_package(folder):
    (folder / "tiny").mkdir()
    (folder / "tiny" / "__init__.py").touch()
    (folder / "tiny" / "sums.py").write_text(_SOURCE)
    invalidate_caches()


def load(notify):
    """Load the package, check that its kernels run, and forget it again, as a process would."""
    try:
        load_kernels(notify, PACKAGE)
        sums = import_module("tiny.sums")
        assert (sums.quadruple(3), sums.negate(3)) == (12, -3)
    finally:
        for name in "tiny", "tiny.sums":
            sys.modules.pop(name, None)
        for dispatcher in [each for each in KERNELS if each.py_func.__module__ == "tiny.sums"]:
            del KERNELS[dispatcher]


def _print_and_pause(text):
    print(text, flush=True)
    if text.startswith("compiling"):
        input()  # The test decides for how long this process holds the lock.


if __name__ == "__main__":
    load(_print_and_pause)
    assert "scipy.linalg" not in sys.modules, "numba_internals.without_blas has stopped working"
    print("ready", flush=True)
