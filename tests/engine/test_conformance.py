"""What every game must do, whatever its rules."""

from collections import Counter
from contextlib import suppress
from itertools import product
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oxo_engine import (
    GAMES,
    IllegalMoveError,
    InputError,
    MoveError,
    Playthrough,
    UnreadableMoveError,
    get_game,
)

pytestmark = pytest.mark.parametrize("game", [*map(get_game, GAMES)], ids=GAMES)


def positions_of(game, seed):
    """A random game. Each kind of move is as likely as another, or picks would swamp the rest."""
    random, position = Random(seed), game.start()
    yield position
    while moves := position.legal_moves():
        kinds = {}
        for move in moves:
            kinds.setdefault((move[:4] if ":" in move else "@" in move, "-" in move), []).append(
                move
            )
        position = position.play(random.choice(random.choice(list(kinds.values()))))
        yield position


def every_spelling(game):
    width = len(game.start().rows)
    cells = [f"{chr(97 + column)}{row + 1}" for row, column in product(range(width), repeat=2)]
    if not game.has_dice:
        return cells
    marks = [f"{symbol}@{cell}" for symbol in "OX" for cell in cells]
    rolls = [f"={symbol}{number}" for symbol in ("O", "X", "J", "") for number in "12345678J"]
    others = ["roll", "end", "reroll", *(f"change:{face}" for face in "12345678OX")]
    return [*marks, *(f"pick:{mark}" for mark in marks), *game.sheet.lines, *rolls, *others]


def test_a_game_has_moves_until_it_has_an_outcome(game):
    for seed in range(4):
        *going, last = positions_of(game, seed)
        assert all(position.outcome is None for position in going)
        assert last.outcome.winner in (0, 1, None)
        with pytest.raises(IllegalMoveError, match="over"):
            last.play(going[0].legal_moves()[0])


def test_play_accepts_the_legal_moves_and_no_others(game):
    spellings, positions = every_spelling(game), list(positions_of(game, 7))
    for position in Random(0).sample(positions, min(len(positions), 60_000 // len(spellings))):
        accepted = []
        for move in spellings:
            with suppress(IllegalMoveError):
                position.play(move)
                accepted.append(move)
        assert sorted(accepted) == sorted(position.legal_moves()), position.fen()


def test_a_position_string_reads_back_to_the_same_position(game):
    for position in positions_of(game, 1):
        fen = position.fen()
        assert fen.isascii()
        assert fen.isprintable()
        assert game.read_fen(fen) == position
        assert hash(game.read_fen(f" {fen.swapcase()}\r\n")) == hash(position)


def test_play_leaves_the_old_position_as_it_was(game):
    positions = [(position, position.fen()) for position in positions_of(game, 2)]
    assert all(position.fen() == fen for position, fen in positions)


def test_letter_case_and_spaces_do_not_matter(game):
    for position in positions_of(game, 3):
        for move in position.legal_moves()[:3]:
            assert game.spell(f" {move.swapcase()} ") == move
            assert position.play(move.swapcase()) == position.play(move)


def test_every_position_can_be_drawn_in_a_terminal(game):
    for position in list(positions_of(game, 4))[::-7]:
        lines = position.draw().splitlines()
        assert len(lines) > len(position.rows)
        assert all(line.isprintable() and len(line) <= 100 for line in lines)


def test_a_playthrough_rolls_by_itself_and_repeats(game):
    def played(secret):
        run = Playthrough(game, secret)
        for _ in range(16):
            assert not run.position.awaits_roll
            run.play(run.position.legal_moves()[0])
        return run.moves

    assert played(bytes(32)) == played(bytes(32))
    assert (played(bytes(32)) != played(b"\1" * 32)) == game.has_dice


@given(text=st.text(max_size=12) | st.text("abcpz0129@:=-OXJ", max_size=8))
def test_any_text_is_a_move_or_a_short_clean_error(game, text):
    try:
        after = game.start().play(text)
    except MoveError as error:
        message = str(error)
    else:
        assert after == game.start().play(game.spell(text))
        return
    assert message.isprintable()
    assert len(message) < 300


def test_nonsense_is_unreadable_rather_than_illegal(game):
    for text in ("", "z99", "e5 e6", "\x1b[2J", "9" * 10_000):
        with pytest.raises(UnreadableMoveError):
            game.start().play(text)


@settings(max_examples=25)
@given(data=st.data())
def test_a_damaged_position_is_refused_or_playable(game, data):
    fen = data.draw(st.sampled_from([p.fen() for p in positions_of(game, 5)][:40:13]))
    at = data.draw(st.integers(0, len(fen) - 1) | st.integers(len(fen) - 40, len(fen) - 1))
    damaged = fen[:at] + data.draw(st.text("oxOX.-/ :,019Jam", max_size=2)) + fen[at + 1 :]
    try:
        position = game.read_fen(damaged)
    except InputError:
        return
    assert bool(position.legal_moves()) == (position.outcome is None)
    for move in position.legal_moves()[:5]:
        assert position.play(move).draw()


def test_each_roll_has_the_probability_that_the_dice_give_it(game):
    throws, sizes = (
        60,
        set(),
    )  # The dice have 6 and 10 faces, so they repeat after this many values.
    for position in (each for seed in range(3) for each in positions_of(game, seed)):
        if not position.awaits_roll:
            with pytest.raises(ValueError, match="no roll is due"):
                position.roll_probabilities()
        elif len(position.legal_moves()) not in sizes:
            sizes.add(len(position.legal_moves()))
            position.roll_probabilities().clear()  # The caller may change its copy.
            odds, counts = (
                position.roll_probabilities(),
                Counter(map(position.roll_for, range(throws))),
            )
            assert odds == {roll: count / throws for roll, count in counts.items()}
            assert tuple(odds) == position.legal_moves()
    assert (27 in sizes) == game.has_dice
    assert 9 in sizes or game.name != "oxo-a"  # Its first mark often fits nowhere.
