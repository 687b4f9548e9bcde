"""Typed decorators over Numba. A kernel's annotations are its one signature.

So arguments and results are converted as declared, and no call can start a compilation.
Define a kernel before its callers: they are compiled in that order. Avoid `:=`, which Numba
mistranslates in conditions.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar, cast, get_args, get_origin, get_type_hints

import numba

from oxo_bots.kernels.structs import dtype_of

Function = TypeVar("Function", bound=Callable[..., Any])

_numba: Any = numba  # Its own annotations are partial.
_SCALARS = {int: _numba.int64, float: _numba.float64, bool: _numba.boolean, type(None): _numba.void}


class Kernel(NamedTuple):
    dispatcher: Any
    is_entry: bool

    def compile_callees(self) -> None:
        """Those from another package are not compiled yet, if it was loaded from its cache."""
        for callee in _called_by(self.dispatcher):
            if not callee.dispatcher.signatures:
                callee.compile_callees()
                callee.compile()

    def compile(self) -> None:
        """Or load from the cache, if the dispatcher has one."""
        hints = get_type_hints(self.dispatcher.py_func, include_extras=True)
        result = _numba_type(hints.pop("return"))
        self.dispatcher.compile(result(*map(_numba_type, hints.values())))
        self.dispatcher.disable_compile()


KERNELS: dict[Any, Kernel] = {}
"""By dispatcher, in the order of their definitions."""


def _called_by(dispatcher: Any) -> Iterator[Kernel]:
    function = dispatcher.py_func
    for named in map(function.__globals__.get, function.__code__.co_names):
        if _numba.extending.is_jitted(named):
            yield from [KERNELS[named]] if named in KERNELS else _called_by(named)


def entry(function: Function) -> Function:
    """A kernel that Python may call. Only these are cached, each with all that it calls."""
    return _register(function, is_entry=True, nogil=True)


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
    KERNELS[dispatcher] = Kernel(dispatcher, is_entry)
    return cast(Function, dispatcher)


def _numba_type(hint: Any) -> Any:
    if hint in _SCALARS:
        return _SCALARS[hint]
    if get_origin(hint) is tuple:
        return _numba.types.Tuple([_numba_type(part) for part in get_args(hint)])
    if get_args(hint):  # Annotated[..., a Numba type, or the struct that an array holds]
        detail = get_args(hint)[1]
        return detail if isinstance(detail, _numba.types.Type) else _numba_type(detail)[::1]
    return _numba.from_dtype(dtype_of(hint))
