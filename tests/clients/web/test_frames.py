"""What the web process tells the page about a position. These tests need no browser."""

import json
from random import Random

import pytest
from msgspec.structs import replace

from oxo_clients.web.frames import GameSoFar, verdict_of
from oxo_clients.web.live import FrameAdder
from oxo_clients.web.turns import turn_of
from oxo_engine import get_game
from oxo_protocol import NewGame, Position, Result, encode

DUTY = "On board A, your first mark goes next to the printed OXO."


def played(game, moves):
    so_far = GameSoFar(get_game(game))
    for move in moves.split():
        so_far.play(move)
    return so_far


def random_positions(game, games):
    for seed in range(games):
        position, random = get_game(game).start(), Random(seed)
        while not position.outcome:
            if not position.awaits_roll:
                yield position
            plain = [move for move in position.legal_moves() if not move.startswith("pick")]
            position = position.play(random.choice(plain))


def test_a_move_sends_the_opponent_to_the_boards_that_are_open_after_it():
    sends = turn_of(played("ultimate", "e4 e2 d4 b2 f4 h2").position)["sends"]
    assert sends["b8"] == [0, 1, 2, 3, 5, 6, 7, 8]
    assert sends["a7"] == [0]
    # This move wins the very board that it points to.
    sends = turn_of(played("ultimate", "e4 e2 e6 e8").position)["sends"]
    assert sends["e5"] == [0, 1, 2, 3, 5, 6, 7, 8]
    assert turn_of(played("oxomium", "e4 e2 e6 e8").position)["sends"]["e5"] == [4]


@pytest.mark.parametrize("game", ["oxo-a", "oxo-all"])
@pytest.mark.parametrize(
    ("moves", "holds"),
    [
        ("", True),
        ("pick:O@e3 roll =O1", False),
        ("pick:O@e3 roll =O1 reroll =JJ X@h8 end roll =O1 reroll =X1", True),
        ("roll =JJ O@e3 end roll =JJ X@e5 end roll =O1", False),
    ],
)
def test_board_as_duty_is_told_exactly_while_it_holds(game, moves, holds):
    turn = turn_of(played(game, moves).position)
    for text in (turn["pointed"]["advice"], turn["quiet"]["advice"], turn["pick_advice"]):
        assert (DUTY in text) == holds


def test_the_quiet_hints_are_the_same_with_nothing_to_notice():
    hidden = set()
    for position in random_positions("oxo-d", 40):
        turn = turn_of(position)
        bare = turn_of(replace(position, claims=0, chain=None, old_lines=(), new_lines=()))
        assert (turn["quiet"], turn["symbol"]) == (bare["quiet"], bare["symbol"])
        assert set(turn["quiet"]["marks"]) <= set(turn["pointed"]["marks"]) <= set(turn["legal"])
        if turn["quiet"]["marks"] != turn["pointed"]["marks"]:
            hidden.add("x2" if position.x2 else "chain" if position.chain else "claim")
    assert hidden == {"x2", "chain", "claim"}


def test_a_frame_knows_who_struck_and_what_the_last_turn_marked():
    so_far = played("oxo-a", "pick:O@e3 roll =JJ O@e5 end e3-e5 roll")
    frame = so_far.frame()
    assert frame["struck"] == [("d4-f4", None), ("e3-e5", 1)]
    assert (frame["latest"], frame["score"], frame["dice"]) == (["e3", "e5"], (0, 1), None)
    assert so_far.movers == [0, 0, 0, 0, 0, 1, 1]


def test_a_verdict_names_a_fault_and_the_seat_whose_time_ran_out():
    start, names = get_game("ultimate").start(), ("ann", "bob")
    late = Result("1-1", 1, "time", [], detail="ann did not move within 9000 ms")
    expected = {"headline": "You win", "why": "ann ran out of time.", "flagged": 0}
    assert verdict_of(start, names, late, 1) == expected
    stopped = Result("1-1", None, "aborted", [], cause="shutdown")
    assert verdict_of(start, names, stopped)["why"] == "The server shut down. It counts for nobody."
    told = replace(stopped, detail="the server is shutting down")
    assert verdict_of(start, names, told)["why"].startswith("The server is shutting down. It")


def test_a_watcher_who_comes_late_is_given_every_move_and_its_mover():
    frames = FrameAdder()
    frames.extend(encode(NewGame("1-1", "oxo-a", None, ("ann", "bob"), False, tc="60+1")))
    moves = ["roll", "=JJ", "O@e3", "end", "roll", "=O1"]
    told = json.loads(frames.extend(encode(Position("1-1", "", len(moves), moves))))
    assert (told["moves"], told["movers"]) == (moves, [0, 0, 0, 0, 1, 1])
    assert (told["frame"]["seat"], told["frame"]["dice"]) == (1, "O1")
