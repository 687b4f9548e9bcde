"""Reading a move as a person types it, which is looser than the standard spelling."""

import re
import unicodedata

from oxo_engine import Game, IllegalMoveError, Position, UnreadableMoveError
from oxo_engine.errors import quote
from oxo_engine.oxo.notation import SYMBOLS
from oxo_engine.oxo.position import OxoPosition

_CELL = r"[a-z][0-9]{1,2}"
_MARK = re.compile(rf"(pick|p)??([ox])??({_CELL})([ox])?")
_STRIKE = re.compile(rf"(?:strike|s)?((?:{_CELL}){{1,3}})")
_CHANGE = re.compile(r"(?:change|ch)([1-8ox])")
_WORDS = {"r": "roll", "e": "end", "pass": "end", "rr": "reroll"}
_WORDS |= {word: word for word in _WORDS.values()}
_USAGE = {
    "pick": "pick takes a symbol and a cell, as in pick x c3",
    "change": "change takes a face, 1 to 8, o or x, as in change 4",
    "strike": "strike takes an OXO's middle cell or its two ends, as in b1 or a1 c1",
}


def read_move(position: Position, text: str) -> str:
    """Return the legal move in standard spelling, or raise a MoveError that says what is wrong."""
    squeezed = re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", text).lower())
    if not text.strip():
        move = default_move(position)
        if move is None:
            raise IllegalMoveError("there is a mark to place, so type its cell")
    elif isinstance(position, OxoPosition):
        move = _read_oxo(position, squeezed)
    else:
        found = _MARK.fullmatch(squeezed)
        move = found[3] if found and not found[1] else None
    if move is None:
        raise UnreadableMoveError(f"{quote(text.strip())} is no move or command")
    position.play(move)
    return position.game.spell(move)


def could_be_move(game: Game, text: str) -> bool:
    """Return whether this may be a move in a game that has yet to start.

    Text that no position could make sense of raises an UnreadableMoveError.
    """
    try:
        read_move(game.start(), text)
    except IllegalMoveError:
        return bool(text.strip())  # It may be legal by the time that it is played.
    return True


def default_move(position: Position) -> str | None:
    """Return the move that Enter alone makes. It must never give away an unnoticed OXO."""
    if not isinstance(position, OxoPosition) or (position.x2 and position.free_cells()):
        return None
    legal = position.legal_moves()
    return next((move for move in ("roll", "end") if move in legal), None)


def strikes(position: Position) -> list[str]:
    return [move for move in position.legal_moves() if "-" in move]


def _read_oxo(position: OxoPosition, word: str) -> str | None:
    if word in _WORDS:
        return _WORDS[word]
    if found := _CHANGE.fullmatch(word):
        return f"change:{found[1]}"
    if found := _MARK.fullmatch(word):
        is_pick, symbol, cell = found[1], found[2] or found[4], found[3]
        if symbol:
            return f"{'pick:' if is_pick else ''}{symbol}@{cell}"
        if is_pick:
            raise IllegalMoveError(f"say which symbol: pick o {cell} or pick x {cell}")
        if position.free_cells() >> position.game.sheet.notation.read_cell(cell) & 1:
            return _mark_on(position, cell)
    if found := _STRIKE.fullmatch(word):
        return _strike_through(position, re.findall(_CELL, found[1]))
    for name, usage in _USAGE.items():
        if word.startswith(name):
            raise IllegalMoveError(usage)
    return None


def _mark_on(position: OxoPosition, cell: str) -> str:
    fitting = [mark for symbol in SYMBOLS if (mark := f"{symbol}@{cell}") in position.legal_moves()]
    if len(fitting) > 1:
        raise IllegalMoveError(f"either symbol fits: type o {cell} or x {cell}")
    if fitting:
        return fitting[0]
    # No mark is legal here. We take the likeliest symbol, so that the error is about the cell.
    symbol = position.x2_symbol or position.chain or (position.dice or "O")[0]
    return f"{symbol if symbol in SYMBOLS else 'O'}@{cell}"


def _strike_through(position: OxoPosition, names: list[str]) -> str:
    sheet = position.game.sheet
    cells = sorted(map(sheet.notation.read_cell, names))
    if len(cells) > 1:
        return sheet.notation.spell_line(cells[0], cells[-1])
    # This turn's lines come first, as they can always be struck. If an older one cannot be, the
    # rules will say why.
    for line in (*position.new_lines, *position.old_lines):
        if sum(map(sheet.notation.read_cell, line.split("-"))) == 2 * cells[0]:
            return line
    taken = "" if position.free_cells() >> cells[0] & 1 else " is taken, and"
    raise IllegalMoveError(f"{names[0]}{taken} is not the middle of an unstruck OXO")
