"""`oxo serve`."""

import logging
from contextlib import closing
from pathlib import Path

import trio

from oxo_bots import HOUSE_BOTS
from oxo_engine import Limit, read_boards
from oxo_engine.clock import DEFAULT_MARGIN_MS
from oxo_protocol.address import DEFAULT_PORT
from oxo_server.cli.signals import until_signal
from oxo_server.cli.values import MAX_MARGIN_MS, MAX_TIMEOUT_S, within
from oxo_server.lobby.server import open_server
from oxo_server.lobby.settings import DEFAULT_TC, DEFAULT_TIMEOUT_S, Settings
from oxo_server.storage.database import DEFAULT_PATH, Database

LIGHT_BOTS = ("random", "greedy")
MOST_LIGHT_GAMES = 64
MOST_SEARCHING_GAMES = 8  # Each takes a core while it thinks, and a few hundred MB.


def serve(
    *,
    host: str = "127.0.0.1",
    port: int = DEFAULT_PORT,
    db: Path = DEFAULT_PATH,
    tc: str = DEFAULT_TC,
    margin: int = DEFAULT_MARGIN_MS,
    timeout: float = DEFAULT_TIMEOUT_S,
    boards: Path | None = None,
) -> None:
    """Run the server until Ctrl-C.

    Parameters
    ----------
    host
        The address to listen on.
    port
        The port. 0 picks a free one.
    db
        The database that games are stored in.
    tc
        The clock, as SECONDS+INCREMENT, for a seek that names none.
    margin
        By how many ms a move may overrun.
    timeout
        The seconds that a client has to say `id`, and to accept a challenge.
    boards
        A file of your own OXO boards.
    """
    settings = Settings(
        house={
            b: MOST_LIGHT_GAMES if b in LIGHT_BOTS else MOST_SEARCHING_GAMES for b in HOUSE_BOTS
        },
        boards=read_boards(boards) if boards else {},
        limit=Limit.from_tc(tc),
        margin_ms=within("margin", margin, 0, MAX_MARGIN_MS),
        timeout_s=within("timeout", timeout, 0.001, MAX_TIMEOUT_S),
    )
    within("port", port, 0, 65535)
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(message)s")
    with closing(Database(db, create=True)) as database:
        trio.run(_serve, host, port, database, settings)


async def _serve(host: str, port: int, database: Database, settings: Settings) -> None:
    async with open_server(host, port, database, settings) as address, until_signal():
        print(f"listening on {address}", flush=True)
        await trio.sleep_forever()
