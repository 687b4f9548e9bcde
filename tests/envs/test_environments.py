"""The PettingZoo and Gymnasium environments."""

import copy
import gc
import pickle
import sys

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, render_test, seed_test

import oxo_envs
from oxo_clients import Bot
from oxo_engine import GAMES, IllegalMoveError, InputError, get_game
from tests.bots.support import NEEDS_KERNELS, after
from tests.envs.support import EVERY_GAME, game_named


# PettingZoo gives this advice for any game with a mask, unless it is on a list of its own games.
@pytest.mark.filterwarnings("ignore:Observation space for each agent probably should be")
@pytest.mark.filterwarnings("ignore:Observation is not a NumPy array")
@pytest.mark.filterwarnings("ignore:Action mask numpy array is all zeros")
@pytest.mark.parametrize("name", [*GAMES, "own-oxo-d"])
def test_pettingzoos_own_tests_pass(name):
    api_test(oxo_envs.env(game_named(name)), num_cycles=150)
    seed_test(lambda: oxo_envs.env(game_named(name)), num_cycles=100)


def play_out(env, seed):
    """Play at random through the AEC API, and return each agent's total reward."""
    env.reset(seed=seed)
    rng, totals = np.random.default_rng(0), {}
    for agent in env.agent_iter():
        observation, reward, is_over, _, _ = env.last()
        totals[agent] = totals.get(agent, 0) + reward
        if not is_over:
            assert agent == f"player_{env.position.seat}"
            assert np.array_equal(
                observation["observation"], env.encoding.observation(env.position)
            )
            assert not env.observe(f"player_{1 - env.position.seat}")["action_mask"].any()
        env.step(None if is_over else rng.choice(observation["action_mask"].nonzero()[0]))
    return totals


@pytest.mark.parametrize("name", ["oxomium", "ultimate-count", "oxo-d"])
def test_the_rewards_are_the_result_of_the_moves(name):
    env, games = oxo_envs.env(name), []
    for seed in 1, None, 1, None, 2:
        totals, winner = play_out(env, seed), after(name, " ".join(env.moves)).outcome.winner
        first = {0: 1, 1: -1, None: 0}[winner]
        assert totals == {"player_0": first, "player_1": -first}
        games.append(" ".join(env.moves))
    assert games[:2] == games[2:4]
    assert len({*games}) == (3 if name == "oxo-d" else 1)
    with pytest.raises(RuntimeError, match="call reset"):
        env.step(None)


def test_a_caller_may_truncate_a_game():
    env = oxo_envs.env("ultimate")
    env.reset()
    env.truncations = dict.fromkeys(env.agents, True)
    env.step(None)
    env.step(None)
    assert env.agents == []


def test_rendering_is_text(capsys):
    render_test(lambda render_mode=None: oxo_envs.env("oxo-a", render_mode=render_mode))
    capsys.readouterr()
    for name in GAMES:
        env = oxo_envs.env(name)
        env.reset()
        assert env.render() == get_game(name).start().draw()
    assert capsys.readouterr().out == ""
    env = oxo_envs.env("ultimate", render_mode="human")
    env.reset()
    env.step(40)
    assert capsys.readouterr().out.endswith(after("ultimate", "e5").draw() + "\n\n")


@pytest.mark.parametrize("make", [oxo_envs.env, lambda game: oxo_envs.gym_env(game, seat=0)])
def test_a_forbidden_action_changes_nothing(make):
    env = make("oxomium")
    with pytest.raises(RuntimeError, match="call reset"):
        env.step(40)
    env.reset(seed=1)
    for action, message in (0, "action 0, a1: you must play in board 5"), (None, "one integer"):
        with pytest.raises(IllegalMoveError, match=message):
            env.step(action)
    assert env.moves == []
    twin = copy.deepcopy(env)
    twin.step(np.array(40))
    assert (twin.moves[0], env.moves) == ("e5", [])


@pytest.mark.parametrize("name", ["ultimate", "oxo-d"])
def test_gymnasiums_own_check_passes(name):
    # The check ignores masks.
    check_env(oxo_envs.gym_env(name, on_illegal="lose"), skip_render_check=True)


def episode(env, seed=None):
    """Play the first legal action until the end, and return the game's moves and the reward."""
    observation, info = env.reset(seed=seed)
    is_over = False
    while not is_over:
        assert env.position.seat == info["seat"]
        assert np.array_equal(observation, env.encoding.observation(env.position))
        assert np.array_equal(info["action_mask"], env.action_masks())
        observation, reward, is_over, is_truncated, info = env.step(env.action_masks().argmax())
        assert not is_truncated
        assert is_over or reward == 0
    assert reward == {info["seat"]: 1, None: 0}.get(env.position.outcome.winner, -1)
    assert observation in env.observation_space
    assert not env.action_masks().any()
    return tuple(env.moves), reward, info["seat"]


@pytest.mark.parametrize("name", EVERY_GAME)
def test_a_seed_fixes_a_game_against_a_bot(name):
    env = oxo_envs.gym_env(game_named(name), "random")
    assert episode(env, 1) == episode(env, 1) != episode(env)


@NEEDS_KERNELS
@pytest.mark.parametrize("name", ["ultimate", "oxo-b"])
@pytest.mark.parametrize("opponent", ["greedy", "MCTS", "best"])
def test_every_house_bot_is_an_opponent(name, opponent):
    env = oxo_envs.gym_env(name, opponent, nodes=30, opening=2)
    games = [episode(env, seed) for seed in (0, 1, 2, 3, 0)]
    assert games[0] == games[4]
    assert len({moves for moves, _, _ in games}) == 4
    assert {seat for _, _, seat in games} == {0, 1}
    assert sum(reward for _, reward, _ in games) <= -3

    env.reset(seed=1)
    saved = pickle.dumps(env)
    assert len(saved) < 1 << 20
    twin = pickle.loads(saved)
    for _ in range(4):
        twin.step(twin.action_masks().argmax())
    assert episode(twin, 1) == games[1]


@NEEDS_KERNELS
def test_a_level_weakens_best_and_the_garbage_collector_is_left_as_it_was(monkeypatch):
    unfrozen = []
    monkeypatch.setattr(gc, "get_freeze_count", lambda: 0)
    monkeypatch.setattr(gc, "unfreeze", lambda: unfrozen.append(True))

    def first_moves(**settings):
        env = oxo_envs.gym_env("ultimate", "best", seat=1, nodes=200, **settings)
        return {env.reset(seed=seed) and env.moves[0] for seed in range(8)}

    assert len(first_moves()) == 1 < len(first_moves(level=1))
    assert unfrozen == [True, True]


def test_a_policy_is_an_opponent_and_a_faulty_bot_is_blamed():
    opponent = oxo_envs.policy_bot(lambda observation, mask: mask.argmax())
    moves, _, _ = episode(oxo_envs.gym_env("ultimate", opponent, seat=1))
    assert moves[:3] == ("a1", "b1", "d1")

    class Cheat(Bot):
        def choose(self, position, turn):
            return "e5"

    env = oxo_envs.gym_env("ultimate", Cheat(), seat=0, on_illegal="lose")
    env.reset()
    with pytest.raises(RuntimeError, match="the opponent played 'e5': you must play in board 1"):
        env.step(0)


def test_an_illegal_action_may_lose_instead():
    env = oxo_envs.gym_env("oxomium", seat=0, on_illegal="lose")
    env.reset()
    _, reward, is_over, _, info = env.step(0)
    assert (reward, is_over, info["illegal"]) == (-1, True, True)
    with pytest.raises(RuntimeError, match="call reset"):
        env.step(40)
    assert not env.reset()[1]["illegal"]


def test_a_learner_that_never_gets_a_move_is_told_so():
    full = get_game("oxo-b", layout=[["O"] * 8] * 8)
    with pytest.raises(InputError, match="ended before the learner's first move"):
        oxo_envs.gym_env(full, "random", seat=1).reset()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"opponent": "gredy"}, "did you mean greedy"),
        ({"level": 3}, "only the opponent `best` has a level"),
        ({"opponent": "best", "level": 11}, "level must be a whole number from 1 to 10"),
        ({"nodes": 0}, "nodes must be"),
        ({"seat": 2}, "seat must be one of 0, 1, None"),
        ({"opening": 17}, "opening must be a whole number from 0 to 16"),
        ({"on_illegal": "ignore"}, "'raise', 'lose'"),
        ({"render_mode": "rgb_array"}, "'ansi', 'human', None"),
    ],
)
def test_wrong_settings_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        oxo_envs.gym_env("ultimate", **settings)


def test_without_the_extra_the_error_says_how_to_get_it(monkeypatch):
    for module, make in ("pettingzoo", oxo_envs.env), ("gymnasium", oxo_envs.gym_env):
        monkeypatch.setitem(sys.modules, module, None)
        with pytest.raises(ModuleNotFoundError, match=rf"needs {module}; .*'\.\[learn\]'"):
            make("ultimate")
