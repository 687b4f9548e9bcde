"""The house bots as processes."""

import pytest

from oxo_bots import HOUSE_BOTS
from oxo_engine import Playthrough, get_game
from tests.bots.support import NEEDS_KERNELS, after

pytestmark = [NEEDS_KERNELS, pytest.mark.usefixtures("engine")]

ENDLESS = 10**15


def self_play(bot, name, seed, **limits):
    """Each move of a game, with its `info`."""
    playthrough, answers, sent = Playthrough(get_game(name), bytes(32)), [], 0
    bot.new_game(playthrough.game, seed)
    while playthrough.position.outcome is None:
        bot.go(playthrough.position, playthrough.moves[sent:], **limits)
        sent = len(playthrough.moves)
        answers.append(bot.answer())
        playthrough.play(answers[-1][0])
    return answers


@pytest.mark.parametrize("name", HOUSE_BOTS)
def test_a_seed_and_a_node_limit_fix_the_game(launch, name):
    games = ["oxomium", "oxo-d", "ultimate-count", "oxo-all"]
    first, second = launch(name), launch(name)
    played = {game: self_play(first, game, "a", nodes=200) for game in games}
    # In another order, after other games, and with a clock that is too long to matter.
    clock = {"time_ms": [10**7, 10**7], "inc_ms": 0}
    for game in reversed(games):
        assert self_play(second, game, "b", nodes=50) != played[game]
        assert self_play(second, game, "a", nodes=200, **clock) == played[game]


@pytest.mark.parametrize(("name", "threads"), [("mcts", 1), ("best", 1), ("best", 2)])
def test_a_long_search_reports_answers_pings_and_stops(launch, name, threads):
    bot = launch(name)
    bot.send("setoption", name="Threads", value=threads)
    for position in after("ultimate", ""), after("oxo-all", "roll =JJ"):
        bot.new_game(position.game)
        bot.go(position, nodes=ENDLESS)
        (progress,) = bot.read_through("info")
        bot.send("isready")
        bot.read_through("readyok")
        bot.send("stop")
        move, info = bot.answer()
        assert move == info["pv"][0] in position.legal_moves()
        assert info["nodes"] >= progress["nodes"] > 0
        assert info["depth"] >= len(info["pv"])
        assert 0 < info["score"] < 1


@pytest.mark.parametrize("name", ["mcts", "best"])
def test_a_time_limit_ends_a_search_that_nodes_would_not(launch, name):
    bot = launch(name)
    for limits in {"movetime_ms": 1}, {"movetime_ms": 5}, {"time_ms": [0, 0], "inc_ms": 0}:
        answers = self_play(bot, "ultimate", "a", nodes=ENDLESS, **limits)
        assert answers[0][1]["nodes"] > 0


@pytest.mark.parametrize(
    ("name", "declared"),
    [("mcts", "Seed MemoryMB"), ("best", "Seed Level Threads MemoryMB Networks")],
)
def test_the_options_are_declared_and_survive_any_value(launch, name, declared):
    bot = launch(name)
    assert [option["name"] for option in bot.identity["options"]] == declared.split()
    position = after("oxomium", "e5")
    for value in 16, -1, 2**62, "lots", 100:
        bot.send("setoption", name="MemoryMB", value=value)
        bot.send("setoption", name="Threads", value=value)
        bot.new_game(position.game)
        bot.go(position, nodes=1234)
        assert bot.answer()[1]["nodes"] == 1234
