"""The undocumented parts of Numba that the kernels rely on.

If a test here fails after an upgrade of Numba, adapt oxo_bots/kernels/numba_internals.py.
`without_blas` needs a fresh process, so tiny_kernels.py checks it when test_cache.py runs that.
"""

from pathlib import Path

import numba
import pytest

import oxo_bots
from oxo_bots.kernels import numba_internals as internals
from oxo_bots.kernels.intrinsics import clone
from oxo_bots.kernels.structs import Int64, Struct, dtype_of

INT_TO_INT = numba.int64(numba.int64)


class Pair(Struct):
    first: Int64
    second: Int64


def increment(number):
    return number + 1


def compiled(function, signature, *, for_python=True, inline=False):
    dispatcher = internals.make_dispatcher(function, for_python=for_python, inline=inline)
    internals.compile_only(dispatcher, signature)
    return dispatcher


def test_numba_honours_the_options_of_a_kernel():
    inner = compiled(increment, INT_TO_INT, for_python=False, inline=True)
    (result,) = inner.overloads.values()
    assert not result.target_context.enable_nrt, "Numba ignores _nrt"
    code = result.library.get_llvm_str()
    assert "alwaysinline" in code, "Numba ignores forceinline"
    assert result.fndesc.llvm_cpython_wrapper_name not in code, "Numba ignores no_cpython_wrapper"
    assert result.fndesc.llvm_cfunc_wrapper_name not in code, "Numba ignores no_cfunc_wrapper"


def test_a_kernel_does_not_inherit_inlining_from_its_caller():
    callee = internals.make_dispatcher(increment, for_python=False, inline=False)
    compiled(lambda number: callee(number), INT_TO_INT, for_python=False, inline=True)
    (result,) = callee.overloads.values()
    assert "alwaysinline" not in result.library.get_llvm_str()


def test_a_call_with_another_type_is_converted_and_compiles_nothing():
    kernel = compiled(increment, INT_TO_INT)
    assert kernel(True) == 2
    assert len(kernel.signatures) == 1, "disable_compile has stopped working"


def test_a_copy_on_the_stack_is_whole_and_separate():
    def add_up_a_copy(pair):
        copy = clone(pair)
        copy.first += 100
        return copy.first + copy.second

    pair = Pair.zeroed()
    pair.first, pair.second = 1, 20
    kernel = compiled(add_up_a_copy, numba.int64(numba.from_dtype(dtype_of(Pair))))
    assert (kernel(pair), pair.first) == (121, 1), "cgutils has changed"


def test_the_cache_goes_to_the_folder_that_we_choose_and_can_be_turned_off(tmp_path):
    def cache_hits(*, disabled=False):
        dispatcher = internals.make_dispatcher(increment, for_python=True, inline=False)
        internals.enable_cache(dispatcher, tmp_path)
        if disabled:
            internals.disable_cache(dispatcher)
        internals.compile_only(dispatcher, INT_TO_INT)
        return dispatcher.stats.cache_hits.total()

    default = numba.config.CACHE_DIR
    assert [cache_hits(), cache_hits(), cache_hits(disabled=True)] == [0, 1, 0]
    assert list(tmp_path.rglob("*.nbc")), "Numba ignores config.CACHE_DIR"
    assert default == numba.config.CACHE_DIR


def test_numba_may_not_fall_back_to_a_folder_of_its_own(tmp_path):
    first, second = (
        internals.make_dispatcher(increment, for_python=True, inline=False) for _ in range(2)
    )
    internals.enable_cache(first, tmp_path)
    subfolder = Path(first.stats.cache_path)
    subfolder.rmdir()
    subfolder.write_text("a file, where a folder is needed")
    with pytest.raises(OSError, match="cannot make its own folder"):
        internals.enable_cache(second, tmp_path)


def test_only_one_module_uses_the_undocumented_parts():
    private = "numba.core", "cgutils", "_nrt", "enable_caching", "disable_compile", ".CACHE_DIR"
    users = [
        path.name
        for path in Path(oxo_bots.__file__).parent.rglob("*.py")
        if any(word in path.read_text() for word in private)
    ]
    assert users == ["numba_internals.py"]
