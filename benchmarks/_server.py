"""A server of our own on loopback, to put under load."""

import os
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from benchmarks._running import OXO
from oxo_server.storage.database import Database
from oxo_server.storage.names import register


@contextmanager
def serving(
    directory: Path, config: str = "", port: int = 0, *, oxo: Sequence[str] = OXO
) -> Iterator[tuple[psutil.Popen, int]]:
    """Yields the process and its port; its next line of output is the web page's.

    The database is `oxo.db` in the directory.
    """
    (directory / "server.toml").write_text(config)
    command = [*oxo, "serve", "--port", str(port), "--config", "server.toml"]
    with (
        (directory / "server.log").open("a") as log,
        psutil.Popen(command, cwd=directory, stdout=subprocess.PIPE, stderr=log) as server,
    ):
        try:
            yield server, int(server.stdout.readline().rpartition(b":")[2])
        finally:
            if server.poll() is None:
                server.kill()


@contextmanager
def on_cores_apart(*servers: psutil.Process) -> Iterator[None]:
    """On Linux, keep our clients off the servers' cores, since real ones are elsewhere."""
    if not hasattr(os, "sched_setaffinity") or len(cores := os.sched_getaffinity(0)) < 2:
        yield
        return
    for thread in (thread for server in servers for thread in server.threads()):
        os.sched_setaffinity(thread.id, cores - {min(cores)})
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def tokens_for(directory: Path, names: list[str]) -> dict[str, str]:
    with closing(Database(directory / "oxo.db", create=True)) as database:
        return {name: register(database, name) for name in names}


def stored_results(directory: Path) -> dict[str, tuple[int | None, str]]:
    with closing(Database(directory / "oxo.db")) as database:
        rows = database.select("SELECT event, number, winner, reason FROM games")
        return {f"{event}-{number}": (winner, reason) for event, number, winner, reason in rows}
