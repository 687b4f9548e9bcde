"""Reading stored games: `oxo export`, `oxo verify`, and finding one game for other commands."""

import io
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import oxo_engine
from oxo_cli.filters import NO_FILTERS, FilterFlags, hidden_note
from oxo_engine import GameRecord, InputError, RecordError
from oxo_engine.errors import format_path, quote
from oxo_engine.textfile import decode_lines, read_lines
from oxo_protocol.text import printable
from oxo_server.errors import JobError
from oxo_server.storage.database import DEFAULT_PATH, Database
from oxo_server.storage.game_filter import exported_games
from oxo_server.storage.roster import ALL_KINDS

MAX_RECORD_CHARS = 16 << 20  # The longest real game, with the fullest `info`, is under 4 MiB.
_SQLITE_MAGIC = b"SQLite format 3\0"
_STDIN = "standard input"


def export(*, db: Path = DEFAULT_PATH, filters: FilterFlags = NO_FILTERS) -> None:
    """Write stored games as JSON Lines on standard output, with the names that they played under.

    Parameters
    ----------
    db
        The database.
    """
    with closing(Database(db)) as database:
        chosen, write = filters.read(database, ALL_KINDS), sys.stdout.buffer.write
        for line in exported_games(database, chosen):
            write(line + b"\n")
        if note := hidden_note(database, chosen):
            print(note, file=sys.stderr)


def verify(file: Annotated[Path, Parameter(allow_leading_hyphen=True)], /) -> None:
    """Replay games, and check their moves, dice, commitments, clocks and results.

    Parameters
    ----------
    file
        What `oxo export` wrote, - for standard input, or a database.
    """
    games = failures = 0
    gaps = Counter[str]()
    try:
        for number, line in _lines(file):
            if line.strip():
                games += 1
                if cause := _verification_error(line, gaps):
                    failures += 1
                    print(f"line {number}{printable(cause, 400)}")
    except InputError as error:
        raise JobError(str(error)) from None
    if not games:
        raise JobError(f"{_STDIN if str(file) == '-' else file} holds no games to check")
    if failures:
        raise JobError(f"games that do not hold: {failures:,} of {games:,}")
    print(f"games that hold: all {games:,}")
    for gap, count in gaps.items():
        print(f"games {gap}: {count:,} of {games:,}", file=sys.stderr)


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    if str(file) == "-":
        assert isinstance(sys.stdin.buffer, io.BufferedReader)
        try:
            yield from decode_lines(sys.stdin.buffer, _STDIN, max_line=MAX_RECORD_CHARS)
        except OSError as error:
            raise JobError(f"cannot read {_STDIN}: {error.strerror}") from None
    elif _is_database(file):
        with closing(Database(file)) as database:
            database.check_integrity()
            yield from enumerate(map(bytes.decode, database.exported_games()), 1)
    else:
        yield from read_lines(file, max_line=MAX_RECORD_CHARS)


def _is_database(path: Path) -> bool:
    # A pipe must keep its first bytes. If the file cannot be read, `read_lines` says why.
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(_SQLITE_MAGIC)) == _SQLITE_MAGIC
    return False


def _verification_error(line: str, gaps: Counter[str]) -> str | None:
    """Return what is wrong with a record, worded to follow its line number, or else None.

    What a record that holds gave no way to check is counted in `gaps`.
    """
    where = ""
    try:
        record = GameRecord.from_json(line)
        where = f", game {record.game_id[:40]}"
        oxo_engine.verify(record)
    except RecordError as error:
        return f"{where}: {error}"
    if record.opening == len(record.moves):
        gaps["in which no player moved"] += 1
    elif record.clock is None:
        gaps["with no `clock` to check their times against"] += 1
    return None


def read_stored(line: bytes, db: Path) -> GameRecord:
    """Return the record of a game's JSON from this database, or raise a JobError."""
    try:
        return GameRecord.from_json(line)
    except RecordError as error:
        raise JobError(f"a game in {format_path(db)} is damaged: {error}") from None


def game_in_database(path: Path, game_id: str | None) -> GameRecord:
    with closing(Database(path)) as database:
        latest = database.latest_game_id()
        if latest is None:
            raise JobError(f"{path} holds no games yet")
        if record := database.record(game_id or latest):
            return record
    raise InputError(f"{path} holds no game {quote(game_id or latest)}; its latest is {latest}")


def game_in_export(path: Path, game_id: str | None) -> GameRecord:
    if _is_database(path):
        return game_in_database(path, game_id)
    record = None
    for number, line in read_lines(path, max_line=MAX_RECORD_CHARS):
        if line.strip():
            try:
                record = GameRecord.from_json(line)
            except RecordError as error:
                raise JobError(f"{path}, line {number}: {error}") from None
            if record.game_id == game_id:
                return record
    if record is None:
        raise JobError(f"{path} holds no games")
    if game_id is not None:
        raise InputError(f"{path} holds no game {quote(game_id)}")
    return record
