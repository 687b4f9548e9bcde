"""For the tests of events: jobs, bots that run in memory, and ways to break off a run."""

import itertools
from pathlib import Path

import pytest
import trio

from oxo_cli.events.display import Display
from oxo_engine import Limit
from oxo_server.errors import JobError
from oxo_server.launch.program import Program
from oxo_server.model.event import Entrant, Rules
from oxo_server.model.job import Job
from tests.commands import OXO, oxo, running
from tests.memory import FakeBot


class QuickBot(FakeBot):
    """Ends games early by resigning. `cmd:quick NAME CHANCE [VERSION]` gives the chance a move.

    Its seed decides its games. They take different times, so they end out of order.
    """

    def identity(self):
        _, name, _, *version = self.program.words
        return super().identity() | {"name": name, "version": "".join(version) or None}

    async def on_go(self, message):
        for _ in range(self.random.randrange(20)):
            await trio.lowlevel.checkpoint()
        if self.random.random() < float(self.program.words[2]):
            self.peer.send("resign")
        else:
            await super().on_go(message)


def quick(name, resigns=0.5, version=""):
    """Return a BOT for a test that uses the `memory_bots` fixture."""
    return f"cmd:quick {name} {resigns} {version}"


def entrant(word):
    return Entrant(word, Program("cmd", (word,)), Limit(nodes=1))


def make_job(first, second, **fields):
    defaults = {
        "game_id": "1-1",
        "number": 1,
        "pair": 1,
        "mini_match": 1,
        "players": (0, 1),
        "rules": Rules("oxomium", None),
        "opening": (),
        "secret": bytes(32),
        "seeds": ("0", "1"),
        "margin_ms": 0,
        "timeout_s": 60,
    }
    return Job(entrants=(first, second), **defaults | fields)


class FixedBot(QuickBot):
    """`cmd:fixed NAME N [VERSION]` always plays the Nth legal move, and soon resigns."""

    async def on_newgame(self, message):
        self.moves = 0

    async def on_go(self, message):
        self.moves += 1
        legal = message["legal"]
        if self.moves >= 10 - int(self.program.words[2]) % 3:
            self.peer.send("resign")
        else:
            self.peer.send("bestmove", move=legal[int(self.program.words[2]) % len(legal)])


class SearchingBot(QuickBot):
    """`cmd:searching NAME NODES` has the option Depth, and reports so many nodes for each move."""

    def identity(self):
        depth = {"name": "Depth", "kind": "spin", "default": 1, "min": 1, "max": 9}
        identity = super().identity()
        return identity | {"options": [*identity["options"], depth]}

    async def on_go(self, message):
        self.peer.send("info", depth=3, nodes=float(self.program.words[2]))
        self.peer.send("info", string="done")
        if self.random.random() < 0.2:
            self.peer.send("resign")
        else:
            await FakeBot.on_go(self, message)


class LoggingBot(QuickBot):
    """`cmd:logging NAME CHANCE START GAMES` adds to the file START at once, and to GAMES later."""

    def identity(self):
        self.append(self.program.words[3])
        return super().identity() | {"version": None}

    async def on_newgame(self, message):
        self.append(self.program.words[4])
        self.exit()

    def append(self, name):
        with Path(name).open("a") as file:
            print("a line", file=file)


class TunableBot(QuickBot):
    """`cmd:tunable NAME [Z]` resigns less, the nearer X is to 0.7, Depth to 8, and Z to 70."""

    def identity(self):
        self.values = {"X": 0.3, "Depth": 3}
        declared = [
            {"name": "X", "kind": "float", "default": 0.3, "min": 0, "max": 1},
            {"name": "Depth", "kind": "spin", "default": 3, "min": 1.0, "max": 11},
            {"name": "Idle", "kind": "float", "default": 0},
            {"name": "Text", "kind": "string", "default": "1.5"},
            {"name": "Book", "kind": "check", "default": True},
        ]
        return {
            "name": self.program.words[1],
            "options": FakeBot.identity(self)["options"] + declared,
        }

    async def on_setoption(self, message):
        self.values[message["name"]] = message["value"]
        await super().on_setoption(message)

    async def on_go(self, message):
        for _ in range(self.random.randrange(8)):
            await trio.lowlevel.checkpoint()
        z = float([*self.program.filled_words, 70][2])
        errors = (self.values["X"] - 0.7, (self.values["Depth"] - 8) / 10, (z - 70) / 100)
        if self.random.random() < 0.1 + 2 * sum(error**2 for error in errors):
            self.peer.send("resign")
        else:
            await FakeBot.on_go(self, message)


KINDS = {
    "logging": LoggingBot,
    "quick": QuickBot,
    "fixed": FixedBot,
    "searching": SearchingBot,
    "tunable": TunableBot,
}


def codes(result):
    return [warning["code"] for warning in result["warnings"]]


def untimed(result):
    """An event's JSON without the times, which differ from run to run."""
    return result | {"search": [player["moves"] for player in result.get("search", ())]}


def signal_after(games, stop, *arguments, workers=1):
    with running(*OXO, *arguments, "--concurrency", 3, "--workers", workers) as runner:
        for _ in range(2 + games):
            assert runner.stdout.readline()
        runner.send_signal(stop)
        return runner.communicate()[0]


def fail_after(games, *arguments, shows="Won"):
    """Run `oxo` in this process, and make it fail with other games still in play."""
    count = itertools.count(1)

    def on_game(*_):
        if next(count) == games:
            raise JobError("stopped by the test")

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Display, "on_game", on_game)
        done = oxo(*arguments, "--concurrency", 3, status=1)
    assert "stopped by the test" in done.stderr
    assert shows in done.stdout
    return done.stdout
