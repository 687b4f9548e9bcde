"""Typed decorators over Numba. A kernel's annotations are its one signature.

So arguments and results are converted as declared, and no call can start a compilation.
Define a kernel before its callers: they are compiled in that order. Avoid `:=`, which Numba
mistranslates in conditions.
"""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast, get_args, get_origin, get_type_hints

import numba

from oxo_bots.kernels.structs import dtype_of

Function = TypeVar("Function", bound=Callable[..., Any])

_numba: Any = numba  # Its own annotations are partial.
_SCALARS = {int: _numba.int64, float: _numba.float64, bool: _numba.boolean, type(None): _numba.void}


class Kernel(NamedTuple):
    dispatcher: Any
    is_entry: bool

    def compile(self) -> None:
        """Or load from the cache, if the dispatcher has one."""
        hints = get_type_hints(self.dispatcher.py_func, include_extras=True)
        result = _numba_type(hints.pop("return"))
        self.dispatcher.compile(result(*map(_numba_type, hints.values())))
        self.dispatcher.disable_compile()


KERNELS: list[Kernel] = []


def entry(function: Function) -> Function:
    """A kernel that Python may call. Only these are cached, each with all that it calls."""
    return _register(function, is_entry=True)


def kernel(function: Function) -> Function:
    """A kernel for other kernels only. Without a wrapper for Python it compiles sooner."""
    return _register(function, is_entry=False, no_cpython_wrapper=True)


def inlined(function: Function) -> Function:
    """As `kernel`, for the inner loops, where a call would cost more than the work."""
    return _register(function, is_entry=False, no_cpython_wrapper=True, forceinline=True)


def spliced(function: Function) -> Function:
    """A large part of one other kernel. It is compiled only there, as once is quicker than twice.

    Its annotations convert nothing.
    """
    return cast(Function, _numba.njit(inline="always")(function))


def _register(function: Function, *, is_entry: bool, **options: bool) -> Function:
    # Kernels allocate nothing, so they do without reference counts (`_nrt`), and never divide
    # by zero, so they do without that check.
    dispatcher = _numba.njit(_nrt=False, error_model="numpy", no_cfunc_wrapper=True, **options)(
        function
    )
    KERNELS.append(Kernel(dispatcher, is_entry))
    return cast(Function, dispatcher)


def _numba_type(hint: Any) -> Any:
    if hint in _SCALARS:
        return _SCALARS[hint]
    if get_origin(hint) is tuple:
        return _numba.types.Tuple([_numba_type(part) for part in get_args(hint)])
    if get_args(hint):  # Annotated[..., the struct that the array holds]
        return _numba_type(get_args(hint)[1])[::1]
    return _numba.from_dtype(dtype_of(hint))
