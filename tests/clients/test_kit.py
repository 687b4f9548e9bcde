"""The kit, as a bot's author uses it."""

import errno
import json
import subprocess
import sys
from textwrap import dedent

import pytest

from oxo_clients import Bot, Option, run_bot
from oxo_clients.kit import driver
from oxo_clients.kit.driver import BotDriver, Connection
from oxo_engine import IllegalMoveError, get_game
from oxo_protocol import Quit, ReadyOk, Resign, encode
from oxo_protocol import messages as oxi
from tests.commands import (
    EXAMPLES,
    OXO,
    PATIENCE_S,
    oxo,
    oxo_json,
    python_bot,
    running,
    scripted,
    stored,
    wait_until,
)

pytestmark = pytest.mark.usefixtures("scratch")

IN_PROCESS = ("--workers", 1)  # This saves starting worker processes.
FIRST_MOVE = """
    from oxo_clients import run_bot

    def choose(position):
        print("a stray print")
        return position.legal_moves()[0]

    run_bot(choose)
"""
THINKER = """
    import time

    from oxo_clients import Bot, Option, run_bot

    class Thinker(Bot):
        options = [Option("Mood", "combo", "calm", choices=["calm", "Wild"])]
        options.append(Option("Hope", "float", 0.5, min=0, max=0.9))

        def prepare(self, say):
            say("warming up")

        def choose(self, position, turn):
            nodes = 0
            while not turn.should_stop(nodes):
                time.sleep(0 if turn.nodes else 0.001)  # It takes its time, but spares the CPU.
                nodes += 1
            mood, hope = turn.options["Mood"], turn.options["Hope"]
            turn.info(nodes=nodes, depth=len(turn.moves), score=hope, string=mood)
            return position.legal_moves()[0]

    run_bot(Thinker(), name="thinker", games=["ultimate"])
"""


def write_bot(scratch, source):
    (path := scratch / "my bot.py").write_text(dedent(source))
    return path


def test_one_function_is_a_bot_and_its_prints_do_no_harm(scratch):
    bot = python_bot(write_bot(scratch, FIRST_MOVE))
    done = oxo("match", bot, scripted(), "--game", "oxo-c", *IN_PROCESS)
    assert {record.reason for record in stored()} <= {"target", "exhausted"}
    assert stored()[0].players == ("my bot", "scripted")
    assert "not messages" not in done.stderr


def test_a_bot_class_has_options_limits_and_info(scratch):
    flags = ["--game", "ultimate", "--nodes", 7, "--games", 1, "--set", "thinker.mood=wild"]
    flags += ["--set", "thinker.hope=.25"]
    done = oxo("match", python_bot(write_bot(scratch, THINKER)), scripted(), *flags, *IN_PROCESS)
    assert "thinker: warming up" in done.stderr
    assert stored()[0].info[6] == {"nodes": 7, "depth": 6, "score": 0.25, "string": "Wild"}
    assert stored()[0].options[0]["Hope"] == 0.25


def test_a_float_option_is_a_float_and_may_change_between_games():
    class Tuned(Bot):
        options = (Option("C", "float", 1), Option("Depth", "spin", 1))

        def choose(self, position, turn):
            seen.append(f"{turn.options['C']} {turn.options['Depth']}")
            return "e5"

    seen, start = [], get_game("ultimate").start().fen()
    bot = BotDriver(Tuned(), Connection(-1, read=None, write=len))
    for settings in ({}, {"C": 2, "Depth": 2}, {"C": 1e-7}):
        for setting in settings.items():
            bot.handle(oxi.SetOption(*setting))
        bot.handle(oxi.NewGame("1", "ultimate", 0, ("a", "b"), False))
        bot.handle(oxi.Position("1", start, 0, []))
        bot.handle(oxi.Go(1, "1", ["e5"]))
    assert seen == ["1.0 1", "2.0 2", "1e-07 2"]


def test_a_kit_bot_that_connects_to_a_match_has_its_options(scratch):
    match = ["match", "remote:thinker", scripted(), "--listen", "127.0.0.1:0", "--games", 1]
    flags = ["--game", "ultimate", "--nodes", 1, "--set", "thinker.hope=.25"]
    with running(*OXO, *match, *flags) as runner:
        address = next(line for line in runner.stdout if "listening" in line).split()[-1]
        with running(sys.executable, write_bot(scratch, THINKER), "--connect", address):
            assert runner.wait(PATIENCE_S) == 0
    assert {info["score"] for info in stored()[0].info if info} == {0.25}


def test_a_searching_kit_bot_conforms(scratch):
    assert "ok    answers `stop`" in oxo("check", python_bot(write_bot(scratch, THINKER))).stdout


@pytest.mark.expects_traceback("IndexError")
def test_a_bot_that_raises_loses_and_its_traceback_is_shown(scratch):
    bot = python_bot(write_bot(scratch, FIRST_MOVE.replace("[0]", "[999]")))
    assert "IndexError" in oxo("match", bot, scripted(), "--games", 1, *IN_PROCESS).stderr
    assert (stored()[0].winner, stored()[0].reason) == (1, "disconnect")


def test_the_same_file_plays_on_a_server(shared_server):
    flags = [
        "--connect",
        shared_server.address,
        "--seek",
        "oxo-a",
        "--opponent",
        "random",
        "--games",
        2,
    ]
    with running(sys.executable, EXAMPLES / "kit_bot.py", *flags) as bot:
        assert bot.communicate()[0].count("against random") == 2
        assert bot.returncode == 0
    assert [record.players for record in stored(shared_server.db)] == [
        ("opportunist", "random")
    ] * 2


@pytest.mark.parametrize(
    ("error", "detail", "cause"),
    [
        (IllegalMoveError("/my/key"), "raised IllegalMoveError", "crash"),
        (MemoryError(), "raised MemoryError", "memory"),
        (SystemExit("/my/key"), "exited", "crash"),
    ],
)
def test_a_bot_that_raises_tells_the_server_at_once(
    shared_server, scratch, monkeypatch, error, detail, cause
):
    def choose(position):
        raise error

    sent = []
    monkeypatch.setattr(driver, "encode", lambda said: sent.append(said) or encode(said))
    name = type(error).__name__
    (scratch / "token").write_text(shared_server.register(name))
    flags = ["--connect", shared_server.address, "--name", name, "--token-file", "token"]
    with pytest.raises(type(error)) as caught:
        run_bot(choose, argv=[*flags, "--seek", "ultimate", "--opponent", "random"])
    assert caught.value is error
    assert sent[-2:] == [Resign(None, detail, cause), Quit()]
    (record,) = wait_until(
        lambda: [r for r in stored(shared_server.db) if name in r.players and r.winner is not None]
    )
    assert (record.winner, record.detail == f"{name} quit") == (1, False)


def test_it_accepts_only_the_challenges_that_its_flags_allow(shared_server):
    flags = ["--connect", shared_server.address, "--name", "picky", "--games", 1]
    flags += ["--accept-game", "Ultimate", "--max-tc", "600+5"]
    with running(sys.executable, EXAMPLES / "kit_bot.py", *flags) as bot:
        assert "waiting for challenges" in bot.stdout.readline()
        ann = shared_server.join("challenger")
        for game, tc in (("oxomium", "600"), ("ultimate", "601")):
            ann.send("seek", game=game, opponent="picky", tc=tc)
            assert ann.until("error")["code"] == "declined"
        ann.send("seek", game="ultimate", opponent="picky")
        ann.until("go")
        ann.send("resign")
        assert bot.wait() == 0


def test_a_refused_seek_ends_the_bot_with_the_cause(shared_server):
    flags = ["--connect", shared_server.address, "--seek", "chess"]
    with running(sys.executable, EXAMPLES / "kit_bot.py", *flags) as bot:
        assert "unknown game 'chess'" in bot.communicate()[1]
        assert bot.returncode == 1


def test_a_lost_connection_is_reported_with_its_cause():
    def fail(_):
        raise ConnectionResetError(errno.ECONNRESET, "reset by the test")

    connection = Connection(-1, read=fail, write=fail)
    lost = Quit("the connection was lost: reset by the test")
    assert connection.receive() == lost
    connection.send(ReadyOk())
    assert list(connection.unread) == [lost]


def test_the_kit_loads_nothing_heavy():
    code = "import json, sys, oxo_clients; print(json.dumps(list(sys.modules)))"
    loaded = json.loads(subprocess.check_output([sys.executable, "-c", code]))
    assert not {"trio", "numba", "numpy", "cyclopts", "rich", "oxo_server"} & set(loaded)


def test_the_seed_repeats_a_kit_bots_games():
    for db in ("a.db", "b.db"):
        bot = python_bot(EXAMPLES / "kit_bot.py")
        oxo_json("match", bot, bot, "--seed", 5, "--games", 2, "--concurrency", 1, "--db", db)
    assert [r.moves for r in stored("a.db")] == [r.moves for r in stored("b.db")]
