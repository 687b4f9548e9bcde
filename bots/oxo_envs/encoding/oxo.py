"""The encoding of OXO, in which every legal move is an action, strikes included.

The planes come in three groups: what is printed on the sheet, sets of marks and lines, and numbers
that fill a whole plane. A line is shown on its middle cell, in the plane of its direction.
"""

from collections.abc import Mapping, Sequence
from typing import cast

import numpy as np

from oxo_engine import Position
from oxo_engine.oxo.game import OxoGame
from oxo_engine.oxo.notation import NUMBERS, SYMBOLS
from oxo_engine.oxo.position import HAND, MAX_IDLE_TURNS, X2_MARKS, OxoPosition, Phase
from oxo_envs.encoding.base import Encoding, Observations, pack_bits, unpack_bits

_DIRECTIONS = ("row", "column", "diagonal", "antidiagonal")
_CARDS = tuple(dict.fromkeys(HAND))
_PHASES = ("start", "rolled", "placed")
_FLAGS = ("marked", "blue_played", "brown_played", "may_roll_number", "may_roll_again")
_DUTY_TURNS = 2

_SHEET_PLANES = (*(f"digit_{digit}" for digit in NUMBERS), "x2_cells", "reroll_cells", "duty_cells")
_SET_PLANES = (
    *(f"{name}_{face}" for name in ("marks", "scoring", "claims", "forgotten") for face in "ox"),
    *(f"{age}_{direction}" for age in ("new", "old") for direction in _DIRECTIONS),
)
_OTHER_MOVES = ("roll", "end", "reroll", *(f"change:{face}" for face in NUMBERS + SYMBOLS))


def _number_planes(target: int) -> dict[str, int]:
    """Return the highest value of each plane that holds one number, in the order of `_numbers`."""
    holdings = {"points": target} | {card: HAND.count(card) for card in _CARDS}
    return {
        "to_move": 1,
        **{f"{side}_{name}": holdings[name] for side in ("own", "opponent") for name in holdings},
        **{f"phase_{phase}": 1 for phase in _PHASES},
        **{f"die_{face.lower()}": 1 for face in SYMBOLS + NUMBERS},
        "chain_o": 1,
        "chain_x": 1,
        "x2_o": X2_MARKS,
        "x2_x": X2_MARKS,
        "duty_turns": _DUTY_TURNS,
        "idle_turns": MAX_IDLE_TURNS,
        **dict.fromkeys(_FLAGS, 1),
    }


def _numbers(position: OxoPosition, seat: int) -> bytes:
    symbol, number = (position.dice or "??")[0], (position.dice or "??")[1]
    values: list[int] = [position.seat == seat]
    for side in seat, 1 - seat:
        values += position.points[side], *map(position.cards[side].count, _CARDS)
    values += [position.phase == phase for phase in _PHASES]
    values += [symbol in (face, "J") for face in SYMBOLS]
    values += [number in (face, "J") for face in NUMBERS]
    values += [position.chain == face for face in SYMBOLS]
    values += [position.x2 * (position.x2_symbol == face) for face in SYMBOLS]
    values += position.first_turns, position.idle_turns
    values += [getattr(position, flag) for flag in _FLAGS]
    return bytes(values)


class OxoEncoding(Encoding):
    """The actions are the marks O and X, the picks O and X, the other moves, and the strikes."""

    game: OxoGame

    def __init__(self, game: OxoGame) -> None:
        sheet, notation = game.sheet, game.sheet.notation
        self._size = notation.size
        self._steps = (1, sheet.width, sheet.width + 1, sheet.width - 1)
        self._ends = {line: [*map(notation.read_cell, line.split("-"))] for line in sheet.lines}
        self.line_bits = {line: self._line_bit(*ends) for line, ends in self._ends.items()}
        """For each strike, its line's direction times the number of cells, plus its middle cell."""
        marks = [f"{face}@{cell}" for face in SYMBOLS for cell in notation.cell_names]
        strikes = sorted(self.line_bits, key=self.line_bits.__getitem__)
        super().__init__(
            game,
            sheet.width,
            dict.fromkeys(_SHEET_PLANES + _SET_PLANES, 1) | _number_planes(game.target),
            [*marks, *(f"pick:{mark}" for mark in marks), *_OTHER_MOVES, *strikes],
        )
        duty_cells = sheet.first_mark_cells if game.start().first_turns else 0
        printed = [*map(sheet.showing.__getitem__, NUMBERS), sheet.x2_cells, sheet.reroll_cells]
        self.sheet_planes = unpack_bits([*printed, duty_cells], self._size)
        """The first planes, which never change, each as one row."""

    def _line_bit(self, one_end: int, other_end: int) -> int:
        direction = self._steps.index(abs(other_end - one_end) // 2)
        return direction * self._size + (one_end + other_end) // 2

    def _encode(self, positions: Sequence[OxoPosition], seats: Sequence[int]) -> Observations:
        count, size = len(positions), self._size
        observations = np.empty((count, len(self.planes), size), np.int8)
        sheet, sets, numbers = np.split(
            observations, [len(_SHEET_PLANES), len(_SHEET_PLANES + _SET_PLANES)], axis=1
        )
        sheet[:] = self.sheet_planes
        bits = unpack_bits([*map(self._set_bits, positions)], len(_SET_PLANES) * size)
        sets[:] = bits.reshape(sets.shape)
        values = np.frombuffer(b"".join(map(_numbers, positions, seats)), np.int8)
        numbers[:] = values.reshape(*numbers.shape[:2], 1)
        return observations.reshape(count, *self.shape)

    def _set_bits(self, position: OxoPosition) -> int:
        """Pack the planes of marks and lines into one number. A mark set is already two planes."""
        size, bits = self._size, 0
        for lines in position.old_lines, position.new_lines:
            bits <<= len(_DIRECTIONS) * size
            for line in lines:
                bits |= 1 << self.line_bits[line]
        for marks in position.forgotten, position.claims, position.scoring, position.placed:
            bits = bits << len(SYMBOLS) * size | marks
        return bits

    def _decode(self, planes: Mapping[str, Observations], seat: int) -> Position:
        value = {name: int(plane[0, 0]) for name, plane in planes.items()}

        def marks(name: str) -> int:
            return pack_bits([planes[f"{name}_o"], planes[f"{name}_x"]])

        def lines(age: str) -> tuple[str, ...]:
            bits = pack_bits([planes[f"{age}_{direction}"] for direction in _DIRECTIONS])
            return tuple(sorted(line for line, bit in self.line_bits.items() if bits >> bit & 1))

        def face(name: str, faces: str) -> str:
            shown = "".join(each for each in faces if value[f"{name}_{each.lower()}"])
            return "J" if len(shown) > 1 else shown

        def hand(side: str) -> tuple[str, ...]:
            return tuple(card for card in _CARDS for _ in range(value[f"{side}_{card}"]))

        first, second = ("opponent", "own") if seat else ("own", "opponent")
        position = OxoPosition(
            game=self.game,
            seat=seat if value["to_move"] else 1 - seat,
            rows=self.game.sheet.rows_of(marks("marks")),
            placed=marks("marks"),
            scoring=marks("scoring"),
            points=(value[f"{first}_points"], value[f"{second}_points"]),
            cards=(hand(first), hand(second)),
            first_turns=value["duty_turns"],
            idle_turns=value["idle_turns"],
            old_lines=lines("old"),
            claims=marks("claims"),
            phase=cast(Phase, next((each for each in _PHASES if value[f"phase_{each}"]), "over")),
            dice=face("die", SYMBOLS) + face("die", NUMBERS) or None,
            chain=face("chain", SYMBOLS) or None,
            x2=value["x2_o"] + value["x2_x"],
            x2_symbol=face("x2", SYMBOLS) or None,
            new_lines=lines("new"),
            forgotten=marks("forgotten"),
            **{flag: bool(value[flag]) for flag in _FLAGS},
        )
        # Reading a position's string checks that it does not contradict itself.
        return self.game.read_fen(position.fen())

    def _images(self, cells: Sequence[int]) -> tuple[list[int], list[int]]:
        size, spell_line = self._size, self.game.sheet.notation.spell_line
        planes, actions = [*range(len(self.planes))], [*range(self.num_actions)]
        for start in range(0, self.action_of("roll"), size):
            actions[start : start + size] = [start + cell for cell in cells]
        for line, (first, last) in self._ends.items():
            image = spell_line(cells[first], cells[last])
            actions[self.action_of(line)] = self.action_of(image)
            for age in "new", "old":
                start = self.planes.index(f"{age}_{_DIRECTIONS[0]}")
                planes[start + self.line_bits[line] // size] = start + self.line_bits[image] // size
        return planes, actions
