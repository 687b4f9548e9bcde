"""Checking a record that another machine made, before it is stored."""

from oxo_engine import GameRecord, RecordError, verify
from oxo_server.model.job import Job
from oxo_server.referee.scoresheet import Scoresheet

_SETTLED_BY_THE_JOB = (
    "format",
    "game_id",
    "game",
    "layout",
    "players",
    "rated",
    "clock",
    "margin_ms",
    "secret",
    "commitment",
    "opening",
)


def check_record(job: Job, record: GameRecord) -> None:
    """Raise a RecordError unless the record is of the job's game, and is true to the rules."""
    first, second = job.entrants
    start = Scoresheet(job.config(), (first.name, second.name)).record(None, "aborted", None)
    for field in _SETTLED_BY_THE_JOB:
        if getattr(record, field) != getattr(start, field):
            raise RecordError(f"its `{field}` is not that of the game that was asked for")
    if record.moves[: start.opening] != start.moves:
        raise RecordError("its `opening` is not that of the game that was asked for")
    verify(record)
