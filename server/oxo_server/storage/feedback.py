"""What a contest found out about each entrant before its games. It is private to that entrant."""

from typing import Literal

import msgspec

from oxo_server.errors import StorageError
from oxo_server.storage.database import Database


class Finding(msgspec.Struct, frozen=True):
    """The outcome of one step of `oxo check`, with what to do about it."""

    level: Literal["ok", "note", "FAIL"]
    topic: str
    advice: str = ""


class Feedback(msgspec.Struct, frozen=True, kw_only=True):
    """One version's build and check. It is stored as JSON, so fields are only added."""

    version: int = 1
    language: str
    build_log: str
    findings: list[Finding]
    check_command: str
    """The command with which the entrant can repeat the check."""
    start_output: list[str] = []
    """The end of what it printed, if it did not start."""


def has_feedback(database: Database, key: str) -> bool:
    return bool(list(database.select("SELECT 1 FROM feedback WHERE key = ?", key)))


def write_feedback(database: Database, key: str, feedback: Feedback) -> None:
    json = msgspec.json.encode(feedback).decode()
    database.change("INSERT OR REPLACE INTO feedback VALUES (?, ?)", key, json)


def read_feedback(database: Database, event: int) -> dict[str, Feedback]:
    """Return the feedback of each of an event's entrants that has any, by its name."""
    rows = database.select(
        "SELECT json_extract(value, '$.name'), feedback.json"
        " FROM events, json_each(settings, '$.entrants')"
        " JOIN feedback ON feedback.key = json_extract(value, '$.feedback') WHERE events.id = ?",
        event,
    )
    try:
        return {name: msgspec.json.decode(json, type=Feedback) for name, json in rows}
    except msgspec.DecodeError as error:
        raise StorageError(f"the feedback of event {event} is damaged: {error}") from None
