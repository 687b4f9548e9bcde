"""The `state` of a dice game holds the whole position, so a bot needs no position string."""

import json
import re
from random import Random

from oxo_engine import GAMES, get_game
from oxo_engine.oxo.position import OxoPosition
from tests.commands import ROOT

DICE_GAMES = [name for name in GAMES if get_game(name).has_dice]
_SAME_NAMES = (
    *("seat", "phase", "chain", "x2", "x2_symbol", "idle_turns", "marked"),
    *("blue_played", "brown_played", "may_roll_number", "may_roll_again"),
)


def rebuilt(game, state):
    """Make the position from `state` as docs/protocol.md describes it."""

    def marks(moves):
        return sum(game.sheet.notation.read_move(move).mark for move in moves)

    placed = marks(
        f"{symbol}@{chr(ord('a') + column)}{row}"
        for row, text in enumerate(state["rows"], 1)
        for column, symbol in enumerate(text)
        if symbol != "."
    )
    return OxoPosition(
        game=game,
        rows=tuple(state["rows"]),
        placed=placed,
        scoring=game.sheet.scoring_marks(placed),
        points=tuple(state["score"]),
        cards=tuple(map(tuple, state["cards"])),
        first_turns=state["duty_turns"],
        old_lines=tuple(line for line in state["unstruck"] if line not in state["new_lines"]),
        new_lines=tuple(state["new_lines"]),
        claims=marks(state["claims"]),
        forgotten=marks(state["forgotten"]),
        dice=f"{state['kept_symbol']}?" if state["kept_symbol"] else state["dice"],
        **{name: state[name] for name in _SAME_NAMES},
    )


def test_every_position_of_random_games_can_be_rebuilt():
    random, fields_in_use = Random(0), set()
    for name in DICE_GAMES:
        game = get_game(name, layout=get_game(name).layout)
        # A game with few strikes goes on until the board is so full that the dice often miss.
        for strike_weight in (1,) if name == "oxo-all" else (1, 1, 0.001):
            position = game.start()
            while not position.outcome:
                moves = position.legal_moves()
                weights = [strike_weight if "-" in move else 1 for move in moves]
                position = position.play(random.choices(moves, weights)[0])
                state = json.loads(json.dumps(position.state()))
                # A position is immutable, so an equal one has the same future.
                assert rebuilt(game, state) == position
                fields_in_use |= {field for field, value in state.items() if value}
    assert fields_in_use == set(state)


def test_every_field_is_documented():
    section = (ROOT / "docs/protocol.md").read_text().partition("## Dice games")[2]
    first_cells = "".join(re.findall(r"^\|(.*?)\|", section, re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", first_cells)) == set(get_game("oxo-a").start().state())
