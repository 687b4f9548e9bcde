"""Machine operations that Numba does not offer. Only kernels can call them."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from llvmlite import ir  # type: ignore[import-untyped]
from numba import extending, types

from oxo_bots.kernels.numba_internals import emit_stack_copy

_Record = TypeVar("_Record")
_intrinsic: Any = extending.intrinsic


class _Clone(Protocol):
    def __call__(self, record: _Record, /) -> _Record: ...


def _count_bits(_typing: Any, _bits: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), emit


def _lowest_bit(_typing: Any, _bits: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))  # The flag makes zero a valid input.

    return types.int64(types.int64), emit


def _clone(_typing: Any, record: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return emit_stack_copy(context, builder, record, arguments[0])

    return record(record), emit


count_bits: Callable[[int], int] = _intrinsic(_count_bits)
lowest_bit: Callable[[int], int] = _intrinsic(_lowest_bit)
"""The index of the lowest bit that is set."""
clone: _Clone = _intrinsic(_clone)
"""Copies a struct to the caller's stack, until that line runs again or the caller returns."""
