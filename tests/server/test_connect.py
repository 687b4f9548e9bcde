import pytest

from tests.commands import EXAMPLES, OXO, oxo, python_bot, running, scripted, stored

pytestmark = pytest.mark.usefixtures("scratch")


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
def test_a_faulty_bot_loses_and_is_restarted(server, habit, reason, shown):
    flags = ["--seek", "oxomium", "--opponent", "random", "--tc", "0.5", "--games", 2]
    assert shown in oxo("connect", server.address, scripted(habit), *flags).stderr
    assert [(r.winner, r.reason) for r in stored(server.db)] == [(1, reason)] * 2


def test_a_chosen_name_that_is_taken_is_an_error(server):
    server.join("ann")
    assert "is taken" in oxo("connect", server.address, "ann=random", status=1).stderr


def test_a_server_that_is_gone_is_explained(server):
    server.process.kill()
    server.process.wait()
    assert "cannot connect to" in oxo("connect", server.address, "random", status=1).stderr
