"""Records that Python and the kernels share, declared as classes so that mypy knows the fields."""

import contextlib
import mmap
from typing import Annotated, Any, Self, cast, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""A field that holds several numbers is `Annotated[Array, (element type, shape)]`."""

Flag = Annotated[bool, np.bool_]
Byte = Annotated[int, np.uint8]
Int8 = Annotated[int, np.int8]
Int64 = Annotated[int, np.int64]

_DTYPES: dict[type, np.dtype[np.void]] = {}


class Struct:
    """Declares a NumPy record type by its annotations. A kernel receives a record by reference."""

    def __init_subclass__(cls) -> None:
        fields = [
            (name, get_args(hint)[1] if get_args(hint) else dtype_of(hint))
            for name, hint in get_type_hints(cls, include_extras=True).items()
        ]
        _DTYPES[cls] = np.dtype(fields, align=True)

    @classmethod
    def zeroed(cls) -> Self:
        return cast(Self, np.zeros(1, dtype_of(cls)).view(np.recarray)[0])

    @classmethod
    def from_fields(cls, **fields: object) -> Self:
        """Make a struct from all its fields. This is far quicker than setting them one by one."""
        array = np.zeros(1, dtype_of(cls))
        array[0] = tuple(fields[name] for name in array.dtype.names or ())
        return cast(Self, array.view(np.recarray)[0])

    @classmethod
    def paged(cls) -> Self:
        """Like `zeroed`, but aligned to a page, so that its vectors do not straddle cache lines."""
        return cast(Self, paged_array(cls, 1)[0])


def paged_array(struct: type[Struct], length: int) -> Array:
    """A zeroed array of structs. The system allocates each page only when it is first touched."""
    memory = mmap.mmap(-1, length * dtype_of(struct).itemsize, flags=mmap.MAP_PRIVATE)
    # We avoid the huge pages that NumPy would ask for, because the first touch of one can stall a
    # move for 4 ms. A system without them rejects this advice, which does no harm.
    with contextlib.suppress(AttributeError, OSError):
        memory.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(memory, dtype_of(struct)).view(np.recarray)


def dtype_of(struct: type[Struct]) -> np.dtype[np.void]:
    return _DTYPES[struct]


def same_fields(first: Struct, second: Struct) -> bool:
    """Compare two structs byte by byte. `zeroed` and `from_fields` both clear the padding."""
    return bytes(cast(np.void, first).data) == bytes(cast(np.void, second).data)
