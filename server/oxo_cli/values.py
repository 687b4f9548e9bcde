"""Checking the values of flags."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from cyclopts import Parameter, Token, convert

from oxo_engine import Game, get_game, read_boards
from oxo_engine.errors import InputError, quote
from oxo_protocol.address import parse_address
from oxo_server.stats.sprt import Model, Sprt

DEFAULT_GAME = "oxomium"
MAX_MARGIN_MS = 3_600_000
MAX_TIMEOUT_S = 86_400
MAX_COUNT = 10**10

_Number = TypeVar("_Number", int, float)


def _lower_case(kind: Any, tokens: Sequence[Token]) -> Any:
    return convert(kind, [token.evolve(value=token.value.lower()) for token in tokens])


ANY_CASE = Parameter(converter=_lower_case)


def read_game(name: str | None, boards: Path | None) -> Game:
    """Return the game that `--game` and `--boards` give."""
    game = get_game(name or DEFAULT_GAME, boards=read_boards(boards) if boards else None)
    if boards and game.layout is None:
        raise InputError("--boards is for OXO; add, say, --game oxo-a")
    return game


def within(name: str, value: _Number, minimum: float, maximum: float) -> _Number:
    if not minimum <= value <= maximum:
        raise InputError(f"{name} must be from {minimum:,} to {maximum:,}")
    return value


def read_address(text: str) -> tuple[str, int]:
    try:
        return parse_address(text)
    except ValueError as error:
        raise InputError(str(error)) from None


def read_sprt(text: str, alpha: float, beta: float, model: Model) -> Sprt:
    try:
        elo0, elo1 = map(float, _split(text))
    except ValueError:
        raise InputError(f"--sprt takes ELO0,ELO1, like 0,5, not {quote(text)}") from None
    return Sprt(elo0, elo1, alpha, beta, model)


def read_counts(name: str, text: str, size: int) -> list[int]:
    words = _split(text)
    if len(words) != size or not all(re.fullmatch("[0-9]{1,18}", word) for word in words):
        raise InputError(f"{name} takes {size} counts with commas between, not {quote(text)}")
    return [within("each count", int(word), 0, MAX_COUNT) for word in words]


def _split(text: str) -> list[str]:
    """Split a list of numbers. One that was pasted from a report may have brackets and spaces."""
    return re.split(r"\s*,\s*|\s+", text.strip(" []()<>{}"))
