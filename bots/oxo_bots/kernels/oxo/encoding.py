"""Converts the engine's OXO sheets, positions and moves to the form that the kernels use."""

from functools import cache

import numpy as np

from oxo_bots.kernels.oxo import state as codes
from oxo_bots.kernels.oxo.state import BOARD_SHIFT, MAX_BOARDS, NONE, SYMBOL_SHIFT, Sheet, State
from oxo_bots.kernels.structs import Array
from oxo_engine.oxo.game import OxoGame
from oxo_engine.oxo.notation import notation_for
from oxo_engine.oxo.position import OxoPosition

_SIDE = 8
_SYMBOLS = {face: index for index, face in enumerate("OXJ")}
_NUMBERS = {face: index for index, face in enumerate("12345678J")}
_PHASES = {
    "start": codes.START,
    "rolling": codes.ROLLING,
    "rolled": codes.ROLLED,
    "placed": codes.PLACED,
    "over": codes.OVER,
}


@cache
def move_codes(width: int) -> dict[str, int]:
    """The code of every move and roll on a sheet of this width. Strikes have none."""
    moves = {"roll": codes.ROLL, "end": codes.END, "reroll": codes.REROLL}
    for index, name in enumerate(notation_for(width).cell_names):
        row, column = divmod(index, width)
        board = row // _SIDE * 2 + column // _SIDE
        place = board << BOARD_SHIFT | row % _SIDE * _SIDE + column % _SIDE
        for face in "OX":
            mark = _SYMBOLS[face] << SYMBOL_SHIFT | place
            moves[f"{face}@{name}"] = codes.MARK | mark
            moves[f"pick:{face}@{name}"] = codes.PICK | mark
    for face in "OX":
        moves[f"change:{face}"] = codes.CHANGE_SYMBOL | _SYMBOLS[face]
    for digit, number in _NUMBERS.items():
        moves[f"change:{digit}"] = codes.CHANGE_NUMBER | number
        moves[f"={digit}"] = codes.NUMBER_DIE | number
        for face, symbol in _SYMBOLS.items():
            moves[f"={face}{digit}"] = codes.BOTH_DICE | symbol << SYMBOL_SHIFT | number
    return moves


def encode_sheet(game: OxoGame) -> Sheet:
    printed, sheet = game.sheet, Sheet.zeroed()
    sheet.boards = (printed.width // _SIDE) ** 2
    sheet.target = game.target
    sets = [printed.x2_cells, printed.reroll_cells, printed.first_mark_cells]
    words = _by_board([*sets, *(printed.showing[face] for face in _NUMBERS)], printed.width, 1)
    sheet.x2_cells[:], sheet.reroll_cells[:], sheet.first_mark_cells[:] = words[: len(sets), 0]
    sheet.showing[:] = words[len(sets) :, 0]
    return sheet


def encode_position(position: OxoPosition) -> State:
    """Encode a position. No strike may be legal in it, because a `State` cannot hold that."""
    mark_sets = [position.placed, position.scoring, position.claims, position.forgotten]
    placed, scoring, claims, forgotten = _by_board(mark_sets, position.game.sheet.width, 2)
    dice = position.dice or "??"
    return State.from_fields(
        placed=placed,
        scoring=scoring,
        claims=claims,
        forgotten=forgotten,
        points=position.points,
        picks=[hand.count("pick") for hand in position.cards],
        changes=[hand.count("change") for hand in position.cards],
        rerolls=[hand.count("reroll") for hand in position.cards],
        unstruck=len(position.old_lines),
        phase=_PHASES[position.phase],
        symbol=_SYMBOLS.get(dice[0], NONE),
        number=_NUMBERS.get(dice[1], NONE),
        chain=_SYMBOLS.get(position.chain or "?", NONE),
        x2_symbol=_SYMBOLS.get(position.x2_symbol or "?", NONE),
        **{field: getattr(position, field) for field in _SAME_FIELDS},
    )


_SAME_FIELDS = (
    *("seat", "x2", "first_turns", "idle_turns", "marked"),
    *("blue_played", "brown_played", "may_roll_number", "may_roll_again"),
)


def _by_board(sets: list[int], width: int, symbols: int) -> Array:
    """Split the engine's bit sets, which span the whole sheet, into words[set, symbol, board]."""
    across = width // _SIDE
    data = b"".join(bits.to_bytes(symbols * width * across, "little") for bits in sets)
    # A byte is one row of one board.
    rows = np.frombuffer(data, np.uint8).reshape(len(sets), symbols, across, _SIDE, across)
    boards = np.frombuffer(rows.swapaxes(3, 4).tobytes(), "<i8")
    words = np.zeros((len(sets), symbols, MAX_BOARDS), np.int64)
    words[:, :, : across * across] = boards.reshape(len(sets), symbols, -1)
    return words
