"""Each bot's depth, speed and use of time, from records with made-up times."""

from random import Random

import msgspec
import pytest
from msgspec.structs import replace

from oxo_cli.events.search_table import search_table
from oxo_engine import GAMES, GameRecord, Limit, Playthrough, get_game
from oxo_server.errors import StorageError
from oxo_server.events.search_statistics import ClosestCall, SearchStatistics
from oxo_server.model.time_use import replayed_seats, seats_to_move
from tests.commands import oxo, oxo_json, stored
from tests.events.support import entrant, make_job

MOVES = ["e5", "e4", "e2", "e6", "e8", "d4"]
CLOCK = Limit(time_ms=1000, inc_ms=100)


def record_of(times_ms, limit=CLOCK, **fields):
    defaults = {"game_id": "1-1", "game": "ultimate", "moves": MOVES[: len(times_ms)], "opening": 0}
    defaults |= {"winner": 0, "reason": "resign", "clock": limit and (limit, limit)}
    return GameRecord(format=1, players=("a", "b"), times_ms=times_ms, **defaults | fields)


def figures(*games, names="ab"):
    """A game is a record, or a record and the fields of its job."""
    statistics = SearchStatistics(names)
    for game in games:
        record, fields = game if isinstance(game, tuple) else (game, {})
        statistics.add(make_job(entrant("a"), entrant("b"), **fields), record)
    return statistics.players()


def cells(player):
    return [cell.strip() for cell in search_table([player])[1].split("  ") if cell]


@pytest.mark.usefixtures("scratch", "memory_bots")
def test_a_match_ends_with_the_figures_of_its_stored_games():
    shown = oxo("match", "cmd:searching a 500", "cmd:quick b 0", "--games", 4, "--seed", 1).stdout
    assert "Closest call" in shown
    a, b = oxo_json("resume")["search"]
    times = [
        ms
        for record in stored()
        for ms in record.times_ms[record.players.index("a") :: 2]
        if ms is not None
    ]
    assert (a["moves"], a["mean_depth"], b["nodes_per_second"]) == (len(times), 3, None)
    assert a["nodes_per_second"] == pytest.approx(500 * len(times) / sum(times) * 1000, rel=1e-3)
    assert f"{a['nodes_per_second']:,.0f}" in shown


def test_the_figures_follow_the_player_through_both_seats():
    infos = [None, {"depth": 9}, {"depth": 4, "nodes": 3000}, None, {"depth": 7}, None]
    first = record_of([None, 10, 200, 30, 600, 20], opening=1, info=infos)
    second = record_of([5, 100], game_id="1-2", info=[None, {"depth": 1, "nodes": 6000}])
    a, b, c = figures(first, (second, {"players": (2, 0)}), names="abc")
    assert (a.moves, a.time_ms, a.ms_per_move, a.ms_per_game) == (3, 900, 300, 450)
    assert (a.mean_depth, a.nodes_per_second) == (4, pytest.approx(9000 / 0.3))
    assert a.closest_call == ClosestCall("1-1", 4, 1000 - 200 + 100 - 600, lost=False)
    assert cells(a) == ["a", "4.0", "30,000", "300.0 ms", "450.0 ms", "300.0 ms left in game 1-1"]
    assert (b.mean_depth, b.nodes_per_second, b.time_ms, c.time_ms) == (9, None, 60, 5)


def test_an_oxo_turn_has_several_moves_and_one_increment():
    moves = ["roll", "=O1", "O@a1", "end", "roll", "=X2", "X@b1", "end", "roll"]
    times = [300, None, 300, 300, 1, None, 1, 1, 150]
    a, b = figures(record_of(times, game="oxo-b", moves=moves))
    assert (a.moves, b.moves) == (4, 3)
    assert a.closest_call == ClosestCall("1-1", 8, 1000 - 900 + 100 - 150, lost=False)


@pytest.mark.parametrize(
    ("limit", "ply", "left_ms", "text"),
    [
        (Limit(movetime_ms=100, grace_ms=900), 2, -20, "-20.0 ms left in game 1-1, within the"),
        (Limit(time_ms=60_000, movetime_ms=2000), 0, 1100, "1.10 s left"),
        (Limit(time_ms=1100, movetime_ms=2000), 4, 79.96, "80.0 ms left"),
        (Limit(time_ms=1020), 4, -0.04, "-0.04 ms left"),
    ],
)
def test_the_closest_call_is_against_whichever_limit_applied(limit, ply, left_ms, text):
    a, _ = figures(record_of([900, 0, 120, 0, 0.04], limit))
    assert a.closest_call == ClosestCall("1-1", ply, left_ms, lost=False)
    assert text in search_table([a])[1]


@pytest.mark.parametrize("limit", [Limit(nodes=5), None])
def test_without_a_limit_in_time_no_call_is_close(limit):
    a, _ = figures(record_of([1, 1], limit))
    assert cells(a) == ["a", "-", "-", "1.0 ms", "1.0 ms", "-"]


@pytest.mark.parametrize(("first_ms", "left_ms"), [(1, 1000), (1200, 700)])
def test_free_time_for_starting_is_not_on_the_clock(first_ms, left_ms):
    player, _ = figures(record_of([first_ms, 1], replace(CLOCK, grace_ms=900)))
    assert player.closest_call.left_ms == left_ms


def test_the_first_loss_on_time_is_closer_than_any_move():
    losses = [(record_of([1], game_id=f"1-{n}", reason="time"), {"number": n}) for n in (10, 9, 11)]
    a, b = figures(*losses, record_of([1, 1050]))
    assert b.closest_call == ClosestCall("1-9", 1, None, lost=True)
    assert (cells(b)[-1], a.closest_call.lost) == ("lost on time in game 1-9", False)


@pytest.mark.parametrize("said", [-1, 0, 2**32 - 1, 2**63 - 1, "9", True, float("nan"), [3], None])
def test_nonsense_is_no_figure(said):
    a, _ = figures(record_of([1.5], info=[{"depth": said, "nodes": said}]))
    assert cells(a)[1:3] == ["-", "-"]
    assert msgspec.to_builtins(a)["nodes_per_second"] is None


def test_nodes_in_no_time_are_no_speed():
    assert figures(record_of([0], info=[{"nodes": 5}]))[0].nodes_per_second is None


def test_games_that_were_not_played_are_left_out():
    unplayed = [record_of([], forfeit=True), record_of([7], reason="aborted", winner=None)]
    assert search_table(figures(*unplayed)) == []
    assert figures(*unplayed, record_of([4]))[0].ms_per_game == 4


def test_a_damaged_record_is_named():
    with pytest.raises(StorageError, match="game 1-1 is damaged"):
        figures(record_of([1, 1], info=[{}]))


@pytest.mark.parametrize("name", GAMES)
def test_the_quick_count_of_seats_is_that_of_a_replay(name):
    random = Random(name)
    for _ in range(3):
        game = Playthrough(get_game(name), random.randbytes(32))
        while not game.position.outcome:
            game.play(random.choice(game.position.legal_moves()))
        record = replace(record_of([]), game=name, moves=game.moves)
        assert seats_to_move(record) == replayed_seats(record)
