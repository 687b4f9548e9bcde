"""Cutting a list into pages."""

from collections.abc import Sequence
from typing import TypeVar

import msgspec

from oxo_protocol import MAX_LINE_BYTES
from oxo_protocol.queries import PAGE

_BYTES_OF_ROWS = MAX_LINE_BYTES * 3 // 4  # The rest of an answer, and one more row, fit beside.

_Row = TypeVar("_Row")


def page_of(rows: Sequence[_Row], offset: int) -> tuple[list[_Row], int | None]:
    """The page, and the offset of the next."""
    end = offset + PAGE
    return list(rows[offset:end]), end if end < len(rows) else None


def page_that_fits(columns: Sequence[Sequence[object]], offset: int) -> tuple[slice, int | None]:
    """As `page_of`, for rows of any size."""
    end, size, length = offset, 0, len(columns[0])
    while end < length and size < _BYTES_OF_ROWS:
        size += len(msgspec.json.encode([column[end] for column in columns]))
        end += 1
    return slice(offset, end), end if end < length else None
