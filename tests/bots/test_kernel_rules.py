"""The kernels' rules against the engine's, at every step of seeded random games."""

from collections import Counter
from functools import cache
from random import Random

import numpy as np
import pytest

from oxo_bots.kernels.moves import NO_MOVE, MoveList
from oxo_bots.kernels.nested import encoding as nested_encoding
from oxo_bots.kernels.nested import rules as nested_rules
from oxo_bots.kernels.nested.playout import play_out
from oxo_bots.kernels.oxo import encoding as oxo_encoding
from oxo_bots.kernels.oxo import rules as oxo_rules
from oxo_bots.kernels.oxo.state import OVER
from oxo_bots.kernels.rng import Rng
from oxo_bots.kernels.structs import same_fields
from oxo_engine import get_game
from tests.bots.support import (
    NEEDS_KERNELS,
    NESTED_GAMES,
    OXO_GAMES,
    oxo_position,
    random_positions,
    random_sheet_game,
)

pytestmark = [NEEDS_KERNELS, pytest.mark.usefixtures("kernels")]

RESULTS = {0: 1.0, None: 0.5, 1: 0.0}


def listed(list_moves, *arguments):
    moves = MoveList.zeroed()
    list_moves(*arguments, moves)
    return sorted(moves.codes[: moves.count].tolist())


def wins_by_a_line(position, move):
    outcome = position.play(move).outcome
    return outcome is not None and outcome.reason == "line"


@pytest.mark.parametrize("name", NESTED_GAMES)
def test_nested_rules(name):
    random, codes, endings = Random(name), nested_encoding.MOVE_CODES, set()
    for _ in range(60):
        position = get_game(name).start()
        state = nested_encoding.encode_position(position)
        while position.outcome is None:
            legal = position.legal_moves()
            assert not nested_rules.is_over(state)
            assert listed(nested_rules.legal_moves, state) == sorted(map(codes.get, legal))
            wins = [codes[move] for move in legal if wins_by_a_line(position, move)]
            assert nested_rules.winning_move(state) in (wins or [NO_MOVE])
            move = random.choice(legal)
            position = position.play(move)
            nested_rules.play(state, codes[move])
            assert same_fields(state, nested_encoding.encode_position(position)), position.fen()
        assert nested_rules.is_over(state)
        assert nested_rules.final_result(state) == RESULTS[position.outcome.winner]
        endings.add(position.outcome.reason)
    assert endings == {"line", "exhausted"}


def playout_expectation(position):
    if position.outcome:
        return RESULTS[position.outcome.winner]
    moves = position.legal_moves()
    if any(wins_by_a_line(position, move) for move in moves):
        return RESULTS[position.seat]
    return sum(playout_expectation(position.play(move)) for move in moves) / len(moves)


@pytest.mark.parametrize("name", NESTED_GAMES)
def test_nested_playouts_average_what_the_engine_works_out(name):
    random, rng = Random(name), Rng.zeroed()
    rng.state = np.uint64(1)
    for _ in range(15):
        for position in random_positions(get_game(name), random):
            state = nested_encoding.encode_position(position)
            open_boards = [board for board in range(9) if not position.closed >> board & 1]
            taken = position.marks[0] | position.marks[1]
            if sum((~taken >> 9 * board & 511).bit_count() for board in open_boards) <= 6:
                mean = sum(play_out(state, rng) for _ in range(2000)) / 2000
                assert mean == pytest.approx(playout_expectation(position), abs=0.04)
                break
    assert rng.state != 1


def strike_all(position):
    while strikes := [move for move in position.legal_moves() if "-" in move]:
        position = position.play(strikes[0])
    return position


@cache
def kind_of(move):
    return move.partition(":")[0] if ":" in move else "mark" if "@" in move else move[:1]


def compare_oxo_game(position, choose):
    """Returns the last position, having played both sets of rules to it."""
    sheet = oxo_encoding.encode_sheet(position.game)
    codes = oxo_encoding.move_codes(position.game.sheet.width)
    state = oxo_encoding.encode_position(position)
    while position.outcome is None:
        legal = position.legal_moves()
        assert listed(oxo_rules.legal_moves, sheet, state) == sorted(map(codes.get, legal))
        move = choose(position, legal)
        position = strike_all(position.play(move))
        oxo_rules.play(sheet, state, codes[move])
        if position.outcome is None:
            assert same_fields(state, oxo_encoding.encode_position(position)), position.fen()
    assert state.phase == OVER
    assert tuple(state.points) == position.score
    assert oxo_rules.final_result(state) == RESULTS[position.outcome.winner]
    return position


@pytest.mark.parametrize("random_sheet", [False, True], ids=["standard", "random_sheet"])
@pytest.mark.parametrize("name", OXO_GAMES)
def test_oxo_rules(name, random_sheet):
    random, seen = Random(name), Counter()

    def choose(position, legal):
        # By kind first, or the hundreds of picks would use up the cards in the first turns.
        kinds = sorted({kind_of(move) for move in legal})
        weights = [0.1 if kind in ("pick", "change") else 1 for kind in kinds]
        (kind,) = random.choices(kinds, weights)
        seen.update([kind], claims=bool(position.claims), chain=bool(position.chain))
        return random.choice([move for move in legal if kind_of(move) == kind])

    for _ in range(12):
        game = random_sheet_game(name, random) if random_sheet else get_game(name)
        compare_oxo_game(game.start(), choose)
    assert all(seen[kind] for kind in ("pick", "change", "claims", "chain"))


def test_lines_left_unstruck_go_to_the_next_player():
    position = oxo_position("OXO", phase="placed", dice="O1", score="0:14", old_lines="a1-c1")
    assert compare_oxo_game(position, lambda _, legal: "end").score == (0, 15)


def test_twenty_turns_without_a_mark_end_the_game():
    rows = "/".join([".XXXXXXX", *["X" * 8] * 7])

    def miss(position, legal):
        return next(move for move in ("=O1", "end", "roll") if move in legal)

    assert compare_oxo_game(oxo_position(rows), miss).idle_turns == 20
