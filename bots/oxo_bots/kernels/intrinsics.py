"""Machine operations that Numba has no words for. Only kernels can call them."""

from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from numba import extending, types
from numba.core import cgutils

_Record = TypeVar("_Record")
_intrinsic: Any = extending.intrinsic
_cgutils: Any = cgutils


class _Clone(Protocol):
    def __call__(self, record: _Record, /) -> _Record: ...


def _count_bits(_typing: Any, _bits: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return types.int64(types.int64), emit


def _lowest_bit(_typing: Any, _bits: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), emit


def _clone(_typing: Any, record: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        copy = _cgutils.alloca_once(builder, context.get_data_type(record))
        copy.align = 8
        _cgutils.raw_memcpy(builder, copy, arguments[0], cgutils.intp_t(record.size), 1)
        return copy

    return record(record), emit


count_bits: Callable[[int], int] = _intrinsic(_count_bits)
lowest_bit: Callable[[int], int] = _intrinsic(_lowest_bit)
"""The index of the lowest bit that is set."""
clone: _Clone = _intrinsic(_clone)
"""A copy of a struct on the caller's stack. It lasts until that line runs again, or a return."""
