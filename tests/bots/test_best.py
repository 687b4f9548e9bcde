"""What is special to `best`. tests/bots/test_search.py has what it shares with `mcts`."""

from concurrent.futures import ThreadPoolExecutor
from random import Random
from types import SimpleNamespace

import pytest

from oxo_bots.best.analysis import Analyser, SearchLimits
from oxo_bots.best.forced_win import forced_win_move
from oxo_bots.best.levels import LEVELS
from oxo_bots.best.options import Settings
from oxo_bots.best.parallel import HelperThread
from oxo_bots.greedy import GreedyBot
from oxo_engine import get_game
from tests.bots.support import (
    NEEDS_KERNELS,
    NESTED_GAMES,
    after,
    ask,
    make_turn,
    match_score,
    oxo_position,
    random_sheet_game,
)

pytestmark = NEEDS_KERNELS


@pytest.mark.parametrize("name", NESTED_GAMES)
def test_beats_mcts_at_the_nested_games(best, mcts, name):
    assert match_score(best, mcts, get_game(name), games=10, nodes=200) >= 0.9


def test_beats_greedy_at_oxo_on_sheets_that_it_has_never_seen(best):
    games = [random_sheet_game(name, Random(name)) for name in ("oxo-a", "oxo-b", "oxo-c", "oxo-d")]
    scores = [match_score(best, GreedyBot(), game, games=10, nodes=60) for game in games]
    assert sum(scores) / len(scores) >= 0.7


def test_a_pick_is_kept_from_a_small_chain_and_spent_to_prepare_a_large_one(best):
    assert ask(best, oxo_position("OX", cards="ppcr:ppcr"), 3000)[0] == "roll"
    # Nothing scores yet, but one O prepares a long chain, which `change` will most likely reach.
    # That wins, while to wait lets the opponent find the one point that it needs.
    rows = "..X.X.X./.......X/......../.......X/......../.......X"
    ready = oxo_position(rows, cards="pc:pc", score="10:14")
    move, _ = ask(best, ready, 3000)
    assert move.startswith("pick:O@")
    assert not ready.play(move).new_lines


def test_x_wins_oxomium_within_43_moves_against_every_defence(best):
    seen, lengths = set(), set()

    def attack(position, moves):
        # The strategy depends on the position, and on where O's eighth move was.
        if (key := (position, *moves[15:16])) in seen:
            return
        seen.add(key)
        move = best.choose(position, make_turn(moves=moves, nodes=1))
        position = position.play(move)
        if position.outcome:
            assert position.outcome.winner == 0
            lengths.add(len(moves) + 1)
        for reply in position.legal_moves():
            defended = position.play(reply)
            assert defended.outcome is None
            attack(defended, [*moves, move, reply])

    attack(get_game("oxomium").start(), [])
    assert (min(lengths), max(lengths)) == (29, 43)


def test_the_forced_win_is_used_only_where_it_holds():
    assert forced_win_move(after("oxomium", "e5 d4"), ["e5", "d4"]) == "b2"
    assert forced_win_move(after("ultimate", "e5 d4"), ["e5", "d4"]) is None
    assert forced_win_move(after("oxomium", "e5 d4"), []) is None
    assert forced_win_move(after("oxomium", "d4 b2"), ["d4", "b2"]) is None


def test_higher_levels_score_more(best, mcts):
    game = get_game("ultimate-count")
    low, middle, high = (
        match_score(best, mcts, game, games=16, nodes=500, Level=level) for level in (1, 3, 10)
    )
    assert low < middle < high


@pytest.mark.parametrize("level", LEVELS)
def test_a_level_limits_the_search_but_never_misses_a_win_in_one(best, level):
    assert ask(best, after("ultimate", "e5"), 10_000, Level=level)[1].nodes == min(
        LEVELS[level].max_nodes, 10_000
    )
    position = oxo_position("OX", phase="rolled", dice="OJ", score="14:14")
    assert ask(best, position, 10_000, Level=level)[0] == "O@c1"


@pytest.mark.parametrize("position", [after("ultimate", "a2 b4"), after("oxo-d", "roll =X7")])
def test_threads_share_the_nodes_and_give_a_legal_line_every_time(best, position):
    _, info = ask(best, position, 3001, Threads=8)
    assert info == ask(best, position, 3001, Threads=8)[1] != ask(best, position, 3001)[1]
    assert info.nodes == 3001
    for move in info.pv:
        position = position.play(move)


@pytest.mark.parametrize("position", [after("ultimate", "a2 b4"), after("oxo-d", "roll =X7")])
def test_threads_out_of_lockstep_all_search_and_stop_once_read(engine, position):
    search = engine.new_search(position.game, Settings(threads=2))
    search.set_root(position, [], Random(0))
    search.lockstep = False
    nodes = sum(search.run(128) for _ in range(20))
    root_moves = search.root_moves()
    assert nodes + search.run(0) > 20 * 64  # More than the main thread's share.
    assert root_moves == search.root_moves()


def test_a_helper_thread_that_nobody_stops_stops_by_itself():
    with ThreadPoolExecutor(1) as threads:
        helper = HelperThread(SimpleNamespace(run=lambda size: size), threads)
        helper.grant(slices=4, size=10)
    assert (helper.take_iteration_count(), helper.take_iteration_count()) == (40, 0)


@pytest.mark.parametrize("position", [after("ultimate", "e5"), after("oxo-d", "roll =JJ")])
def test_slicing_does_not_change_a_search(engine, position):
    def root_moves(slices):
        search = engine.new_search(position.game, Settings())
        search.set_root(position, [], Random(0))
        for size in slices:
            search.run(size * 64)
        return search.root_moves()

    assert root_moves([55]) == root_moves(range(1, 11))


@pytest.mark.parametrize(("name", "nodes"), [("ultimate", 400_000), ("oxo-all", 60_000)])
def test_a_search_goes_on_when_its_memory_is_full(engine, name, nodes):
    position = get_game(name).start()
    analyser = Analyser(engine, position.game, Settings(megabytes=16), SearchLimits(nodes=nodes))
    analysis = analyser.analyse(position)
    assert analysis.nodes == nodes
    assert 0.4 < analysis.score < 0.8
    for move in analysis.choices[0].line:
        position = position.play(move)


def test_a_roll_is_worth_the_average_of_its_outcomes(engine):
    # Only an O on a1 scores, and whoever scores wins.
    position = oxo_position(".XO", game="oxo-c", score="14:14").play("roll")
    analyser = Analyser(engine, position.game, Settings(), SearchLimits(nodes=27))
    before = analyser.analyse(position).score
    analyser = Analyser(engine, position.game, Settings(), SearchLimits(nodes=1))
    odds = {roll: 2 if roll.endswith("J") else 1 for roll in position.legal_moves()}
    outcomes = [share * analyser.analyse(position.play(roll)).score for roll, share in odds.items()]
    assert before == pytest.approx(sum(outcomes) / 30, abs=0.02)
    assert max(outcomes) == 2
