"""What the runner and a worker process say to each other."""

import msgspec

from oxo_engine import GameRecord
from oxo_server.model.job import Job


class _Note(msgspec.Struct, frozen=True, tag=True):
    pass


class Play(_Note, frozen=True):
    job: Job


class Finished(_Note, frozen=True):
    number: int
    record: GameRecord


class Stored(_Note, frozen=True):
    number: int


class Announced(_Note, frozen=True):
    number: int


class Said(_Note, frozen=True):
    text: str


class Failed(_Note, frozen=True):
    cause: str


Note = Play | Finished | Stored | Announced | Said | Failed
decode = msgspec.json.Decoder(Note).decode
