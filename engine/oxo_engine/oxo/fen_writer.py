"""Writing OXO's position string. docs/rules.md describes its fields."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from oxo_engine.oxo.position import OxoPosition

FLAGS = {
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
        "".join([letter for letter, name in FLAGS.items() if getattr(position, name)]),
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
