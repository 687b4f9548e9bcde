"""From a policy back to the arena: `policy_bot`, and the example that trains one."""

import runpy
import subprocess
import sys

import pytest

from oxo_engine import IllegalMoveError, get_game
from oxo_envs import get_encoding, policy_bot
from tests.bots.support import NEEDS_KERNELS, make_turn
from tests.commands import EXAMPLES, oxo, oxo_json, python_bot, stored
from tests.contest.support import QUICK, needs_sandbox
from tests.envs.support import game_named

pytestmark = pytest.mark.usefixtures("scratch")

LAST_ACTION = """
import oxo_envs
from oxo_clients import run_bot

run_bot(oxo_envs.policy_bot(lambda observation, mask: mask.nonzero()[0][-1]))
"""


def test_a_policy_sees_the_encoding_of_the_boards_in_play():
    start, seen = game_named("own-oxo-d").start(), []
    encoding = get_encoding(start.game)
    bot = policy_bot(lambda *arrays: seen.extend(arrays) or encoding.action_of("roll"))
    bot.new_game(start.game)
    assert bot.choose(start, make_turn()) == "roll"
    assert encoding.position_of(seen[0], 0) == start
    assert (seen[1] == encoding.mask(start)).all()


@pytest.mark.parametrize(
    ("answer", "message"),
    [(0, "forbids action 0, a1: you must play in board 5"), ((40, None), r"not \(40, None\)")],
)
def test_a_wrong_action_is_an_error_and_is_not_replaced(answer, message):
    with pytest.raises(IllegalMoveError, match=message):
        policy_bot(lambda *_: answer).choose(get_game("oxomium").start(), make_turn())


def test_the_package_imports_nothing_heavy():
    heavy = {"numba", "oxo_bots", "gymnasium", "pettingzoo", "trio", "scipy"}
    script = f"import sys, oxo_envs; print({heavy} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@needs_sandbox
def test_a_policy_plays_in_a_contest(scratch):
    (scratch / "field").mkdir()
    for name in "ada", "bob":
        (scratch / "field" / f"{name}.py").write_text(LAST_ACTION)
    oxo("contest", "field", *QUICK, "--games", 1)
    assert {record.reason for record in stored()} <= {"line", "exhausted"}
    assert stored()


@NEEDS_KERNELS
def test_a_short_run_of_the_example_learns(monkeypatch):
    """A random player scores about 14% against `greedy`, and this run about 60%."""
    example = EXAMPLES / "learner.py"
    monkeypatch.setattr(sys, "argv", ["learner.py", "--train", "--updates", "400"])
    runpy.run_path(str(example), run_name="__main__")
    flags = "--game", "ultimate", "--games", 80, "--seed", 1
    result = oxo_json("match", python_bot(example), "greedy", *flags)
    assert result["wins"] + result["draws"] / 2 >= 0.35 * 80
    assert not any(result["faults"])
