"""Accounting for the games that a server was playing when it died."""

from contextlib import suppress

from oxo_engine import GameRecord
from oxo_server.storage.claim import ClaimedError, claim_event
from oxo_server.storage.database import LOBBY, Database


def abort_cut_games(database: Database) -> int:
    """Returns how many there were. Those of a server that still runs are left alone."""
    count = 0
    query = "SELECT id FROM events WHERE kind = ? AND NOT finished"
    for (event,) in list(database.select(query, LOBBY)):
        with suppress(ClaimedError), claim_event(database.path, event):
            rows = database.select("SELECT json FROM begun WHERE event = ?", event)
            records = [GameRecord.from_json(json) for (json,) in rows]
            database.add_games(records)
            database.finish_event(event)
            count += len(records)
    return count
