"""Observations, actions and symmetries, against `oxo_engine`."""

import hashlib
import re

import numpy as np
import pytest

from oxo_engine import GAMES, IllegalMoveError, InputError, UnreadableMoveError, get_game
from oxo_envs import get_encoding
from tests.bots.support import after
from tests.commands import ROOT
from tests.envs.support import EVERY_GAME, cells_in, game_named, plane, positions_of


@pytest.mark.parametrize("name", EVERY_GAME)
def test_an_observation_holds_the_whole_state_and_a_mask_the_legal_moves(name):
    encoding = get_encoding(game_named(name))
    positions = positions_of(encoding.game, 0) + positions_of(encoding.game, 1)
    observations, masks = encoding.observations(positions), encoding.masks(positions)
    assert (observations.dtype, masks.dtype) == (np.int8, np.bool_)
    assert ((observations >= 0) & (observations <= encoding.high)).all()
    for number, position in enumerate(positions):
        assert {*map(encoding.move_of, masks[number].nonzero()[0])} == {*position.legal_moves()}
        if number % (5 if "all" in name else 1) == 0 or position.outcome:
            assert encoding.position_of(observations[number], position.seat) == position
    for position in positions[::20]:
        other = 1 - position.seat
        assert encoding.position_of(encoding.observation(position, other), other) == position


@pytest.mark.parametrize("name", GAMES)
def test_each_action_is_one_move(name):
    encoding = get_encoding(name)
    moves = [*map(encoding.move_of, range(encoding.num_actions))]
    assert [encoding.action_of(f" {move.swapcase()} ") for move in moves] == [*range(len(moves))]


def test_the_nested_planes_are_from_the_movers_side():
    encoding = get_encoding("oxomium")
    position = after("oxomium", "e5 d4 b2 e4 e2 f4")
    seen = encoding.observation(position)
    centre, top_right = (
        {f"{column}{row}" for column in columns for row in rows}
        for columns, rows in (("def", "456"), ("ghi", "123"))
    )
    assert cells_in(encoding, seen, "own_marks") == {"e5", "b2", "e2"}
    assert cells_in(encoding, seen, "opponent_marks") == {"d4", "e4", "f4"}
    assert cells_in(encoding, seen, "opponent_boards") == centre
    assert cells_in(encoding, seen, "target_boards") == top_right
    assert not plane(encoding, seen, "closed_boards").any()
    assert cells_in(encoding, encoding.observation(position.play("h2")), "own_boards") == centre

    rows, owners, _, target = position.fen().translate(str.maketrans("xo", "ox")).split()
    swapped = position.game.read_fen(f"{rows} {owners} o {target}")
    assert np.array_equal(encoding.observation(swapped), seen)


def test_the_oxo_planes_show_digits_duties_cards_dice_and_lines():
    encoding = get_encoding("oxo-a")
    position = after("oxo-a", "pick:X@d5 roll =OJ O@d6")
    seen = encoding.observation(position)
    assert cells_in(encoding, seen, "digit_7") == {"a1", "h1", "d2", "g5", "b7", "d7", "h7"}
    assert len(cells_in(encoding, seen, "duty_cells")) == 15
    assert cells_in(encoding, seen, "marks_x") == {"e4", "d5"}
    assert cells_in(encoding, seen, "new_column") == {"d5"}
    numbers = {"own_pick": 1, "opponent_pick": 2, "duty_turns": 2, "die_o": 1, "die_x": 0}
    numbers |= {"die_1": 1, "die_8": 1, "chain_o": 1, "phase_placed": 1, "blue_played": 1}
    for name, value in numbers.items():
        assert (plane(encoding, seen, name) == value).all(), name

    seen = encoding.observation(position.play("end"))
    assert cells_in(encoding, seen, "old_column") == {"d5"}
    seen = encoding.observation(position.play("d4-d6").play("end"))
    for name, value in {"own_points": 0, "opponent_points": 1, "opponent_pick": 1}.items():
        assert (plane(encoding, seen, name) == value).all(), name


def turned(grid, number):
    return np.rot90(np.fliplr(grid) if number >= 4 else grid, number % 4)


@pytest.mark.parametrize("name", ["oxomium", "ultimate", "oxo-a", "own-oxo-d", "own-oxo-all"])
def test_a_symmetry_gives_the_same_game_on_a_turned_board(name):
    game = game_named(name)
    encoding, positions = get_encoding(game), positions_of(game, 1)[:200]
    if name.endswith("all"):  # Only the top left board can have a duty, so this sheet has none.
        layout = [[cell.replace("X", "O") for cell in row] for row in game.layout]
        encoding = get_encoding(game := get_game(game.name, layout=layout))
        positions = positions_of(game, 1)[300:400]
    assert len(encoding.symmetries) == 8
    for number, symmetry in enumerate(encoding.symmetries):
        layout = game.layout and turned(np.array(game.layout), number).tolist()
        other = get_encoding(get_game(game.name, layout=layout))
        observations = symmetry.observations(encoding.observations(positions))
        masks = symmetry.masks(encoding.masks(positions))
        for index in range(number, len(positions) - 1, 8):
            position = positions[index]
            image = other.position_of(observations[index], position.seat)
            rows = turned(np.array([*map(list, position.rows)]), number)
            assert image.rows == tuple(map("".join, rows))
            assert np.array_equal(other.mask(image), masks[index])
            # The last legal action is a strike, whenever there is one.
            for action in encoding.mask(position).nonzero()[0][[0, -1]]:
                then = position.play(encoding.move_of(action))
                image_then = image.play(other.move_of(symmetry.actions(action)))
                if not then.awaits_roll:
                    expected = symmetry.observations(encoding.observation(then))
                    assert np.array_equal(other.observation(image_then), expected)
        inverse, actions = symmetry.inverse, np.arange(encoding.num_actions)
        assert np.array_equal(inverse.observations(observations), encoding.observations(positions))
        assert np.array_equal(inverse.masks(masks), encoding.masks(positions))
        assert np.array_equal(inverse.actions(symmetry.actions(actions)), actions)


@pytest.mark.parametrize(
    ("name", "digest"),
    [
        ("oxomium", "c8b40409b8c34624"),
        ("ultimate", "abb09a1ee702c4bd"),
        ("oxo-a", "4178630ba1d6cd24"),
        ("oxo-d", "d203b90e3c2421c5"),
        ("oxo-all", "db935575468cdd9e"),
    ],
)
def test_version_1_never_changes(name, digest):
    """Users' networks and datasets depend on these bytes. A new layout needs a new version."""
    encoding = get_encoding(name)
    positions = positions_of(encoding.game, 1)
    found = hashlib.sha256(" ".join(encoding.planes + encoding.moves).encode())
    found.update(encoding.observations(positions).tobytes() + encoding.high.tobytes())
    for symmetry in encoding.symmetries:
        found.update(symmetry.actions(np.arange(encoding.num_actions)).astype("<i8").tobytes())
    assert (encoding.version, found.hexdigest()[:16]) == (1, digest)


@pytest.mark.parametrize(("name", "heading"), [("ultimate", "The nested games"), ("oxo-a", "OXO")])
def test_the_docs_number_the_planes_rightly(name, heading):
    page = (ROOT / "docs" / "learning.md").read_text()
    section, planes = page.split(f"### {heading}\n")[1].split("\n#")[0], get_encoding(name).planes
    covered = []
    for first, last, names in re.findall(r"(?m)^\| (\d+)(?:-(\d+))? \| (`.*?) \|", section):
        numbers, listed = range(int(first), int(last or first) + 1), re.findall(r"`(\w+)`", names)
        named = [planes[number] for number in numbers]
        assert listed == ([named[0], named[-1]] if " to " in names else named)
        covered += numbers
    assert covered == [*range(len(planes))]


def test_what_cannot_be_encoded_is_refused():
    encoding, start = get_encoding("oxo-d"), get_game("oxo-d").start()
    symmetry, seen = encoding.symmetries[1], encoding.observation(start)
    elsewhere = game_named("own-oxo-d").start()
    for error, message, call in [
        (InputError, "did you mean ultimate", lambda: get_encoding("ultimat")),
        (InputError, "not of type NoneType", lambda: get_encoding(None)),
        (InputError, "is of oxo-a", lambda: encoding.mask(get_game("oxo-a").start())),
        (InputError, "on other boards", lambda: encoding.observation(elsewhere)),
        (InputError, "awaits a roll", lambda: encoding.observation(start.play("roll"))),
        (InputError, "0 or 1", lambda: encoding.observation(start, 2)),
        (IllegalMoveError, "0 to 436, not -1", lambda: encoding.move_of(-1)),
        (IllegalMoveError, "0 to 436, not 437", lambda: encoding.move_of(437)),
        (IllegalMoveError, "one integer, not 1.0", lambda: encoding.move_of(1.0)),
        (IllegalMoveError, "one integer, not True", lambda: encoding.move_of(True)),
        (IllegalMoveError, "has no action", lambda: encoding.action_of("=X4")),
        (IllegalMoveError, "has no action", lambda: encoding.action_of("a1-h8")),
        (UnreadableMoveError, "not a move", lambda: encoding.action_of("e5")),
        (InputError, "has the shape", lambda: encoding.position_of(seen[1:], 0)),
        (InputError, "no observation", lambda: encoding.position_of(seen / 2, 0)),
        (InputError, "no observation", lambda: encoding.position_of(seen[:, ::-1], 0)),
        (InputError, "must end in", lambda: symmetry.observations(seen.T)),
        (InputError, "must end in", lambda: symmetry.masks(np.ones(81))),
        (InputError, "from 0 to 436", lambda: symmetry.actions([-1])),
        (InputError, "from 0 to 436", lambda: symmetry.actions(encoding.mask(start))),
    ]:
        with pytest.raises(error, match=message):
            call()


@pytest.mark.parametrize("name", ["ultimate", "oxo-a"])
@pytest.mark.parametrize("count", [0, 2])
def test_any_iterable_of_positions_gives_a_row_for_each(name, count):
    encoding, positions = get_encoding(name), [get_game(name).start()] * count
    assert encoding.observations(iter(positions)).shape == (count, *encoding.shape)
    assert encoding.masks(iter(positions)).shape == (count, encoding.num_actions)
