"""`Batch`, held to `oxo_engine` step by step."""

import copy
import pickle
from collections import Counter
from random import Random

import numpy as np
import pytest
from scipy.stats import chisquare

from oxo_engine import IllegalMoveError, InputError, get_game
from oxo_envs import Batch
from tests.bots.support import NEEDS_KERNELS
from tests.envs.support import EVERY_GAME, game_named, varied_move

pytestmark = NEEDS_KERNELS


def dice_of(batch, row):
    first = batch.encoding.planes.index("die_o")
    shown = batch.observations[row, first : first + 10, 0, 0]
    return "".join(
        "J" if lit.all() else faces[lit.argmax()]
        for lit, faces in ((shown[:2], "OX"), (shown[2:], "12345678"))
    )


def follow(batch, steps, choose):
    """Play the same moves and rolls in the engine, compare everything, and return the endings."""
    encoding, start, endings = batch.encoding, batch.encoding.game.start(), []
    positions = [start] * len(batch)
    for _ in range(steps):
        assert np.array_equal(batch.observations, encoding.observations(positions))
        assert np.array_equal(batch.masks, encoding.masks(positions))
        assert batch.seats.tolist() == [position.seat for position in positions]
        moves = [choose(row, position) for row, position in enumerate(positions)]
        rewards, done = batch.step([*map(batch.action_of, moves)])
        for row, move in enumerate(moves):
            position = positions[row].play(move)
            if position.awaits_roll:
                position = position.play("=" + dice_of(batch, row)[bool(position.dice) :])
            winner = position.outcome and position.outcome.winner
            assert rewards[row].tolist() == {0: [1, -1], 1: [-1, 1], None: [0, 0]}[winner]
            assert done[row] == bool(position.outcome)
            endings += [position] if position.outcome else []
            positions[row] = start if position.outcome else position
    assert [*map(batch.position, range(len(batch)))] == positions
    return endings


@pytest.mark.parametrize("name", EVERY_GAME)
def test_every_step_is_the_engines(name):
    random, (size, steps) = Random(name), (4, 900) if "all" in name else (16, 400)

    def choose(row, position):
        # A row never strikes, seldom does, or does as often as it makes any other kind of move.
        return varied_move(position, random, strikes=random.random() < (0, 0.1, 1, 1)[row % 4])

    endings = follow(Batch(game_named(name), size, seed=1), steps, choose)
    reasons = {position.outcome.reason for position in endings}
    assert "exhausted" in reasons
    if name in ("oxomium", "ultimate", "own-oxo-all"):
        assert len(reasons) == 2
    if "oxo-" in name:
        assert any(position.old_lines for position in endings)


def test_a_strike_that_reaches_the_target_wins_in_mid_turn():
    layout = [["O", "X", "1", "X", "O", "X", "2", "3"]] * 8
    random = Random(1)
    batch = Batch(get_game("oxo-b", layout=layout), 8, seed=1)
    endings = follow(batch, 150, lambda _, position: varied_move(position, random))
    assert {position.outcome.winner for position in endings if 15 in position.score} == {0, 1}


def test_the_dice_and_the_random_actions_are_fair():
    layout = [["1"] * 8] * 8  # Most rolls miss, so that the number die is rolled alone.
    game = get_game("oxo-b", layout=layout)
    batch, roll = Batch(game, 6000, seed=1), "roll"
    counts = np.bincount(batch.random_actions())[batch.masks[0].nonzero()]
    assert counts.sum() == len(batch)
    assert chisquare(counts).pvalue > 0.001

    batch.step(np.full(len(batch), batch.action_of(roll)))
    both = [dice_of(batch, row) for row in range(len(batch))]
    missed = batch.masks[:, batch.action_of(roll)]
    batch.step(np.where(missed, batch.action_of(roll), batch.random_actions()))
    alone = {row: dice_of(batch, row) for row in missed.nonzero()[0]}
    assert all(dice[0] == both[row][0] for row, dice in alone.items())
    rolling = game.start().play(roll)
    for position, rolls in (
        (rolling, both),
        (rolling.play("=O2").play(roll), [dice[1] for dice in alone.values()]),
    ):
        counts, odds = Counter(rolls), position.roll_probabilities()
        expected = [len(rolls) * chance for chance in odds.values()]
        assert chisquare([counts[each[1:]] for each in odds], expected).pvalue > 0.001


def trace(batch, steps=60, *, draws=False):
    seen = []
    for _ in range(steps):
        if draws:
            batch.random_actions()
        batch.step(batch.masks.argmax(1))
        seen.append(batch.observations)
    return np.stack(seen, 1)


def test_a_seed_fixes_each_rows_dice_whatever_the_size():
    games = trace(Batch("oxo-d", 4, seed=7))
    assert np.array_equal(trace(Batch("oxo-d", 9, seed=7), draws=True)[:4], games)
    others = [*games, *trace(Batch("oxo-d", 4, seed=8))]
    others += [*trace(Batch("oxo-d", 4)), *trace(Batch("oxo-d", 4))]
    assert len({game.tobytes() for game in others}) == 16


@pytest.mark.parametrize("name", ["ultimate", "oxo-d"])
def test_a_copy_has_the_same_future(name):
    batch = Batch(name, 4, seed=1)
    trace(batch, 10)
    copies = copy.copy(batch), copy.deepcopy(batch), pickle.loads(pickle.dumps(batch))
    future = trace(batch)
    assert all(np.array_equal(trace(each), future) for each in copies)


@pytest.mark.parametrize("name", ["oxomium", "oxo-d"])
def test_a_forbidden_action_changes_nothing(name):
    batch = Batch(name, 3, seed=1)
    untouched, legal = copy.deepcopy(batch), batch.masks.argmax(1)
    count, forbidden = batch.encoding.num_actions, batch.masks[2].argmin()
    batch.masks[:] = True  # The arrays are the caller's to change.
    for action, message in (
        (forbidden, f"in game 2 of the batch, the mask forbids action {forbidden}, .*: "),
        *((action, f"are 0 to {count - 1}, not {action}") for action in (-1, count, 2**40)),
    ):
        with pytest.raises(IllegalMoveError, match=message):
            batch.step([*legal[:2], action])
    with pytest.raises(IllegalMoveError, match=f"not {2**64 - 1}"):
        batch.step(np.array([*legal[:2], 2**64 - 1], np.uint64))
    for wrong in legal[:2], legal[:, None], legal.astype(float), legal > 0, ["e5"] * 3, None:
        with pytest.raises(InputError, match="step takes 3 integers"):
            batch.step(wrong)
    for each in batch, untouched:
        each.step(legal)
    assert np.array_equal(trace(batch), trace(untouched))


def test_actions_may_be_any_integers_and_old_arrays_stay_as_they_were():
    batch = Batch("ultimate", 2, seed=1)
    kept = batch.observations, batch.masks, batch.seats
    copies = copy.deepcopy(kept)
    batch.step(np.broadcast_to(np.uint8(40), 2))
    assert batch.position(1) == get_game("ultimate").start().play("e5")
    assert all(map(np.array_equal, kept, copies))


def test_sizes_seeds_and_rows_have_limits():
    for message, call in {
        "size of a batch of ultimate must be a whole number from 1": lambda: Batch("ultimate", 0),
        "from 1 to 69,905, not 100000": lambda: Batch("oxo-all", 100_000),
        "not 2.5": lambda: Batch("ultimate", 2.5),
        "seed must be": lambda: Batch("ultimate", 2, seed=-1),
        "row must be a whole number from 0 to 1": lambda: Batch("ultimate", 2).position(2),
    }.items():
        with pytest.raises(InputError, match=message):
            call()
