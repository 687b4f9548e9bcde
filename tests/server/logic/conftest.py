"""A whole server in this process, with links in memory, fake house bots and a mock clock.

The clock jumps whenever every task is waiting, so a deadline of a minute takes no time.
"""

from contextlib import closing
from inspect import iscoroutinefunction

import msgspec
import pytest
import trio
from structlog.testing import capture_logs
from trio.testing import MockClock

from oxo_bots import HOUSE_BOTS
from oxo_server.errors import StorageError
from oxo_server.queries.answers import answer
from oxo_server.ratings.leaderboard import fit_ladder
from oxo_server.serve.server import Server, load_config
from oxo_server.serve.settings import Settings
from oxo_server.storage.database import Database
from oxo_server.storage.names import register
from oxo_server.storage.players import LOBBY
from tests.commands import stored
from tests.memory import MemoryLink, MemoryPool


def pytest_itemcollected(item):
    """Give every async test in this folder the mock clock, without its having to ask."""

    def run(test, *, clock, instruments):
        return trio.run(test, clock=MockClock(autojump_threshold=0), instruments=instruments)

    if iscoroutinefunction(item.obj):
        item.add_marker(pytest.mark.trio(run=run))


class DirectStore:
    """Writes to a real database, but without the thread that a jumping clock would not wait for."""

    def __init__(self, database):
        self._database = database
        self.failure = None
        self.delay_s = 0

    async def store_placeholder(self, record):
        await self._write([], [record])

    async def store(self, record):
        await self._write([record], [])

    async def _write(self, records, placeholders):
        await trio.sleep(self.delay_s)
        if self.failure:
            raise StorageError(f"cannot write to the database: {self.failure}", self.failure)
        self._database.add_games(records, placeholders)


class FreshLeaderboards:
    """Fits the ratings for each question, where the real cache might answer from an older fit."""

    def __init__(self, database):
        self._database = database

    def get(self, game, conditions):
        return fit_ladder(self._database, game, conditions)


class Arena:
    """A running `Server`, with the methods of `wire.Server` for making its clients."""

    def __init__(self, settings, nursery, database, logs):
        self.database, self.logs, self._nursery = database, logs, nursery
        self.storage, self.pool = DirectStore(database), MemoryPool(nursery)
        self.leaderboards = FreshLeaderboards(database)
        self.query_delay_s = self.questions_open = 0
        self.server = Server(
            load_config(settings, HOUSE_BOTS),
            nursery,
            storage=self.storage,
            event=database.add_event(LOBBY, "{}"),
            reader=database,
            pool=self.pool,
            ask=self._ask,
        )

    async def _ask(self, request, address):
        self.questions_open += 1
        try:
            await trio.sleep(self.query_delay_s)
        finally:
            self.questions_open -= 1
        return answer(request, self.database, self.leaderboards)

    def stored(self):
        return stored(self.database.path)

    def logged(self, event):
        return [entry for entry in self.logs if entry["event"] == event]

    def client(self, name):
        (client,) = (c for c in self.server.connections.clients if c.name == name)
        return client

    def state_of(self, name):
        return self.client(name).state.name

    def open(self, address="127.0.0.1", *, is_browser=False):
        """Return a new connection that has read nothing."""
        link = MemoryLink()

        async def serve():
            await self.server.connections.serve(link, address, is_browser=is_browser)

        self._nursery.start_soon(serve)
        return link.peer

    async def connect(self, *address, **options):
        peer = self.open(*address, **options)
        await peer.expect("oxi", protocol=1)
        return peer

    async def join(self, name, address="127.0.0.1", **fields):
        peer = await self.connect(address)
        peer.send("id", name=name, **fields)
        await peer.expect("welcome", name=name)
        return peer

    async def member(self, name, token=None, **fields):
        """Return a registered client."""
        token = token or register(self.database, name)
        peer = await self.join(name, token=token, **fields)
        peer.token = token
        return peer

    async def on_ladder(self, name, game="oxomium", token=None, **fields):
        peer = await self.member(name, token, **fields)
        peer.send("ladder", game=game)
        await peer.until("queued")
        return peer

    async def pair(self, game="oxomium", names=("ann", "bob"), identity=None, **seek):
        """Return two peers in a game, by seat. Each has read its `newgame`."""
        peers = [await self.join(name, **identity or {}) for name in names]
        for peer, opponent in zip(peers, (None, names[0]), strict=True):
            peer.send("seek", game=game, opponent=opponent, **seek)
            await peer.expect("queued", game=game)
        for seat, peer in enumerate(peers):
            peer.game_id = (await peer.expect("newgame", seat=seat))["game_id"]
        return peers

    async def rated_pair(self, game="oxomium"):
        """Do as `pair` does, on a ladder without anchors."""
        peers = [await self.on_ladder(name, game) for name in ("ann", "bob")]
        for peer in peers:
            await peer.expect("isready")
            peer.send("readyok")
        for peer in peers:
            peer.game = await peer.expect("newgame", rated=True)
            peer.name = peer.game["players"][peer.game["seat"]]
        return sorted(peers, key=lambda peer: peer.game["seat"])


@pytest.fixture
async def start(nursery, tmp_path):
    """Starts a server with these settings. It fails the test if it logs a bug of its own."""
    path = tmp_path / "server.db"
    with closing(Database(path, create=True)) as database, capture_logs() as logs:
        # These tests never cut the power, so they need not wait for the disk.
        list(database.select("PRAGMA synchronous = OFF"))
        yield lambda **settings: Arena(msgspec.convert(settings, Settings), nursery, database, logs)
        nursery.cancel_scope.cancel()
    assert not [entry for entry in logs if entry.get("exc_info")]


@pytest.fixture
async def arena(start):
    return start()
