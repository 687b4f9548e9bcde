"""Checking the arguments that users pass to the environments."""

from collections.abc import Collection
from numbers import Integral

from oxo_engine import InputError


def whole_number(name: str, value: object, minimum: int, maximum: int) -> int:
    if not isinstance(value, Integral) or not minimum <= int(value) <= maximum:
        limits = f"from {minimum:,} to {maximum:,}"
        raise InputError(f"{name} must be a whole number {limits}, not {value!r:.80}")
    return int(value)


def require_one_of(name: str, value: object, choices: Collection[object]) -> None:
    if value not in choices:
        listed = ", ".join(map(repr, choices))
        raise InputError(f"{name} must be one of {listed}, not {value!r:.80}")
