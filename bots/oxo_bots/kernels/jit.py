"""The decorators that declare kernels. A kernel's type annotations are its only signature.

Arguments and results are converted to the declared types, so no call can start a compilation while
a clock runs. Define a kernel before its callers, because kernels are compiled in the order of their
definitions. Avoid `:=`, which Numba mistranslates in conditions.
"""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar, cast, get_args, get_origin, get_type_hints

import numba

from oxo_bots.kernels.numba_internals import compile_only, make_dispatcher
from oxo_bots.kernels.structs import dtype_of

Function = TypeVar("Function", bound=Callable[..., Any])

_numba: Any = numba  # Numba's own annotations are incomplete.
_SCALARS = {int: _numba.int64, float: _numba.float64, bool: _numba.boolean, type(None): _numba.void}


class Kernel(NamedTuple):
    """A declared kernel, which may not be compiled yet."""

    dispatcher: Any
    is_entry_point: bool

    @property
    def is_compiled(self) -> bool:
        return bool(self.dispatcher.signatures)

    def compile_callees(self) -> None:
        """Compile the kernels that this one calls.

        A package that was loaded from its cache has only its entry points, so its other kernels
        have to be compiled when a kernel of another package calls them.
        """
        for callee in _called_by(self.dispatcher):
            if not callee.is_compiled:
                callee.compile_callees()
                callee.compile()

    def compile(self) -> None:
        """Compile the kernel, or load it if it has a cache."""
        hints = get_type_hints(self.dispatcher.py_func, include_extras=True)
        result = _numba_type(hints.pop("return"))
        compile_only(self.dispatcher, result(*map(_numba_type, hints.values())))


KERNELS: dict[Any, Kernel] = {}
"""Every kernel by its Numba dispatcher, in the order of their definitions."""


def _called_by(dispatcher: Any) -> Iterator[Kernel]:
    function = dispatcher.py_func
    for named in map(function.__globals__.get, function.__code__.co_names):
        if _numba.extending.is_jitted(named):
            yield from [KERNELS[named]] if named in KERNELS else _called_by(named)


def entry_point(function: Function) -> Function:
    """Declare a kernel that Python may call. Only these are cached, each with all that it calls."""
    return _register(function, is_entry_point=True)


def kernel(function: Function) -> Function:
    """Declare a kernel that only other kernels call."""
    return _register(function, is_entry_point=False)


def inlined(function: Function) -> Function:
    """Declare a kernel that LLVM always inlines, because a call would cost more than its work."""
    return _register(function, is_entry_point=False, inline=True)


def numba_inlined(function: Function) -> Function:
    """Declare a function that Numba pastes into its caller before it infers any types.

    Use this for a large function with one caller, which is then compiled once instead of twice. Its
    annotations convert nothing.
    """
    return cast(Function, _numba.njit(inline="always")(function))


def _register(function: Function, *, is_entry_point: bool, inline: bool = False) -> Function:
    dispatcher = make_dispatcher(function, for_python=is_entry_point, inline=inline)
    KERNELS[dispatcher] = Kernel(dispatcher, is_entry_point)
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
