"""`oxo convert`: rewriting move lists, positions and exported games in another notation."""

import io
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from cyclopts import Parameter

from oxo_cli.output import print_json
from oxo_cli.records import MAX_RECORD_CHARS
from oxo_cli.values import ANY_CASE, MAX_COUNT, read_game, within
from oxo_engine import Game, GameRecord, InputError, get_game, verify
from oxo_engine.errors import format_path, quote
from oxo_engine.notations import (
    Notation,
    UnreachableError,
    is_position,
    position_after,
    read_line,
    read_position,
    require_notation,
    write_moves,
    write_position,
)
from oxo_engine.textfile import decode_lines, read_lines
from oxo_protocol.text import printable
from oxo_server.errors import JobError
from oxo_server.model.opening_file import MAX_LINE_CHARS, entry_in, with_progress

MAX_JSON_LINES = 1_000_000  # Text is written as it is read, but the JSON is held in memory.

_Form = Literal["moves", "positions"]
_RECORD = re.compile(r'\s*\{\s*"')
_STDIN = "standard input"


class _Converted(msgspec.Struct, omit_defaults=True):
    """One line of output, with where it came from."""

    line: int
    game: str
    text: str
    game_id: str | None = None


class _SkippedError(InputError):
    """A line is right, but cannot be written as was asked."""


def convert(
    file: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    notation: Annotated[Notation, ANY_CASE] = "oxo",
    to: Annotated[Notation, ANY_CASE] = "oxo",
    form: Annotated[_Form | None, ANY_CASE, Parameter(name="--as")] = None,
    plies: int | None = None,
    game: str | None = None,
    boards: Path | None = None,
    json: bool = False,
) -> None:
    """Rewrite move lists, positions and exported games in another notation.

    Parameters
    ----------
    file
        A move list, a position or an exported game on each line. The default is standard input.
    notation
        The notation to read.
    to
        The notation to write.
    form
        What to write. By default a position stays one, if --to is oxo or utttai.
    plies
        Keep only this many moves and rolls of each line, and skip lines that have fewer.
    game
        The game; the default is oxomium. Of exported games, convert only those of this one.
    boards
        A file of your own OXO boards.
    json
        Print one JSON object and nothing else.
    """
    rules = read_game(game, boards)
    require_notation(rules, notation)
    require_notation(rules, to)
    if plies is not None:
        within("plies", plies, 0, MAX_COUNT)
    converter = _Converter(rules, game is not None, notation, to, form, plies)
    name, lines = _open(file)

    def report_progress(number: int) -> None:
        if json or not sys.stdout.isatty():
            print(f"{name}: at line {number:,}", file=sys.stderr, flush=True)

    converted: list[_Converted] = []
    skipped: list[dict[str, object]] = []
    has_output = False
    for number, line in with_progress(lines, report_progress):
        try:
            if json and number > MAX_JSON_LINES:
                raise InputError(f"--json takes at most {MAX_JSON_LINES:,} lines")
            result = converter.convert(number, line)
        except (UnreachableError, _SkippedError) as error:
            print(f"Warning: skipped {name}, line {number}: {error}", file=sys.stderr, flush=True)
            if json:
                skipped.append({"line": number, "reason": str(error)})
            continue
        except InputError as error:
            raise InputError(f"{name}, line {number}: {printable(str(error), 600)}") from None
        has_output = has_output or result is not None
        if not json:
            _print_with_comment(result, line)
        elif result is not None:
            converted.append(result)
    if not has_output:
        raise InputError(f"{name} holds no move list, position or game that could be converted")
    if json:
        print_json({"notation": to, "lines": converted, "skipped": skipped})


def _open(file: Path | None) -> tuple[str, Iterator[tuple[int, str]]]:
    """Return the input's name, and its numbered lines."""
    if file is not None and str(file) != "-":
        return format_path(file), read_lines(file, max_line=MAX_RECORD_CHARS)
    if file is None and sys.stdin.isatty():
        raise InputError("give a file to convert, or pipe one in; to type the lines, give -")
    return _STDIN, _standard_input()


def _standard_input() -> Iterator[tuple[int, str]]:
    assert isinstance(sys.stdin.buffer, io.BufferedReader)
    try:
        yield from decode_lines(sys.stdin.buffer, _STDIN, max_line=MAX_RECORD_CHARS)
    except OSError as error:
        raise JobError(f"cannot read {_STDIN}: {error.strerror}") from None


def _print_with_comment(result: _Converted | None, line: str) -> None:
    parts = [] if result is None else [result.text]
    if "#" in line and not _RECORD.match(line):
        parts.append(printable(line[line.index("#") :].rstrip().expandtabs(1), MAX_LINE_CHARS))
    if parts:
        print("  ".join(parts))


class _Converter(msgspec.Struct, frozen=True):
    """Converts one line at a time, as the flags ask."""

    game: Game
    only_this_game: bool
    notation: Notation
    to: Notation
    form: _Form | None
    plies: int | None

    def convert(self, number: int, line: str) -> _Converted | None:
        """Return what to write for a line, or None if it holds nothing to convert."""
        if _RECORD.match(line):
            return self._convert_record(number, GameRecord.from_json(line))
        if len(line) > MAX_LINE_CHARS:
            raise InputError(f"longer than {MAX_LINE_CHARS:,} characters")
        if not (text := entry_in(line, self.notation)):
            return None
        game, form = self.game, self.form
        if is_position(text):
            if self.plies is not None:
                raise InputError("--plies cannot cut a position, whose real moves are not known")
            form = form or ("positions" if self.to in ("oxo", "utttai") else "moves")
            if form == "positions":
                position = read_position(text, game, self.notation)
                return _Converted(number, game.name, write_position(position, self.to))
        moves = read_line(text, game, self.notation)
        return _Converted(number, game.name, self._write(moves, game, form))

    def _convert_record(self, number: int, record: GameRecord) -> _Converted | None:
        if self.only_this_game and record.game != self.game.name:
            return None
        verify(record)
        game = get_game(record.game, layout=record.layout)
        try:
            require_notation(game, self.to)
        except InputError as error:
            raise _SkippedError(f"game {quote(record.game_id)}: {error}") from None
        moves = [game.spell(move) for move in record.moves]
        return _Converted(number, game.name, self._write(moves, game, self.form), record.game_id)

    def _write(self, moves: Sequence[str], game: Game, form: _Form | None) -> str:
        if self.plies is not None and len(moves) < self.plies:
            raise _SkippedError(f"it has {len(moves)} plies, and --plies is {self.plies}")
        if form == "positions":
            return write_position(position_after(moves[: self.plies], game.start()), self.to)
        return write_moves(moves[: self.plies], self.to)
