"""The process that answers questions: a line in, a line out, until its input ends."""

import os
import sys
from pathlib import Path

import msgspec

from oxo_engine import InputError
from oxo_protocol import Error, queries
from oxo_server.errors import StorageError
from oxo_server.library import ladder_answers, stored_answers
from oxo_server.library.boards import Boards
from oxo_server.library.requests import GetForms, Reply, Request, decode_request
from oxo_server.storage.database import Database

_NICENESS = 5  # The referee comes first.
_SWITCH_S = 0.0002  # A query gives the interpreter to a running fit at every row.


def answer(request: Request, database: Database, boards: Boards) -> Reply:
    match request:
        case GetForms():
            return ladder_answers.forms(request, database, boards)
        case queries.GetStandings():
            return ladder_answers.standings(request, database, boards)
        case queries.GetProfile():
            return ladder_answers.profile(request, database, boards)
        case queries.GetHistory():
            return stored_answers.history(request, database)
        case queries.GetRecord():
            return stored_answers.record(request, database)
        case queries.GetEvents():
            return stored_answers.events(request, database)
        case queries.GetEvent():
            return stored_answers.event(request, database)


def main(path: Path) -> None:
    os.nice(_NICENESS)
    sys.setswitchinterval(_SWITCH_S)
    database, boards = Database(path), Boards(path)
    for line in sys.stdin.buffer:
        request = decode_request(line)
        kind = str(request.__struct_config__.tag)
        try:
            reply = answer(request, database, boards)
        except InputError as error:
            reply = Error("unknown", str(error), kind)
        except StorageError as error:
            reply = Error("limit", f"stored games cannot be read: {error.cause}", kind)
        sys.stdout.buffer.write(msgspec.json.encode(reply) + b"\n")
        sys.stdout.flush()


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]))
    except StorageError as error:
        sys.exit(str(error))
    except BrokenPipeError:
        pass  # The server has died.
    os._exit(0)  # Without waiting for a fit that nobody wants.
