"""The query process. It answers each request on its standard input, until that ends."""

import os
import sys
from pathlib import Path

import trio

from oxo_server.errors import StorageError
from oxo_server.launch.helper import MessagePipe
from oxo_server.queries.answers import answer
from oxo_server.queries.leaderboards import LeaderboardCache
from oxo_server.queries.messages import Request, decode_request
from oxo_server.storage.database import Database

_NICENESS = 5  # The referee gets the CPU first.
# A query gives up the interpreter's lock at every row that it reads. This short switch interval
# gets the lock back quickly from a fit that is running in the other thread.
_SWITCH_INTERVAL_S = 0.0002


async def _answer_requests(database: Database, leaderboards: LeaderboardCache) -> None:
    pipe = MessagePipe[Request].to_parent(decode_request)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(pipe.deliver)
        async for request in pipe:
            pipe.send(answer(request, database, leaderboards))
        nursery.cancel_scope.cancel()


def main(path: Path) -> None:
    os.nice(_NICENESS)
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    try:
        database = Database(path)
    except StorageError as error:
        sys.exit(str(error))
    trio.run(_answer_requests, database, LeaderboardCache(path))
    os._exit(0)  # An ordinary exit would wait for a fit that nobody wants any more.


if __name__ == "__main__":
    main(Path(sys.argv[1]))
