"""Reading and writing OXO's position string, whose fields docs/rules.md describes.

Reading refuses a string that contradicts itself or the sheet, so any position that is read can be
played.
"""

from __future__ import annotations

import re
from functools import cache
from typing import TYPE_CHECKING, cast

from oxo_engine.errors import InputError, quote
from oxo_engine.oxo.position import HAND, MAX_IDLE_TURNS, OxoPosition, Phase
from oxo_engine.oxo.sheet import Sheet

if TYPE_CHECKING:
    from oxo_engine.oxo.game import OxoGame

_MARKS = r"[ox]@[a-p][0-9]{1,2}(,[ox]@[a-p][0-9]{1,2})*|-"
_LINE = r"[a-p][0-9]{1,2}-[a-p][0-9]{1,2}"
_HAND = r"(p{0,2}c?r?|-)"
_FIELDS = {
    name: re.compile(pattern)
    for name, pattern in {
        "rows": r"[ox./]+",
        "seat": r"[01]",
        "phase": r"start|rolling|rolled|placed|over",
        "score": r"[0-9]{1,2}:[0-9]{1,2}",
        "cards": rf"{_HAND}:{_HAND}",
        "dice": r"[oxj][1-8j?]|-",
        "chain": r"[ox-]",
        "x2": r"[ox][12]|-",
        "flags": r"[mbwnr]{1,5}|-",
        "claims": _MARKS,
        "forgotten": _MARKS,
        "old lines": rf"{_LINE}(,{_LINE})*|-",
        "new lines": rf"{_LINE}(,{_LINE})*|-",
        "idle turns": r"[0-9]{1,2}",
        "first turns": r"[012]",
    }.items()
}
_CARDS = {card[0]: card for card in HAND}
_O_BITS, _X_BITS = str.maketrans("OX.", "100", "/"), str.maketrans("OX.", "010", "/")


def read_fen(game: OxoGame, fen: str) -> OxoPosition:
    fields, sheet = _split(fen), game.sheet
    marks = fields["rows"].upper()
    rows = tuple(marks.split("/"))
    if [len(row) for row in rows] != [sheet.width] * sheet.width:
        raise InputError(f"bad position: expected {sheet.width} rows of {sheet.width} cells")
    placed = int((marks.translate(_O_BITS) + marks.translate(_X_BITS))[::-1], 2)
    points = [int(part) for part in fields["score"].split(":")]
    hands = [tuple(_CARDS[c] for c in hand.strip("-")) for hand in fields["cards"].split(":")]
    x2, flags = fields["x2"].upper(), fields["flags"]
    position = OxoPosition(
        game=game,
        seat=int(fields["seat"]),
        rows=rows,
        placed=placed,
        scoring=sheet.scoring_marks(placed),
        points=(points[0], points[1]),
        cards=(hands[0], hands[1]),
        first_turns=int(fields["first turns"]),
        idle_turns=int(fields["idle turns"]),
        old_lines=_read_lines(sheet, fields["old lines"]),
        claims=_read_marks(sheet, fields["claims"]),
        phase=cast(Phase, fields["phase"]),
        dice=fields["dice"].upper() or None,
        chain=fields["chain"].upper() or None,
        x2=int(x2[1:] or 0),
        x2_symbol=x2[:1] or None,
        new_lines=_read_lines(sheet, fields["new lines"]),
        forgotten=_read_marks(sheet, fields["forgotten"]),
        marked="m" in flags,
        blue_played="b" in flags,
        brown_played="w" in flags,
        may_roll_number="n" in flags,
        may_roll_again="r" in flags,
    )
    if error := _board_error(position) or _turn_error(position):
        raise InputError(f"bad position: {error}")
    return position


def _split(fen: str) -> dict[str, str]:
    """Return the fields by name, with the empty string for `-`."""
    words = fen.lower().split()
    if len(words) != len(_FIELDS):
        raise InputError(f"an OXO position has {len(_FIELDS)} fields, not {len(words)}")
    for word, (name, pattern) in zip(words, _FIELDS.items(), strict=True):
        if not pattern.fullmatch(word):
            raise InputError(f"bad position: the field `{name}` cannot be {quote(word)}")
    return {name: "" if word == "-" else word for name, word in zip(_FIELDS, words, strict=True)}


def _read_marks(sheet: Sheet, field: str) -> int:
    return sum({sheet.notation.read_move(text).mark for text in field.split(",") if text})


def _read_lines(sheet: Sheet, field: str) -> tuple[str, ...]:
    return tuple(sorted(sheet.notation.read_move(text).text for text in field.split(",") if text))


def _board_error(position: OxoPosition) -> str | None:
    sheet = position.game.sheet
    if sheet.printed & ~position.placed:
        return "a mark that is printed on this board is missing"
    if (position.claims | position.forgotten) & ~position.scoring:
        return "a claim or forgotten mark completes no OXO"
    unstruck = position.old_lines + position.new_lines
    if len(set(unstruck)) != len(unstruck):
        return "an unstruck line is listed twice"
    for line in unstruck:
        if line not in sheet.lines or sheet.lines[line] & ~position.placed:
            return f"{line} is not an OXO"
        if line in sheet.printed_lines:
            return f"{line} is printed, and scores for nobody"
    return None


def _turn_error(position: OxoPosition) -> str | None:
    phase, dice = position.phase, position.dice
    if phase == "over":
        return None
    if max(position.points) >= position.game.target or position.idle_turns >= MAX_IDLE_TURNS:
        return "the game has ended, so the phase must be `over`"
    shown = dice is not None and dice[1] != "?"
    if shown != (phase in ("rolled", "placed")) or (dice and phase == "start"):
        return f"the dice do not fit the phase `{phase}`"
    if position.claims and (phase != "start" or position.marked):
        return "claims lapse at the first move that is not a strike"
    if position.chain and phase not in ("start", "placed"):
        return "a roll closes the chain"
    if (position.x2 or position.may_roll_again) and phase != "placed":
        return "special cells act only in the phase `placed`"
    if position.chain and position.x2_symbol not in (None, position.chain):
        return "the chain and the x2 marks differ in symbol"
    return None


_FLAGS = {
    "m": "marked",
    "b": "blue_played",
    "w": "brown_played",
    "n": "may_roll_number",
    "r": "may_roll_again",
}


def write_fen(position: OxoPosition) -> str:
    spell_marks = position.game.sheet.notation.spell_marks
    fields = (
        "/".join(position.rows),
        str(position.seat),
        position.phase,
        f"{position.points[0]}:{position.points[1]}",
        _spell_cards(position.cards),
        position.dice,
        position.chain,
        position.x2_symbol and f"{position.x2_symbol}{position.x2}",
        "".join([letter for letter, name in _FLAGS.items() if getattr(position, name)]),
        ",".join(spell_marks(position.claims)),
        ",".join(spell_marks(position.forgotten)),
        ",".join(position.old_lines),
        ",".join(position.new_lines),
        str(position.idle_turns),
        str(position.first_turns),
    )
    return " ".join([field or "-" for field in fields])


@cache
def _spell_cards(cards: tuple[tuple[str, ...], ...]) -> str:
    return ":".join("".join(card[0] for card in hand) or "-" for hand in cards)
