"""Cutting a list into pages."""

from collections.abc import Sequence
from typing import TypeVar

from oxo_protocol.queries import PAGE

_Row = TypeVar("_Row")


def page_of(rows: Sequence[_Row], offset: int) -> tuple[list[_Row], int | None]:
    """The page, and the offset of the next."""
    end = offset + PAGE
    return list(rows[offset:end]), end if end < len(rows) else None
