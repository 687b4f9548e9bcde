"""Checking a database's files between commits, so that an idle process notices their loss too."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NoReturn

import trio

from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.database import Database

_INTERVAL_S = 0.25


async def monitor(database: AsyncDatabase) -> NoReturn:
    """Raise a StorageError soon after the database is lost, once what it held is saved."""
    while True:
        await trio.sleep(_INTERVAL_S)
        await database.call(Database.check_files)


@asynccontextmanager
async def monitoring(database: AsyncDatabase) -> AsyncIterator[None]:
    """End the block with a StorageError if the database is lost."""
    async with trio.open_nursery() as nursery:
        nursery.start_soon(monitor, database)
        yield
        nursery.cancel_scope.cancel()
