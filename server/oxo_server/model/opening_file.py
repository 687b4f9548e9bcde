"""Reading a file of openings, which has a move list or a position on each line."""

import re
import time
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

from oxo_engine import Game, InputError
from oxo_engine.notations import (
    Notation,
    UnreachableError,
    is_blank,
    read_line,
    require_notation,
)
from oxo_engine.textfile import read_lines
from oxo_server.model.openings import Opening

MAX_OPENINGS = 100_000
MAX_LINE_CHARS = 2000
PROGRESS_INTERVAL_S = 3

_BOOKS = Path(__file__).with_name("books")
_FORMAT = re.compile(r"format\s*[=:]?\s*(\S+)", re.IGNORECASE)


@cache
def builtin_book(game: Game) -> tuple[Opening, ...]:
    """Return the balanced openings that ship for this game. OXO has none."""
    path = _BOOKS / f"{game.name}.txt"
    return read_openings(path, game) if path.is_file() else ()


def read_openings(
    path: Path,
    game: Game,
    notation: Notation = "oxo",
    on_skip: Callable[[int, str], None] | None = None,
    on_progress: Callable[[int], None] | None = None,
) -> tuple[Opening, ...]:
    """Return the file's openings. The empty board is the opening of no moves.

    A line that no game can start from, because it ends the game or cannot be reached, is left out,
    and `on_skip` gets its number and the reason. Any other fault is an InputError. While a long
    file is read, `on_progress` gets a line's number every few seconds.
    """
    require_notation(game, notation)
    openings: list[Opening] = []
    skipped = 0
    first_skip = ""
    for number, line in with_progress(read_lines(path, max_line=MAX_LINE_CHARS), on_progress):
        try:
            if text := entry_in(line, notation):
                if len(openings) + skipped == MAX_OPENINGS:
                    raise InputError(f"a file may hold at most {MAX_OPENINGS:,} openings")
                openings.append(_read_opening(text, game, notation))
        except (UnreachableError, _GameOverError) as error:
            skipped += 1
            first_skip = first_skip or f"line {number}: {error}"
            if on_skip:
                on_skip(number, str(error))
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    if skipped and not openings:
        raise InputError(f"{path}: no line can start a game of {game.name}; {first_skip}")
    if not openings:
        raise InputError(f"{path}: no openings; put a move list or a position on each line")
    return tuple(openings)


def entry_in(line: str, notation: Notation) -> str:
    """Return a line's move list or position, without its comment, or "" if it has neither."""
    text = line.partition("#")[0].strip()
    if found := _FORMAT.fullmatch(text):
        if found[1] != "1":
            raise InputError("this release reads only format 1")
        return ""
    return "" if is_blank(text, notation) else text


def with_progress(
    lines: Iterable[tuple[int, str]], on_progress: Callable[[int], None] | None
) -> Iterator[tuple[int, str]]:
    """Yield numbered lines, and give `on_progress` the latest number every few seconds."""
    reported_at = time.monotonic()
    for number, line in lines:
        if on_progress and time.monotonic() - reported_at >= PROGRESS_INTERVAL_S:
            on_progress(number)
            reported_at = time.monotonic()
        yield number, line


class _GameOverError(InputError):
    """A line is right, but leaves nothing to play."""


def _read_opening(text: str, game: Game, notation: Notation) -> Opening:
    moves = read_line(text, game, notation)
    position = game.start()
    for move in moves:
        position = position.play(move)
        if position.awaits_roll:
            raise InputError("an opening cannot hold a roll, since each game's secret rolls them")
    if position.outcome:
        raise _GameOverError("the game is already over")
    return moves
