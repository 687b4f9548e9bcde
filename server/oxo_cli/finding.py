"""Loading one stored game from a database or an export: the game with an id, or else the last."""

from contextlib import closing
from pathlib import Path

from oxo_cli.records import MAX_RECORD_CHARS
from oxo_engine import GameRecord, InputError, RecordError
from oxo_engine.errors import quote
from oxo_engine.textfile import read_lines
from oxo_server.errors import JobError
from oxo_server.storage.database import Database


def game_in_database(path: Path, game_id: str | None) -> GameRecord:
    with closing(Database(path)) as database:
        latest = database.latest_game_id()
        if latest is None:
            raise JobError(f"{path} holds no games yet")
        if record := database.record(game_id or latest):
            return record
    raise InputError(f"{path} holds no game {quote(game_id or latest)}; its latest is {latest}")


def game_in_export(path: Path, game_id: str | None) -> GameRecord:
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
