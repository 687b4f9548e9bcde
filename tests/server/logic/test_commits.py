"""How games share their commits."""

import trio

from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.transport.poller import Poller
from tests.server.support import made_up


class CountingDatabase:
    def __init__(self):
        self.commits = []

    def add_games(self, records, begun):
        self.commits.append((round(trio.current_time(), 3), len(records), len(begun)))


async def test_on_a_busy_server_a_placeholder_shares_a_results_commit(monkeypatch, nursery):
    async def call_directly(self, function):
        return function()  # A thread would let the mock clock jump.

    monkeypatch.setattr(Poller, "run_in_thread", call_directly)
    storage = AsyncDatabase(database := CountingDatabase())
    games = [made_up(1, number, "ann", "bob", 0) for number in range(101)]
    for game in games[:99]:
        await storage.store_placeholder(game)
    assert database.commits == [(0, 0, 1)] * 99
    await storage.store_placeholder(games[99])
    nursery.start_soon(storage.store_placeholder, games[100])
    await trio.sleep(0.01)
    await storage.store(games[0])
    await trio.sleep(1)
    assert database.commits[99:] == [(0.05, 0, 1), (0.06, 1, 1)]
