"""Reading a file of openings, which has a move list or a position on each line."""

import re
from functools import cache
from pathlib import Path

from oxo_engine import Game, InputError, MoveError, Position
from oxo_engine.errors import quote
from oxo_engine.textfile import read_lines
from oxo_server.model.openings import Opening

MAX_OPENINGS = 100_000
MAX_LINE_CHARS = 2000
MAX_POSITIONS_TRIED = 200_000  # Trying this many takes about two seconds.

_BOOKS = Path(__file__).with_name("books")
_SEPARATORS = re.compile(r"""[\s,;"'\[\]]+""")
_MOVE_NUMBER = re.compile(r"^[0-9]+\.+")
_FORMAT = re.compile(r"format\s*[=:]?\s*(\S+)", re.IGNORECASE)


@cache
def builtin_book(game: Game) -> tuple[Opening, ...]:
    """Return the balanced openings that ship for this game. OXO has none."""
    path = _BOOKS / f"{game.name}.txt"
    return read_openings(path, game) if path.is_file() else ()


def read_openings(path: Path, game: Game) -> tuple[Opening, ...]:
    openings: list[Opening] = []
    for number, line in read_lines(path, max_line=MAX_LINE_CHARS):
        try:
            if opening := _read_line(line.partition("#")[0].strip(), game):
                openings.append(opening)
            if len(openings) > MAX_OPENINGS:
                raise InputError(f"a file may hold at most {MAX_OPENINGS:,} openings")
        except InputError as error:
            raise InputError(f"{path}, line {number}: {error}") from None
    if not openings:
        raise InputError(f"{path}: no openings; put a move list or a position on each line")
    return tuple(openings)


def split_moves(text: str) -> list[str]:
    """Split a move list as people write it, with or without commas, brackets and move numbers."""
    return list(filter(None, (_MOVE_NUMBER.sub("", word) for word in _SEPARATORS.split(text))))


def _read_line(text: str, game: Game) -> Opening:
    if found := _FORMAT.fullmatch(text):
        if found[1] != "1":
            raise InputError("this release reads only format 1")
        return ()
    if "/" in text:
        return _moves_to(game.read_fen(text.strip("\"',;")))
    position = game.start()
    moves: list[str] = []
    for word in split_moves(text):
        try:
            position = position.play(word)
        except MoveError as error:
            raise InputError(f"move {len(moves) + 1}, {quote(word)}: {error}") from None
        if position.awaits_roll:
            raise InputError("an opening cannot hold a roll, since each game's secret rolls them")
        moves.append(game.spell(word))
    if position.outcome:
        raise InputError("this opening ends the game")
    return tuple(moves)


def _moves_to(target: Position) -> Opening:
    """Find moves that lead to the position, because bots and records know a game by its moves."""
    if target.outcome:
        raise InputError("the game is over in this position")
    if target.game.has_dice:
        raise InputError(
            "a dice game cannot start from a position, since its secret rolls the dice"
        )
    if target == target.game.start():
        raise InputError("this is the empty board; for that, use --openings none")
    moves = _MoveFinder(target).search(target.game.start())
    if moves is None:
        raise InputError("no legal moves lead to this position")
    return moves


class _MoveFinder:
    """A depth-first search that plays only moves whose marks are in the target position."""

    def __init__(self, target: Position) -> None:
        self._target = target
        self._dead_ends: set[Position] = set()
        self._marks = {
            f"{chr(ord('a') + column)}{row + 1}": mark
            for row, marks in enumerate(target.rows)
            for column, mark in enumerate(marks)
        }

    def search(self, position: Position) -> Opening | None:
        if position == self._target:
            return ()
        if position in self._dead_ends:
            return None
        if len(self._dead_ends) > MAX_POSITIONS_TRIED:
            raise InputError("no moves to this position were found; give it as a move list")
        for move in position.legal_moves():
            if self._marks[move] == "xo"[position.seat]:
                rest = self.search(position.play(move))
                if rest is not None:
                    return (move, *rest)
        self._dead_ends.add(position)
        return None
