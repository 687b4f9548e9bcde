"""Recovering from a server's crash, by storing the games that it was playing as aborted."""

from contextlib import suppress

from oxo_engine import GameRecord
from oxo_server.storage.claim import EventLockedError, claim_event
from oxo_server.storage.database import LOBBY, Database


def abort_cut_games(database: Database) -> int:
    """Store the placeholders of every dead server as its games, and return how many there were."""
    count = 0
    query = "SELECT id FROM events WHERE kind = ? AND NOT finished"
    for (event,) in list(database.select(query, LOBBY)):
        # If the event is locked, its server is still running and its games are left alone.
        with suppress(EventLockedError), claim_event(database.path, event):
            rows = database.select("SELECT json FROM begun WHERE event = ?", event)
            records = [GameRecord.from_json(json) for (json,) in rows]
            database.add_games(records)
            database.finish_event(event)
            count += len(records)
    return count
