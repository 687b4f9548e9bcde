"""Reading and writing a suite: a file of test positions, each with the moves that solve it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from oxo_engine import Game, InputError, Position, get_game
from oxo_engine.errors import format_path, unknown_name_message
from oxo_engine.notations import (
    NOTATIONS,
    Notation,
    UnreachableError,
    is_position,
    position_after,
    read_choices,
    read_line,
    read_position,
    write_moves,
)
from oxo_engine.textfile import read_lines

MAX_POSITIONS = 100_000
MAX_LINE_CHARS = 20_000  # The moves and rolls of a long dice game take a few thousand.
MAX_ID_CHARS = 200
SHIPPED = Path(__file__).with_name("suites")

_SETTING = re.compile(r"(format|game|notation|grade)(?:\s*[=:]\s*|\s+)(\S{1,40})", re.IGNORECASE)
_ID = re.compile(r";\s*id(?:\s+|$)", re.IGNORECASE)
_ANSWER = re.compile(r";\s*(best|avoid)\b", re.IGNORECASE)
_COMMENT_AFTER_ID = re.compile(r"(?:^|\s)#(?:\s|$)")  # An id may well be "problem #3".


class SuitePosition(NamedTuple):
    """One test position. A move solves it if it is in `best`, if any is, and not in `avoid`."""

    position: Position
    moves: tuple[str, ...]
    """The moves that lead to it. There are none for a dice game's position string."""
    best: tuple[str, ...] = ()
    avoid: tuple[str, ...] = ()
    id: str | None = None
    grade: str | None = None
    line: int = 0
    comment: str = ""
    """It is written to a file, and not read back."""

    def is_solved_by(self, move: str | None) -> bool:
        return move is not None and move not in self.avoid and (move in self.best or not self.best)


class Suite(NamedTuple):
    """The positions of a file, all of one game."""

    game: Game
    positions: list[SuitePosition]
    skipped: list[str]
    """Says of each position to which no moves were found, on which line it is."""


def shipped_suite(game: Game) -> Path:
    path = SHIPPED / f"{game.name}.txt"
    if not path.is_file():
        raise InputError(f"{game.name} has no proven suite; only the nested games have one")
    return path


def read_suite(path: Path, game: Game | None, default: Game, notation: Notation = "oxo") -> Suite:
    """Read a suite of `game`, or else of the game that the file names, or else of `default`."""
    reader = _Reader(game, default, notation)
    for number, line in read_lines(path, max_line=MAX_LINE_CHARS):
        where = f"{format_path(path)}, line {number}"
        try:
            reader.read(line, number)
        except UnreachableError as error:
            reader.skipped.append(f"{where} is skipped: {error}")
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    if not reader.positions:
        cause = f"; {reader.skipped[0]}" if reader.skipped else ", such as `e5 d4; best b2`"
        raise InputError(f"{format_path(path)} holds no positions to test{cause}")
    return Suite(reader.game or default, reader.positions, reader.skipped)


def suite_lines(game: Game, about: Sequence[str], items: Iterable[SuitePosition]) -> Iterator[str]:
    """Yield the lines of a suite. `about` becomes its opening comment."""
    yield from (f"# {line}" for line in about)
    yield from ("format 1", f"game {game.name}", "notation oxo")
    for grade, graded in groupby(items, lambda item: item.grade):
        yield from ("", f"grade {grade}")
        for item in graded:
            fields = {"best": " ".join(item.best), "avoid": " ".join(item.avoid), "id": item.id}
            said = "".join(f"; {name} {value}" for name, value in fields.items() if value)
            yield write_moves(item.moves) + said + (item.comment and f"  # {item.comment}")


def require_a_choice(position: Position) -> None:
    """Raise an InputError unless a player is to move."""
    if position.outcome:
        raise InputError("the game is over in this position, so there is no move to find")
    if position.awaits_roll:
        raise InputError("a roll is due in this position, so there is no move to find")


class _Reader:
    """Reads a file's lines in order. A setting applies to the positions below it."""

    def __init__(self, game: Game | None, default: Game, notation: Notation) -> None:
        self.game = game
        self.positions: list[SuitePosition] = []
        self.skipped: list[str] = []
        self._default = default
        self._given_notation = self._notation = notation
        self._grade: str | None = None

    def read(self, line: str, number: int) -> None:
        text, name = _split_off_id(line)
        if found := _SETTING.fullmatch(text):
            self._set(found[1].lower(), found[2])
        elif text or name:
            if len(self.positions) + len(self.skipped) == MAX_POSITIONS:
                raise InputError(f"a suite may hold at most {MAX_POSITIONS:,} positions")
            self.game = self.game or self._default
            self.positions.append(self._position(text, self.game)._replace(id=name, line=number))

    def _set(self, key: str, value: str) -> None:
        match key:
            case "format":
                if value != "1":
                    raise InputError("this release reads only format 1")
                # Where files were joined, the next one starts here.
                self._notation, self._grade = self._given_notation, None
            case "game":
                named = get_game(value)
                if self.game and self.game != named:
                    ours = "other boards" if self.game.name == named.name else self.game.name
                    raise InputError(f"these positions are for {named.name}, and not for {ours}")
                self.game = named
            case "notation":
                matching = [each for each in NOTATIONS if each == value.lower()]
                if not matching:
                    raise InputError(unknown_name_message("notation", value, NOTATIONS))
                self._notation = matching[0]
            case "grade":
                self._grade = value

    def _position(self, text: str, game: Game) -> SuitePosition:
        start, *fields = _ANSWER.split(text)
        if not fields:
            raise InputError(
                "after the moves or the position, give `; best MOVE` or `; avoid MOVE`"
            )
        if game.has_dice and is_position(start):
            position, moves = read_position(start, game, self._notation), tuple[str, ...]()
        else:
            moves = read_line(start, game, self._notation)
            position = position_after(moves, game.start())
        require_a_choice(position)
        answers: dict[str, tuple[str, ...]] = {"best": (), "avoid": ()}
        for kind, listed in zip(map(str.lower, fields[::2]), fields[1::2], strict=True):
            answers[kind] += self._answer(kind, listed, position)
        item = SuitePosition(position, moves, answers["best"], answers["avoid"], grade=self._grade)
        if not any(map(item.is_solved_by, position.legal_moves())):
            raise InputError("no legal move would solve this position")
        return item

    def _answer(self, kind: str, listed: str, position: Position) -> tuple[str, ...]:
        try:
            moves = read_choices(listed, position, self._notation)
        except InputError as error:
            raise InputError(f"{kind} {error}") from None
        if not moves:
            raise InputError(f"`{kind}` needs at least one move")
        return moves


def _split_off_id(line: str) -> tuple[str, str | None]:
    """Return a line up to its id or comment, and the id."""
    found = _ID.search(line.partition("#")[0])
    if not found:
        return line.partition("#")[0].strip(), None
    name = _COMMENT_AFTER_ID.split(line[found.end() :])[0].strip().rstrip("; ")
    if _ANSWER.search(name):
        raise InputError("`; id` must come last, after `; best` or `; avoid`")
    if len(name) > 1 and name[0] == name[-1] == '"':
        name = name[1:-1]
    if len(name) > MAX_ID_CHARS:
        raise InputError(f"an id may have at most {MAX_ID_CHARS} characters")
    return line[: found.start()].strip(), name or None
