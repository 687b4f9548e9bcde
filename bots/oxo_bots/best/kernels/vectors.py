"""SIMD vectors for kernels, built with Numba's extension API.

Numba's own arithmetic would widen every int16 to 64 bits. These are LLVM's vectors instead, which
LLVM splits to fit any processor. `+`, `-` and `*` work lane by lane, and accept a plain number on
the right. The other operations are listed at the end of this file.
"""

import operator
from collections.abc import Callable
from typing import Any, Protocol

import numba
from llvmlite import ir  # type: ignore[import-untyped]

from oxo_bots.kernels.structs import Array

_types: Any = numba.types
_extending: Any = numba.extending
_INDEX = ir.IntType(32)
_CACHE_LINE = 64


class Vector(Protocol):
    """A vector as mypy sees it. At run time it exists only inside kernels."""

    def __add__(self, other: "Vector | float") -> "Vector": ...
    def __sub__(self, other: "Vector | float") -> "Vector": ...
    def __mul__(self, other: "Vector | float") -> "Vector": ...


class VectorType(_types.Type):  # type: ignore[misc]
    """A vector as Numba sees it: an element type, and a number of lanes."""

    def __init__(self, element: Any, lanes: int) -> None:
        self.element, self.lanes = element, lanes
        super().__init__(f"Vector({element}, {lanes})")


@_extending.register_model(VectorType)
class _Model(_extending.models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.element).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _is_float(vector: VectorType) -> bool:
    return isinstance(vector.element, _types.Float)


def _shuffle(builder: Any, first: Any, second: Any, lanes: Any) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(lanes))(list(lanes)))


def _broadcast(builder: Any, value: Any, lanes: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, 1)(None), value, _INDEX(0))
    return _shuffle(builder, single, single, [0] * lanes)


def _as_vectors(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Broadcast each argument that is a plain number to a vector like the first argument."""
    vector = signature.args[0]
    return [
        value
        if isinstance(kind, VectorType)
        else _broadcast(builder, context.cast(builder, value, kind, vector.element), vector.lanes)
        for kind, value in zip(signature.args, arguments, strict=True)
    ]


def _widen(builder: Any, shorts: Any) -> Any:
    return builder.sext(shorts, ir.VectorType(_INDEX, shorts.type.count))


def _define_operator(function: Any, instruction: str) -> None:
    def result_type(left: Any, right: Any) -> Any:
        fits = right == left or isinstance(right, _types.Number)
        return left if isinstance(left, VectorType) and fits else None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        operands = _as_vectors(context, builder, signature, arguments)
        if _is_float(signature.return_type):
            return getattr(builder, f"f{instruction}")(*operands, flags=["contract"])
        return getattr(builder, instruction)(*operands)

    _extending.type_callable(function)(lambda _context: result_type)
    for right in VectorType, _types.Number:
        _extending.lower_builtin(function, VectorType, right)(emit)


for _name in "add", "sub", "mul":
    _define_operator(getattr(operator, _name), _name)
    _define_operator(getattr(operator, f"i{_name}"), _name)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, item_type: Any) -> Any:
    """The address of item `arguments[1]`, reading the array `arguments[0]` as `item_type` items."""
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, item_type.as_pointer()), [arguments[1]])


def _row(_typing: Any, array: Any, _index: Any) -> Any:
    vector = VectorType(array.dtype, array.shape[-1])

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        item_type = context.get_value_type(vector)
        return builder.load(_address(context, builder, signature, arguments, item_type), align=2)

    return vector(array, _types.int64), emit


def _set_row(_typing: Any, array: Any, _index: Any, _vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, arguments[2].type)
        builder.store(arguments[2], address, align=2)

    return _types.void(array, _types.int64, VectorType(array.dtype, array.shape[-1])), emit


def _prefetch_row(_typing: Any, array: Any, _index: Any) -> Any:
    size = array.shape[-1] * array.dtype.bitwidth // 8

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        bytes_ = _address(context, builder, signature, arguments, ir.ArrayType(ir.IntType(8), size))
        for offset in range(0, size, _CACHE_LINE):
            line = builder.gep(bytes_, [_INDEX(0), _INDEX(offset)])
            kind = ir.FunctionType(ir.VoidType(), [line.type, _INDEX, _INDEX, _INDEX])
            prefetch = builder.module.declare_intrinsic("llvm.prefetch", [line.type], kind)
            # The flags ask for a read of data that is needed soon.
            builder.call(prefetch, [line, _INDEX(0), _INDEX(3), _INDEX(1)])

    return _types.void(array, _types.int64), emit


def _mark_cold(_typing: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        builder.function.attributes.add("noinline")
        builder.function.attributes.add("cold")

    return _types.void(), emit


def _clamp(_typing: Any, vector: Any, low: Any, high: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, lower, upper = _as_vectors(context, builder, signature, arguments)
        compare = builder.fcmp_ordered if _is_float(vector) else builder.icmp_signed
        value = builder.select(compare(">", value, lower), value, lower)
        return builder.select(compare("<", value, upper), value, upper)

    return vector(vector, low, high), emit


def _where_between(_typing: Any, tested: Any, low: Any, high: Any, _kept: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, lower, upper, kept = _as_vectors(context, builder, signature, arguments)
        above, below = (
            builder.fcmp_ordered(">", value, lower),
            builder.fcmp_ordered("<", value, upper),
        )
        return builder.select(builder.and_(above, below), kept, kept.type(None))

    return tested(tested, low, high, tested), emit


def _halves(_typing: Any, vector: Any) -> Any:
    lanes = vector.lanes // 2
    pair = _types.UniTuple(VectorType(vector.element, lanes), 2)

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        (whole,) = arguments
        parts = [_shuffle(builder, whole, whole, range(at, at + lanes)) for at in (0, lanes)]
        return context.make_tuple(builder, pair, parts)

    return pair(vector), emit


def _join(_typing: Any, half: Any, _other: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _shuffle(builder, arguments[0], arguments[1], range(2 * half.lanes))

    return VectorType(half.element, 2 * half.lanes)(half, half), emit


def _total(_typing: Any, vector: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        value = arguments[0]
        while lanes := value.type.count // 2:
            parts = [_shuffle(builder, value, value, range(at, at + lanes)) for at in (0, lanes)]
            value = builder.fadd(*parts)
        return builder.extract_element(value, _INDEX(0))

    return vector.element(vector), emit


def _to_floats(_typing: Any, vector: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.sitofp(arguments[0], ir.VectorType(ir.FloatType(), vector.lanes))

    return VectorType(_types.float32, vector.lanes)(vector), emit


def _to_shorts(_typing: Any, vector: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        (value,) = arguments
        half = _broadcast(builder, ir.FloatType()(0.5), vector.lanes)
        is_negative = builder.fcmp_ordered("<", value, value.type(None))
        rounded = builder.fadd(value, builder.select(is_negative, builder.fneg(half), half))
        whole = builder.fptosi(rounded, ir.VectorType(_INDEX, vector.lanes))
        return builder.trunc(whole, ir.VectorType(ir.IntType(16), vector.lanes))

    return VectorType(_types.int16, vector.lanes)(vector), emit


def _high_product(_typing: Any, vector: Any, _other: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        product = builder.mul(*(_widen(builder, factor) for factor in arguments))
        high = builder.lshr(product, _broadcast(builder, _INDEX(16), vector.lanes))
        return builder.trunc(high, arguments[0].type)

    return vector(vector, vector), emit


def _dot_pairs(_typing: Any, array: Any, _index: Any, weights: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pair = builder.load(_address(context, builder, signature, arguments, _INDEX), align=2)
        pairs = builder.bitcast(_broadcast(builder, pair, weights.lanes // 2), arguments[2].type)
        products = builder.mul(_widen(builder, pairs), _widen(builder, arguments[2]))
        sides = [
            _shuffle(builder, products, products, range(at, weights.lanes, 2)) for at in (0, 1)
        ]
        return builder.add(*sides)

    return VectorType(_types.int32, weights.lanes // 2)(array, _types.int64, weights), emit


_intrinsic: Any = _extending.intrinsic

row: Callable[[Array, int], Vector] = _intrinsic(_row)
"""Loads a row of a struct's array. Rows are numbered straight through all its outer dimensions."""
set_row: Callable[[Array, int, Vector], None] = _intrinsic(_set_row)
prefetch_row: Callable[[Array, int], None] = _intrinsic(_prefetch_row)
mark_cold: Callable[[], None] = _intrinsic(_mark_cold)
"""Stops the calling kernel from being inlined, where it would push vectors out of registers."""
clamp: Callable[[Vector, float, float], Vector] = _intrinsic(_clamp)
where_between: Callable[[Vector, float, float, Vector], Vector] = _intrinsic(_where_between)
"""Keeps the last vector's lanes where the first's lie strictly within bounds, and zeroes others."""
halves: Callable[[Vector], tuple[Vector, Vector]] = _intrinsic(_halves)
join: Callable[[Vector, Vector], Vector] = _intrinsic(_join)
total: Callable[[Vector], float] = _intrinsic(_total)
"""Sums the lanes of a float vector, in an order that is the same on every processor."""
to_floats: Callable[[Vector], Vector] = _intrinsic(_to_floats)
to_shorts: Callable[[Vector], Vector] = _intrinsic(_to_shorts)
"""Rounds float lanes to the nearest int16."""
high_product: Callable[[Vector, Vector], Vector] = _intrinsic(_high_product)
"""Multiplies int16 lanes, and keeps the high 16 bits of each product."""
dot_pairs: Callable[[Array, int, Vector], Vector] = _intrinsic(_dot_pairs)
"""Gives the int32 dot product of the array's nth pair of int16s with each pair of weights."""
