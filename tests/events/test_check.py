import pytest

from tests.commands import oxo, scripted

pytestmark = pytest.mark.usefixtures("scratch")


@pytest.mark.parametrize("bot", ["random", "greedy", "mcts"])
def test_the_house_bots_conform(bot):
    report = oxo("check", bot, "--margin", 1000).stdout.splitlines()
    assert all(line.startswith("ok") for line in report[:-1] if "ompil" not in line)
    assert "ok    plays oxo-all" in report


@pytest.mark.parametrize(
    ("habit", "advice"),
    [
        ("stillborn", "no module named brains"),
        ("mute", "answer `oxi`"),
        ("unflushed=all", "came only when it exited, so it must flush"),
        ("unflushed=bestmove", "came only when it exited, so it must flush"),
        ("unready", "answer every `isready`"),
        ("slow=0.3", "over time"),
        ("ponder", "ignores `stop`"),
        ("cheat=a1", "you must play in board 5"),
        ("crash", "exited with status 3"),
        ("wrong-id", "dropped as stale"),
        ("twice", "exactly once"),
        ("strict", "that you do not know"),
    ],
)
def test_a_slip_is_named(habit, advice):
    assert advice in oxo("check", scripted(habit), "--timeout", 1.5, status=1).stdout


def test_what_costs_no_game_is_only_noted():
    report = oxo("check", scripted("noisy", "name=a/b"), "--game", "ultimate").stdout
    assert "note  stray output" in report
    assert "would call it a_b" in report
