"""The arithmetic of time management. Nothing here reads a clock."""

import pytest

from oxo_bots.mcts.search_loop import MovesToGo, may_save_time, move_budget_ms, next_slice
from tests.bots.support import make_turn


@pytest.mark.parametrize("movetime", [1, 5, 20, 1000])
def test_the_budget_is_inside_movetime(movetime):
    turn = make_turn(movetime_ms=movetime, time_ms=(600_000, 1), inc_ms=100)
    assert movetime - 2 < move_budget_ms(turn, MovesToGo(20, 1)) < movetime


@pytest.mark.parametrize(("clock", "increment"), [(1000, 10), (1000, 0), (50, 100), (60_000, 0)])
def test_a_clock_outlasts_turns_with_more_choices_than_expected(clock, increment):
    for turns_left in range(100, 0, -1):
        for _ in range(4):
            turn = make_turn(time_ms=(int(clock), 0), inc_ms=increment)
            clock -= move_budget_ms(turn, MovesToGo(turns_left + 8, 2))
            assert clock >= 19
        clock += increment


def test_time_is_saved_only_on_a_clock_without_a_node_limit():
    assert may_save_time(make_turn(time_ms=(1000, 1000), inc_ms=0))
    assert not may_save_time(make_turn(time_ms=(1000, 1000), inc_ms=0, nodes=100))
    assert not may_save_time(make_turn(movetime_ms=100))


def test_a_slice_fits_the_time_that_is_left():
    assert next_slice(1000, last_ms=2.0, left_ms=50.0) == 500
    assert next_slice(1000, last_ms=1.0, left_ms=0.5) == 250
    assert next_slice(32, last_ms=0.0, left_ms=50.0) == 128
    assert next_slice(32, last_ms=500.0, left_ms=0.01) == 1
