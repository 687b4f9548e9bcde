"""The house bots as processes."""

import pytest

from oxo_bots import HOUSE_BOTS
from oxo_engine import Playthrough, get_game
from oxo_server.launch.program import Program
from tests.bots.process import BotProcess
from tests.bots.support import NEEDS_KERNELS, after

pytestmark = [NEEDS_KERNELS, pytest.mark.usefixtures("engine")]

ENDLESS = 10**15


@pytest.fixture(scope="module")
def shared_bot():
    """Gives every test the same process for a bot, because `best` takes a second to start."""
    bots = {}

    def get(name):
        if name not in bots:
            bots[name] = BotProcess(Program("house", (name,)).command)
        for option in bots[name].identity["options"]:
            bots[name].send("setoption", name=option["name"], value=option["default"])
        return bots[name]

    yield get
    for bot in bots.values():
        bot.kill()


def self_play(bot, name, seed, max_moves=10**6, **limits):
    """Play a game, and return each move with its `info`."""
    playthrough, answers, sent = Playthrough(get_game(name), bytes(32)), [], 0
    bot.new_game(playthrough.game, seed)
    while playthrough.position.outcome is None and len(answers) < max_moves:
        bot.go(playthrough.position, playthrough.moves[sent:], **limits)
        sent = len(playthrough.moves)
        answers.append(bot.answer())
        playthrough.play(answers[-1][0])
    return answers


@pytest.mark.parametrize("name", HOUSE_BOTS)
def test_a_seed_and_a_node_limit_fix_the_game(launch, shared_bot, name):
    games = ["oxomium", "oxo-d", "ultimate-count", "oxo-all"]
    first, second = launch(name), shared_bot(name)
    assert not any("compiling" in notice for notice in first.get_ready())
    played = {game: self_play(first, game, "a", nodes=200) for game in games}
    # In another order, after other games, and with a clock that is too long to matter.
    clock = {"time_ms": [10**7, 10**7], "inc_ms": 0}
    for game in reversed(games):
        assert self_play(second, game, "b", max_moves=20, nodes=50) != played[game][:20]
        assert self_play(second, game, "a", nodes=200, **clock) == played[game]


@pytest.mark.parametrize(("name", "threads"), [("mcts", 1), ("best", 1), ("best", 2)])
def test_a_long_search_reports_answers_pings_and_stops(shared_bot, name, threads):
    bot = shared_bot(name)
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
def test_a_time_limit_ends_a_search_that_nodes_would_not(shared_bot, name):
    bot = shared_bot(name)
    for limits in {"movetime_ms": 1}, {"movetime_ms": 5}, {"time_ms": [0, 0], "inc_ms": 0}:
        answers = self_play(bot, "ultimate", "a", nodes=ENDLESS, **limits)
        assert answers[0][1]["nodes"] > 0


@pytest.mark.parametrize(
    ("name", "declared"),
    [("mcts", "Seed MemoryMB"), ("best", "Seed Level Threads MemoryMB Networks")],
)
def test_the_options_are_declared_and_survive_any_value(shared_bot, name, declared):
    bot = shared_bot(name)
    assert [option["name"] for option in bot.identity["options"]] == declared.split()
    position = after("oxomium", "e5")
    for value in 16, -1, 2**62, "lots", 100:
        bot.send("setoption", name="MemoryMB", value=value)
        bot.send("setoption", name="Threads", value=value)
        bot.new_game(position.game)
        bot.go(position, nodes=1234)
        assert bot.answer()[1]["nodes"] == 1234
