"""The sentences that the page, the terminal and netcat share."""

from random import Random

import pytest

from oxo_engine import IllegalMoveError, get_game
from oxo_engine.notations import position_after
from oxo_engine.wording import explain_ending, explain_target, score_text
from oxo_protocol import Result

NAMES = ("ann", "bob")


def after(game, moves):
    return position_after(moves.split(), get_game(game).start())


def explained(position, winner=None, reason=None, **fields):
    if outcome := position.outcome:
        winner, reason = outcome.winner, outcome.reason
    return explain_ending(position, NAMES, Result("1-1", winner, reason, [], **fields))


def random_endings(game, count):
    for seed in range(count):
        position, random = get_game(game).start(), Random(seed)
        while not position.outcome:
            position = position.play(random.choice(position.legal_moves()))
        yield position


def test_the_winners_points_come_first():
    assert [score_text((2, 0), winner) for winner in (0, 1)] == ["2 to 0", "0 to 2"]
    assert score_text((3, 3), None) == "3 to 3"


def test_a_nested_ending_names_the_line_or_counts_the_boards():
    kinds = set()
    for position in random_endings("ultimate-count", 80):
        text, owners, winner = (
            explained(position),
            position.fen().split()[1],
            position.outcome.winner,
        )
        counts = [owners.count(symbol) for symbol in "xo"]
        if position.outcome.reason == "line":
            boards = [int(digit) for digit in text if digit.isdigit()]
            assert [owners[board - 1] for board in boards] == ["xo"[winner]] * 3
            assert boards[0] + boards[2] == 2 * boards[1]
        elif winner is None:
            assert text.endswith(f"level, at {counts[0]} each.")
        else:
            assert text.endswith(
                f"{NAMES[winner]} holds more boards, {max(counts)} to {min(counts)}."
            )
        kinds.add((position.outcome.reason, winner is None))
    assert len(kinds) == 3
    drawn = next(end for end in random_endings("ultimate", 80) if end.outcome.winner is None)
    assert explained(drawn) == "No move is left, and nobody has three boards in a line."


def test_an_oxo_ending_says_which_it_was():
    won = next(end for end in random_endings("oxo-c", 30) if end.outcome.winner == 1)
    assert explained(won) == "bob was the first to 15 points."
    layout = (("O", "X", "1", *"XXXXX"), *[("X",) * 8] * 7)
    moves = ["roll", "=O1", "O@c1", "a1-c1", "end"]
    full = position_after(moves, get_game("oxo-b", layout=layout).start())
    assert explained(full) == "The board is full, and the higher score wins."
    layout = (("1",) * 8,) * 8
    idle = position_after(("roll =O2 end " * 20).split(), get_game("oxo-b", layout=layout).start())
    assert explained(idle) == "20 turns in a row placed no mark, and the scores are level."


def test_a_forfeit_has_no_milliseconds():
    ahead = after("oxo-a", "pick:O@e3 roll =JJ O@e5 e3-e5")
    late = "ann did not move within 180000 ms and a margin of 100 ms"
    assert explained(ahead, 1, "resign") == "ann resigned while ahead."
    assert explained(ahead, 0, "resign") == "bob resigned."
    assert explained(ahead, 1, "time", detail=late) == "ann ran out of time while ahead."
    assert explained(ahead, None, "aborted", detail=late, cause="house_bot") == (
        "ann did not move within 180 s and a margin of 0.1 s."
    )


@pytest.mark.parametrize(
    ("game", "moves", "text"),
    [
        ("ultimate", "e4 e2 d4 b2 f4 h2", "h2 points to board 5, which is won and closed, so any"),
        ("oxomium", "e4 e2 d4 b2 f4 h2", "h2 points to board 5, which is won, but in OXOmium"),
        ("ultimate", "e4 e2", None),
    ],
)
def test_a_free_move_or_a_won_board_is_explained(game, moves, text):
    said = explain_target(after(game, moves), moves.split()[-1])
    assert said.startswith(text) if text else said == ""


@pytest.mark.parametrize(
    ("with_one", "without"),
    [
        ("pick:O@e3 roll =OJ O@h1 end", "roll =JJ O@c3 end"),  # There is a claim.
        ("roll =O3 O@e3 end pick:O@e5", "roll =O3 O@e3 end pick:X@e5"),  # There is a chain.
        ("pick:O@e3 roll =JJ O@e5", "pick:O@e3 roll =JJ X@e5"),
    ],
)
def test_a_refused_mark_does_not_reveal_a_claim_or_a_chain(with_one, without):
    def refusals(position):
        for move in ("O@h8", "X@h8"):
            with pytest.raises(IllegalMoveError) as refusal:
                position.play(move)
            yield str(refusal.value)

    tempting, plain = after("oxo-a", with_one), after("oxo-a", without)
    assert tempting.claims or tempting.chain
    assert (plain.claims, plain.chain) == (0, None)
    assert len({*refusals(tempting), *refusals(plain)}) == 1
