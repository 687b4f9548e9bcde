"""Looking for damage in a database, which SQLite would copy or skip without a word."""

import sqlite3

from oxo_engine import GameRecord, RecordError
from oxo_protocol.text import printable
from oxo_server.storage.players import stored_digest

_DAMAGE_CODES = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


def find_damage(connection: sqlite3.Connection) -> str | None:
    """Read the whole database, and return the first thing wrong with it, or else None."""
    try:
        damage = _in_structure(connection) or _in_records(connection)
    except sqlite3.DatabaseError as error:
        if not is_damage(error):
            raise
        damage = str(error)
    except UnicodeDecodeError:
        damage = "its schema is not text"
    return damage and printable(damage, 400)


def is_damage(error: sqlite3.Error) -> bool:
    # The module's own errors have no name. Here they come from text that is not UTF-8.
    return getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").startswith(_DAMAGE_CODES)


def _in_structure(connection: sqlite3.Connection) -> str | None:
    (verdict,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        return str(verdict).splitlines()[-1]
    for table, _, parent, _ in connection.execute("PRAGMA foreign_key_check"):
        return f"a row of `{table}` refers to a row of `{parent}` that is missing"
    return None


def _in_records(connection: sqlite3.Connection) -> str | None:
    # SQLite keeps no checksums, so it cannot tell that a byte within a record has changed.
    for game_id, *result, json in connection.execute(
        "SELECT event || '-' || number, winner, reason, forfeit, digest, CAST(json AS BLOB)"
        " FROM games LEFT JOIN records USING (id)"
    ):
        if json is None:
            return f"game {game_id} has no record"
        try:
            record = GameRecord.from_json(json)
        except RecordError as error:
            return f"game {game_id}: {error}"
        if [
            record.game_id,
            record.winner,
            record.reason,
            record.forfeit,
            stored_digest(record),
        ] != [
            game_id,
            *result,
        ]:
            return f"the record of game {game_id} disagrees with its row in `games`"
    return None
