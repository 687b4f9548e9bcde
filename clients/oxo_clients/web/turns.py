"""What the page offers a player who is to move: the legal moves, what each does, and advice.

The advice is for someone who has never read the rules. In OXO there are two sets of hints, because
noticing an OXO is part of the game: `quiet` must be the same whether or not there is one to see.
"""

import secrets

from oxo_clients.web.frames import Json, open_boards
from oxo_engine import Position
from oxo_engine.nested.position import NestedPosition
from oxo_engine.oxo.position import OxoPosition

_ROLL_LABELS = {"start": "Roll the dice", "rolled": "Roll the number", "placed": "Roll again"}


def turn_of(position: Position) -> Json | None:
    if position.outcome:
        return None
    legal = position.legal_moves()
    if position.awaits_roll:
        return {"legal": legal, "random_roll": position.roll_for(secrets.randbits(64))}
    if isinstance(position, NestedPosition):
        return {
            "legal": legal,
            "advice": _nested_advice(position),
            "sends": {move: open_boards(position.play(move)) for move in legal},
        }
    assert isinstance(position, OxoPosition)
    gains = _gains(position, legal)
    marks = [move for move in legal if move[1:2] == "@"]
    strikes = [move for move in legal if "-" in move]
    duty = _first_mark_duty(position)
    return {
        "legal": legal,
        "roll_label": _ROLL_LABELS[position.phase],
        "symbol": position.x2_symbol or (position.dice or "O")[0].replace("J", "O"),
        "pick_advice": f"Pick: choose any outlined cell, and then O or X.{duty}",
        "pointed": {
            "advice": _pointed_advice(position, marks, strikes) or _quiet_advice(position),
            "marks": marks,
            "strikes": strikes,
            "gains": gains,
        },
        "quiet": {
            "advice": _quiet_advice(position),
            "marks": _marks_that_need_not_score(position, marks),
            "strikes": [],
            "gains": {},
        },
    }


def _nested_advice(position: NestedPosition) -> str:
    where = "any outlined board" if position.target is None else f"board {position.target + 1}"
    return f"Play a dotted cell in {where}."


def _gains(position: OxoPosition, legal: tuple[str, ...]) -> dict[str, int]:
    """Return how many OXOs each scoring mark or pick would make."""
    scoring = set(position.game.sheet.notation.spell_marks(position.scoring))
    return {
        move: len(position.play(move).new_lines) - len(position.new_lines)
        for move in legal
        if move.removeprefix("pick:") in scoring
    }


def _marks_that_need_not_score(position: OxoPosition, marks: list[str]) -> list[str]:
    """Return the die marks and x2 marks. Any other mark is a claim or a chain mark."""
    if position.phase == "rolled":
        return marks
    sheet = position.game.sheet
    special = sheet.x2_cells | sheet.reroll_cells
    cells = position.open_cells() & ~special if position.x2_symbol else 0
    return sheet.notation.spell_marks(sheet.notation.marks_on(cells, position.x2_symbol or "J"))


def _first_mark_duty(position: OxoPosition) -> str:
    if position.open_cells() == position.free_cells():
        return ""
    return " On board A, your first mark goes next to the printed OXO."


def _pointed_advice(position: OxoPosition, marks: list[str], strikes: list[str]) -> str:
    if strikes:
        subject = f"There are {len(strikes)} OXOs. Each" if strikes[1:] else "There is an OXO. It"
        return f"{subject} scores only when you strike it."
    if position.phase == "rolled" or position.x2 or not marks:
        return ""
    if position.chain:
        return f"A chain! You may keep placing {position.chain} wherever it makes another OXO."
    return "Your opponent missed an OXO. Claim it on an outlined cell before you roll."


def _quiet_advice(position: OxoPosition) -> str:
    duty = _first_mark_duty(position)
    if not position.free_cells():
        return "The board is full. Strike any OXO that is left, and end your turn."
    if position.phase == "start":
        goal = f" Make O-X-O in a line, with anyone's marks. {position.game.target} of them win."
        return f"Roll the dice to place a mark.{duty or goal}"
    if position.phase == "rolled":
        return _advice_after_roll(position) + duty
    if position.x2:
        more = f"{position.x2} more {position.x2_symbol}"
        return f"You landed on \N{MULTIPLICATION SIGN}2: place up to {more} on any outlined cells."
    if position.may_roll_again:
        return "You landed on ↻, so you may roll again."
    return "You have placed your mark. End your turn."


def _advice_after_roll(position: OxoPosition) -> str:
    if not position.plain_marks():
        if position.may_roll_number:
            return "No free cell fits. You may roll the number once more."
        has_card = position.legal_moves()[-1] != "end"
        return f"No free cell fits. End your turn{', or use a card' if has_card else ''}."
    symbol, number = tuple(position.dice or "??")
    where = "any outlined cell" if number == "J" else f"an outlined {number}"
    return f"Place {'O or X' if symbol == 'J' else f'an {symbol}'} on {where}."
