"""What the searches find, in the test's own process and under node limits."""

from functools import cache
from random import Random

import pytest
from numba.core import event

from oxo_bots.greedy import GreedyBot
from oxo_bots.kernels import pool
from oxo_bots.mcts.engine import Searcher
from oxo_bots.mcts.games import kernels_for
from oxo_engine import get_game
from tests.bots.support import (
    NEEDS_KERNELS,
    NESTED_GAMES,
    OXO_GAMES,
    after,
    ask,
    match_score,
    oxo_position,
    random_positions,
    random_sheet_game,
)

pytestmark = [NEEDS_KERNELS, pytest.mark.usefixtures("kernels")]


def searcher_at(position, memory=None):
    searcher = Searcher(kernels_for(position.game), *(memory or pool.allocate(16)))
    searcher.set_root(position, [], seed=1)
    return searcher


@cache
def minimax(position):
    """The mover's result in a nested game."""
    if position.outcome:
        winner = position.outcome.winner
        return 0.5 if winner is None else float(winner == position.seat)
    return max(1 - minimax(position.play(move)) for move in position.legal_moves())


@pytest.mark.parametrize("name", NESTED_GAMES)
def test_proofs_agree_with_minimax(searching_bot, name):
    random, proven = Random(name), set()
    for _ in range(60):
        for position in random_positions(get_game(name), random):
            anywhere = position.game.read_fen(position.fen()[:-1] + "-")
            if len(anywhere.legal_moves()) <= 7 and len(position.legal_moves()) > 1:
                move, info = ask(searching_bot, position, 10**6)
                assert info.score == minimax(position) == 1 - minimax(position.play(move))
                assert info.nodes < 10**5
                proven.add(info.score)
                break
    assert proven == {0, 0.5, 1}


@pytest.mark.parametrize("name", NESTED_GAMES + OXO_GAMES)
def test_beats_greedy(mcts, name):
    games = 4 if name == "oxo-all" else 12
    assert match_score(mcts, GreedyBot(), get_game(name), games=games, nodes=300) >= 0.75


@pytest.mark.parametrize("name", NESTED_GAMES + OXO_GAMES)
def test_any_position_gets_a_legal_line_and_compiles_nothing(searching_bot, name):
    random = Random(name)
    games = [get_game(name)]
    if name in OXO_GAMES:
        games += [random_sheet_game(name, random) for _ in range(3)]
    with event.install_recorder("numba:compile") as compilations:
        for game in games:
            for position in random_positions(game, random):
                nodes = random.choice((1, 2, 100))
                move, info = ask(searching_bot, position, nodes)
                assert info.pv[0] == move
                assert info.nodes <= nodes
                for step in info.pv:
                    position = position.play(step)
    assert not compilations.buffer


def test_a_sheet_without_a_free_cell_is_played(searching_bot):
    position = get_game("oxo-b", layout=[["X"] * 8] * 8).start()
    assert ask(searching_bot, position, 100)[0] == "end"


def test_a_pick_is_kept_from_a_small_chain_and_spent_on_a_large_one(mcts):
    assert ask(mcts, oxo_position("OX", cards="p:-"), 3000)[0] == "roll"
    rich = oxo_position("OX...XO.///OX...XO.///OX...XO.", score="5:9", cards="p:p")
    assert ask(mcts, rich, 3000)[0].startswith("pick:O@")


def test_a_win_by_a_card_is_proven(searching_bot):
    position = oxo_position("OX", phase="rolled", dice="X1", score="14:14", cards="c:-")
    _, info = ask(searching_bot, position, 10**6)
    assert (info.pv, info.score) == (["change:O", "O@c1"], 1)
    assert info.nodes < 1000


def test_rolls_are_weighed_as_the_dice_fall():
    position = after("oxo-c", "roll")
    tree, nodes = memory = pool.allocate(16)
    searcher_at(position, memory=memory).run(3000)
    rolls = nodes[1 + nodes[pool.ROOT].address % tree.ring_size :][:27]
    assert rolls.visits.tolist() == ([100] * 8 + [200]) * 3


def test_strikes_and_chain_marks_take_no_search(searching_bot):
    position = oxo_position("OX///OX", phase="rolled", dice="OJ").play("O@c1")
    move, info = ask(searching_bot, position, 10**9)
    assert (move, info.nodes) == ("a1-c1", 0)
    move, info = ask(searching_bot, position.play(move), 10**9)
    assert move == "O@c4"
    assert info.nodes < 100


@pytest.mark.parametrize(("name", "moves"), [("oxomium", "e5 d4"), ("oxo-c", "roll =X7")])
def test_the_tree_is_kept_from_move_to_move(name, moves):
    searcher = searcher_at(after(name, ""))
    searcher.run(20_000)
    searcher.set_root(after(name, moves), moves.split(), seed=1)
    assert searcher.visits > 100


def test_the_tree_is_dropped_when_the_moves_do_not_lead_to_the_position():
    searcher = searcher_at(after("oxomium", ""))
    searcher.run(20_000)
    searcher.set_root(after("oxomium", "e5 f6"), ["e5", "d4"], seed=1)
    assert searcher.visits == 0


@pytest.mark.parametrize("position", [after("ultimate", "e5"), after("oxo-d", "roll =JJ")])
def test_slicing_does_not_change_a_search(position):
    whole, sliced = searcher_at(position), searcher_at(position)
    whole.run(5050)
    for iterations in range(1, 101):
        sliced.run(iterations)
    assert whole.report() == sliced.report()


@pytest.mark.parametrize(
    ("position", "iterations"),
    [(after("ultimate", "e5"), 300_000), (after("oxo-c", "roll =X7"), 30_000)],
)
def test_a_search_goes_on_when_its_memory_is_full(position, iterations):
    tree, _ = memory = pool.allocate(1)
    searcher = searcher_at(position, memory=memory)
    assert searcher.run(iterations) == iterations
    assert tree.front > 5 * tree.ring_size
    line = searcher.report().line
    assert len(line) > 1
    for move in line:
        position = position.play(move)
