"""The query process. It answers each question on its standard input, until that ends."""

import os
import sys
import traceback
from pathlib import Path

import trio

from oxo_protocol import Error
from oxo_server.errors import StorageError
from oxo_server.launch.helper import MessagePipe, exit_with_parent
from oxo_server.queries.answers import answer
from oxo_server.queries.fitters import Fitters
from oxo_server.queries.leaderboards import FitPendingError, LeaderboardCache
from oxo_server.queries.messages import (
    Deferred,
    Heartbeat,
    Question,
    Reply,
    decode_question,
    kind_of,
)
from oxo_server.queries.watchdog import IDLE_S
from oxo_server.storage.database import Database

_NICENESS = 5  # The referee gets the CPU first.
_HEARTBEAT_S = 1.0
_LOCK_WAIT_S = IDLE_S / 2  # A longer wait for the database would be taken for a stall.


def reply_to(
    question: Question, database: Database, leaderboards: LeaderboardCache
) -> Reply | Deferred:
    leaderboards.accepts_older = question.has_waited
    try:
        return answer(question.request, database, leaderboards)
    except FitPendingError as pending:
        return Deferred(pending.table)
    except Exception as error:
        # A bug that one question triggers would otherwise cost everyone the fitted ratings.
        traceback.print_exc()
        cause = f"the server failed to answer this question ({type(error).__name__})"
        return Error("limit", cause, kind_of(question.request))


async def _send_heartbeats(pipe: MessagePipe[Question]) -> None:
    while True:
        pipe.send(Heartbeat())
        await trio.sleep(_HEARTBEAT_S)


async def _answer_questions(path: Path, database: Database) -> None:
    pipe = MessagePipe[Question].to_parent(decode_question)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(pipe.deliver)
        nursery.start_soon(_send_heartbeats, pipe)
        leaderboards = LeaderboardCache(database, Fitters(path, nursery), nursery, pipe.send)
        async for question in pipe:
            pipe.send(reply_to(question, database, leaderboards))
        nursery.cancel_scope.cancel()


def main(path: Path) -> None:
    exit_with_parent()
    os.nice(_NICENESS)
    try:
        database = Database(path, read_only=True, wait_s=_LOCK_WAIT_S)
    except StorageError as error:
        sys.exit(str(error))
    trio.run(_answer_questions, path, database)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
