"""The choices of `greedy`."""

import subprocess
import sys
from random import Random

import pytest

from oxo_bots.greedy import GreedyBot, greedy_moves
from oxo_bots.random_bot import RandomBot
from oxo_engine import get_game
from tests.bots.support import (
    NESTED_GAMES,
    OXO_GAMES,
    after,
    match_score,
    oxo_position,
    random_positions,
)


@pytest.mark.parametrize("name", NESTED_GAMES)
def test_never_misses_a_move_that_wins_the_game(name):
    random, chances = Random(1), 0
    for _ in range(10):
        for position in random_positions(get_game(name), random):
            outcomes = {move: position.play(move).outcome for move in position.legal_moves()}
            wins = {move for move, end in outcomes.items() if end and end.winner == position.seat}
            if wins:
                chances += 1
                assert set(greedy_moves(position)) <= wins
    assert chances


def test_wins_a_board():
    assert greedy_moves(after("ultimate", "d4 b2 e4 e2")) == ["f4"]


def test_strikes_before_anything_else():
    assert greedy_moves(oxo_position("OXO/OX", old_lines="a1-c1")) == ["a1-c1"]


def test_takes_the_mark_that_forms_most_lines():
    position = oxo_position("OX.XO///O.O", phase="rolled", dice="JJ")
    assert greedy_moves(position) == ["O@c1"]


def test_spends_a_pick_only_to_score():
    assert greedy_moves(oxo_position("OX", cards="pp:pp")) == ["pick:O@c1"]
    assert greedy_moves(oxo_position("O", cards="pp:pp")) == ["roll"]


def test_spoils_a_completion_that_it_cannot_take():
    assert greedy_moves(oxo_position("OX", phase="rolled", dice="XJ")) == ["X@c1"]


def test_leaves_no_completion_if_it_can():
    position = oxo_position("X", phase="rolled", dice="OJ")
    moves = greedy_moves(oxo_position("O", phase="rolled", dice="XJ"))
    assert set(position.legal_moves()) == set(greedy_moves(position))
    assert len(moves) == 60
    assert not {"X@b1", "X@a2", "X@b2"} & set(moves)


@pytest.mark.parametrize("name", NESTED_GAMES + OXO_GAMES)
def test_beats_random(name):
    games = 30 if name in NESTED_GAMES else 4
    assert match_score(GreedyBot(), RandomBot(), get_game(name), games=games, nodes=1) > 0.6


def test_oxo_starts_and_every_bot_answers_oxi_without_the_heavy_libraries():
    bots = "oxo_bots.random_bot, oxo_bots.greedy, oxo_bots.mcts.bot, oxo_bots.best.bot"
    heavy = {"numpy", "numba", "llvmlite"}
    script = f"import sys, oxo_cli, {bots}; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
