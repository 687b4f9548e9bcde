"""The encoding of OXOmium and Ultimate Tic-Tac-Toe. An action is a cell, in reading order."""

from collections.abc import Mapping, Sequence

import numpy as np

from oxo_engine import Position
from oxo_engine.nested.game import NestedGame
from oxo_engine.nested.grid import FULL, PLACES, SYMBOLS, spell_owners
from oxo_engine.nested.position import NestedPosition
from oxo_envs.encoding.base import Encoding, Observations, pack_bits, unpack_bits

_WIDTH = 9
_MOVES = sorted(PLACES, key=lambda name: PLACES[name][2:])
_BOARDS, _CELLS = np.array([PLACES[name][:2] for name in _MOVES]).T.reshape(2, _WIDTH, _WIDTH)

# `_state_bits` packs a position into one number. This gives, for each cell of each plane, its bit.
_BIT_OF = {
    "own_marks": 9 * _BOARDS + _CELLS,
    "opponent_marks": 81 + 9 * _BOARDS + _CELLS,
    "own_boards": 162 + _BOARDS,
    "opponent_boards": 171 + _BOARDS,
    "closed_boards": 180 + _BOARDS,
    "target_boards": 189 + _BOARDS,
    "to_move": np.full_like(_BOARDS, 198),
}
_BITS = np.array([*_BIT_OF.values()])


def _state_bits(position: NestedPosition, seat: int) -> int:
    marks, won, target = position.marks, position.won, position.target
    boards = (
        won[seat]
        | won[1 - seat] << 9
        | position.closed << 18
        | (FULL if target is None else 1 << target) << 27
        | (position.seat == seat) << 36
    )
    return marks[seat] | marks[1 - seat] << 81 | boards << 162


class NestedEncoding(Encoding):
    """Seven planes of 0 and 1. A plane of boards has the same value on a board's nine cells."""

    def __init__(self, game: NestedGame) -> None:
        super().__init__(game, _WIDTH, dict.fromkeys(_BIT_OF, 1), _MOVES)

    def _encode(self, positions: Sequence[NestedPosition], seats: Sequence[int]) -> Observations:
        bits = unpack_bits([*map(_state_bits, positions, seats)], _BITS.max() + 1)
        return bits.take(_BITS, axis=1)

    def _decode(self, planes: Mapping[str, Observations], seat: int) -> Position:
        cells = np.where(planes["own_marks"], SYMBOLS[seat], ".")
        cells[planes["opponent_marks"] == 1] = SYMBOLS[1 - seat]
        own, opponent, targets = (
            pack_bits(planes[f"{name}_boards"][::3, ::3]) for name in ("own", "opponent", "target")
        )
        fields = (
            "/".join(map("".join, cells)),
            spell_owners((opponent, own) if seat else (own, opponent)),
            SYMBOLS[seat if planes["to_move"].any() else 1 - seat],
            str(targets.bit_length()) if targets.bit_count() == 1 else "-",
        )
        return self.game.read_fen(" ".join(fields))

    def _images(self, cells: Sequence[int]) -> tuple[list[int], list[int]]:
        return [*range(len(self.planes))], [*cells]
