"""`oxo stop`, which ends a running event without cutting any game short."""

import sys
from contextlib import closing
from pathlib import Path

from oxo_cli import output
from oxo_server.errors import JobError
from oxo_server.storage import event_lock
from oxo_server.storage.database import DEFAULT_PATH, Database
from oxo_server.storage.players import LOBBY


def stop(*, db: Path = DEFAULT_PATH, event: int | None = None, json: bool = False) -> None:
    """Let a running event finish its games in play and stop, and wait until it has.

    Parameters
    ----------
    db
        The event's database.
    event
        The event's number, if several are running.
    json
        Print one JSON object.
    """
    with closing(Database(db)) as database:
        running = [e for e in event_lock.running_events(db) if database.kind_of(e) != LOBBY]
        if event is None and len(running) > 1:
            numbers = ", ".join(map(str, running))
            raise JobError(f"events {numbers} are running in {db}; choose one with --event")
        if event is None and running:
            event = running[0]
        if event is None or event not in running:
            which = "no match, tournament, tuning run or batch ladder"
            raise JobError(f"{which}{'' if event is None else f' {event}'} is running in {db}")
        print(f"Waiting for the games in play in event {event}", file=sys.stderr, flush=True)
        event_lock.stop_event(db, event)
        games = sum(1 for _ in database.rows_of(event))
    if json:
        output.print_json({"event": event, "games": games})
    else:
        print(f"Event {event} has stopped, with {games:,} games stored")
