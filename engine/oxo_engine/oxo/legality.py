"""Checking one OXO move, and telling the player why it is illegal.

Each function returns the reason, or None if it finds nothing wrong.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from oxo_engine.oxo.notation import Move

if TYPE_CHECKING:
    from oxo_engine.oxo.position import OxoPosition

_MUST_PLACE = "a mark fits the dice, so you must place it"


def why_illegal(position: OxoPosition, move: Move) -> str | None:
    """Return the reason that the move is illegal, or None if it is legal."""
    if position.phase == "over":
        return "the game is over"
    if position.phase == "rolling":
        if move.kind == "dice" and len(move.face) == (1 if position.dice else 2):
            return None
        return f"a roll of {'the number die' if position.dice else 'both dice'} is due"
    if move.kind == "dice":
        return "only the referee says what was rolled"
    if move.kind == "strike":
        return _check_strike(position, move.text)
    if not position.free_cells():
        return None if move.kind == "end" else "the board is full: strike, or end your turn"
    match move.kind:
        case "mark":
            if move.mark & position.plain_marks():
                return None
            return _check_cell(position, move) or _explain_mark(position, move)
        case "pick":
            if position.phase != "start":
                return "pick is played before the dice are rolled"
            return _check_card(position, "pick") or _check_cell(position, move)
        case "change":
            if position.phase != "rolled":
                return "change is played after a roll, before its mark"
            return _check_card(position, "change") or _check_face(position, move.face)
        case "reroll":
            if position.phase == "start":
                return "reroll is played after a roll; roll first"
            return _check_card(position, "reroll")
        case "roll":
            return _check_roll(position)
        case "end":
            if position.phase == "start":
                return "you must roll before you end your turn"
            return _MUST_PLACE if position.phase == "rolled" and position.plain_marks() else None


def _check_strike(position: OxoPosition, line: str) -> str | None:
    if line in position.new_lines:
        return None
    if line in position.old_lines:
        if position.phase == "start":
            return None
        return f"{line} is from an earlier turn: it can be struck only before you roll"
    marks = position.game.sheet.lines.get(line)
    if marks is None:
        return f"{line} is not the two ends of three adjacent cells on one board"
    return f"{line} is not an OXO" if marks & ~position.placed else f"{line} is already struck"


def _check_cell(position: OxoPosition, move: Move) -> str | None:
    if not position.free_cells() >> move.cell & 1:
        return f"{position.game.sheet.notation.cell_names[move.cell]} is taken"
    if not position.open_cells() >> move.cell & 1:
        return "on board A, the first mark of your first turn goes next to the printed OXO"
    return None


def _explain_mark(position: OxoPosition, move: Move) -> str:
    """Return why a plain mark is illegal, given that its cell is open."""
    sheet = position.game.sheet
    cell = sheet.notation.cell_names[move.cell]
    if position.phase == "rolled" and position.dice:
        if position.dice[0] not in (move.face, "J"):
            return f"the die shows {position.dice[0]}, not {move.face}"
        digits = ", ".join(sheet.cells[move.cell].rstrip("*r"))
        return f"{cell} shows {digits}, the die shows {position.dice[1]}"
    if position.x2_symbol == move.face:
        return f"{cell} is a special cell, and x2 marks cannot go on those"
    if position.x2_symbol:
        return f"your x2 marks are {position.x2_symbol}, not {move.face}"
    # Noticing a claim or a chain is part of the game, so these read the same with or without one.
    if position.phase == "placed":
        return "you have placed your mark; only a chain mark, which makes an OXO, may follow it"
    return "roll first; only a claim or a chain mark, which makes an OXO, may come before the dice"


def _check_card(position: OxoPosition, card: str) -> str | None:
    if card not in position.cards[position.seat]:
        return f"you have no {card} card left"
    if position.blue_played if card == "pick" else position.brown_played:
        return f"you have already played a {'blue' if card == 'pick' else 'brown'} card this turn"
    return None


def _check_face(position: OxoPosition, face: str) -> str | None:
    if face in (position.dice or ""):
        return f"the die already shows {face}"
    return None if face in position.changes() else f"no mark would fit with a die turned to {face}"


def _check_roll(position: OxoPosition) -> str | None:
    if position.phase == "placed" and not position.may_roll_again:
        return "you roll again only after a die mark on a reroll cell"
    if position.phase == "rolled":
        if position.plain_marks():
            return _MUST_PLACE
        if not position.may_roll_number:
            return "the number die has had its second roll"
    return None
