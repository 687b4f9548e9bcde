"""`oxo connect`."""

import socket
from pathlib import Path

import pytest

from oxo_protocol import Resign, encode
from tests.commands import EXAMPLES, OXO, oxo, python_bot, running, scripted, stored

pytestmark = pytest.mark.usefixtures("scratch")


# Its first two processes fail to get ready. The pool itself replaces the first, which was only
# started to identify the bot.
SLOW_STARTER = """
import json, sys

with open("starts", "a") as starts:
    starts.write(".")
    number = starts.tell()
for line in sys.stdin:
    kind = json.loads(line)["type"]
    if kind == "isready" and number <= 2:
        sys.exit(f"cold start number {number}")
    if reply := {"oxi": "id", "isready": "readyok", "go": "resign"}.get(kind):
        print(json.dumps({"type": reply, "name": "starter"}), flush=True)
"""


def test_a_connected_bot_accepts_challenges(server):
    with running(*OXO, "connect", server.address, "greedy") as bot:
        assert "connected as greedy-2" in bot.stdout.readline()
        ann = server.join("ann")
        for game in ("oxomium", "oxo-b"):
            ann.send("seek", game=game, opponent="greedy-2")
            assert ann.play_out()["reason"] in ("line", "target", "exhausted")
        assert [record.players for record in stored(server.db)] == [("ann", "greedy-2")] * 2
        server.process.terminate()
        assert "shutting down" in bot.communicate()[1]


def test_two_seeking_bots_meet(server):
    flags = ["--seek", "ultimate-count", "--games", 3]
    codingame = python_bot(EXAMPLES / "codingame_bot.py", kind="codingame")
    with running(*OXO, "connect", server.address, f"cg={codingame}", *flags) as first:
        oxo("connect", server.address, scripted("one-game"), *flags)
        assert first.wait() == 0
    assert [{*r.players} for r in stored(server.db)] == [{"cg", "scripted"}] * 3
    assert {record.reason for record in stored(server.db)} <= {"line", "exhausted"}


@pytest.mark.parametrize(
    ("habit", "reason", "shown"),
    [("crash", "resign", "my last"), ("cheat=a1", "resign", "board 5"), ("hang", "time", "")],
)
def test_a_faulty_bot_loses_and_is_restarted(shared_server, habit, reason, shown):
    server, before = shared_server, len(stored(shared_server.db))
    flags = ["--seek", "oxomium", "--opponent", "random", "--tc", "0.5", "--games", 2]
    assert shown in oxo("connect", server.address, scripted(habit), *flags).stderr
    assert [(r.winner, r.reason) for r in stored(server.db)[before:]] == [(1, reason)] * 2


@pytest.mark.parametrize(
    ("bot", "detail", "cause"),
    [
        (scripted("crash"), "exited with status 3", "crash"),
        (
            "codingame:sh -c 'read x; echo /my/key; cat >/dev/null'",
            "printed a line that is not a move",
            "illegal",
        ),
    ],
    ids=["crash", "garbage"],
)
def test_the_server_hears_how_a_bot_failed_but_not_its_output(
    shared_server, monkeypatch, bot, detail, cause
):
    sent = []
    monkeypatch.setattr("oxo_cli.connect.encode", lambda said: sent.append(said) or encode(said))
    flags = ["--seek", "ultimate", "--opponent", "random", "--games", 1]
    oxo("connect", shared_server.address, bot, *flags)
    assert sent[-1] == Resign(stored(shared_server.db)[-1].game_id, detail, cause)


def test_a_bot_that_fails_to_get_ready_is_restarted_with_the_cause(shared_server):
    Path("bot.py").write_text(SLOW_STARTER)
    flags = ["--seek", "oxomium", "--opponent", "random", "--games", 1]
    done = oxo("connect", shared_server.address, python_bot("bot.py"), *flags)
    assert "the bot is restarted, because it exited with status 1" in done.stderr
    assert "cold start number 2" in done.stderr
    assert "lost against random (resign)" in done.stdout


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--max-tc", "codingame"], "--max-tc is SECONDS+INCREMENT"),
        (["--accept-game", "chess"], "unknown game"),
        (["--max-tc", "60", "--seek", "oxomium"], "go without --seek"),
    ],
)
def test_a_bad_choice_of_challenges_is_refused(shared_server, flags, cause):
    assert cause in oxo("connect", shared_server.address, "random", *flags, status=2).stderr


def test_a_chosen_name_that_is_taken_is_an_error(shared_server):
    shared_server.join("ann")
    assert "is taken" in oxo("connect", shared_server.address, "ann=random", status=1).stderr


def test_a_server_that_is_gone_is_explained():
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{not_listening.getsockname()[1]}"
        assert "cannot connect to" in oxo("connect", address, "random", status=1).stderr
