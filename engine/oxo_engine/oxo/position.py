"""The rules of OXO: which moves are legal, and what each one does.

`legal_moves` must list exactly the moves that `legality.why_illegal` accepts, and a test compares
the two. Fields that hold marks are mark sets, which `notation` describes. docs/rules.md defines the
terms: die mark, chain, claim, strike and x2 mark.
"""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, Any, Literal

from msgspec.structs import replace

from oxo_engine.errors import IllegalMoveError
from oxo_engine.game import Outcome, Position
from oxo_engine.oxo.drawing import draw
from oxo_engine.oxo.legality import why_illegal
from oxo_engine.oxo.notation import NUMBERS, SYMBOLS, Move

if TYPE_CHECKING:
    from oxo_engine.oxo.game import OxoGame

HAND = ("pick", "pick", "change", "reroll")
SYMBOL_DIE = "OOXXJJ"
NUMBER_DIE = "12345678JJ"
X2_MARKS = 2
MAX_IDLE_TURNS = 20


def _probabilities(throws: list[str]) -> dict[str, float]:
    return {roll: count / len(throws) for roll, count in Counter(throws).items()}


_NUMBER_ODDS = _probabilities([f"={number}" for number in NUMBER_DIE])
_BOTH_ODDS = _probabilities(
    [f"={symbol}{number}" for symbol in SYMBOL_DIE for number in NUMBER_DIE]
)
_NUMBER_ROLLS, _BOTH_ROLLS = tuple(_NUMBER_ODDS), tuple(_BOTH_ODDS)

Phase = Literal["start", "rolling", "rolled", "placed", "over"]
Hand = tuple[str, ...]


class OxoPosition(Position, frozen=True):
    """A position of OXO, which may be in the middle of a turn."""

    game: OxoGame
    placed: int
    """Every mark on the sheet, including the printed ones."""
    scoring: int
    """The marks that would complete an OXO. This is computed from `placed`."""
    points: tuple[int, int]
    cards: tuple[Hand, Hand]
    first_turns: int
    """How many turns, including this one, are still under board A's first-mark rule."""
    idle_turns: int = 0
    """How many turns in a row have placed no mark."""
    old_lines: tuple[str, ...] = ()
    """Unstruck OXOs from earlier turns, sorted."""
    claims: int = 0
    """The scoring marks that the opponent passed over, which may be placed before rolling."""

    # The other fields describe the present turn. Their defaults are those of a turn's start.
    phase: Phase = "start"
    dice: str | None = None
    """The symbol and the number, such as `X7`. While only the number is rolled, it is `X?`."""
    chain: str | None = None
    x2: int = 0
    x2_symbol: str | None = None
    new_lines: tuple[str, ...] = ()
    forgotten: int = 0
    """The scoring marks passed over in this turn, which become the opponent's claims."""
    marked: bool = False
    blue_played: bool = False
    brown_played: bool = False
    may_roll_number: bool = False
    may_roll_again: bool = False
    """Whether the die mark was on a reroll cell, which gives another roll."""

    @property
    def score(self) -> tuple[int, int]:
        return self.points

    @property
    def outcome(self) -> Outcome | None:
        if self.phase != "over":
            return None
        first, second = self.points
        winner = None if first == second else int(second > first)
        return Outcome(winner, "target" if max(first, second) >= self.game.target else "exhausted")

    @property
    def awaits_roll(self) -> bool:
        return self.phase == "rolling"

    def roll_for(self, value: int) -> str:
        if not self.awaits_roll:
            return super().roll_for(value)
        symbol = "" if self.dice else SYMBOL_DIE[value % 6]
        return f"={symbol}{NUMBER_DIE[value // 6 % 10]}"

    def roll_probabilities(self) -> dict[str, float]:
        if not self.awaits_roll:
            return super().roll_probabilities()
        return dict(_NUMBER_ODDS if self.dice else _BOTH_ODDS)

    # What is legal

    def free_cells(self) -> int:
        sheet = self.game.sheet
        return sheet.all_cells ^ sheet.cells_of(self.placed)

    def open_cells(self) -> int:
        """Return the free cells that board A's first-mark rule allows for the next mark."""
        if self.first_turns and not self.marked:
            return self.free_cells() & self.game.sheet.first_mark_cells
        return self.free_cells()

    def plain_marks(self) -> int:
        """Return every legal mark but picks: die marks, claims, chain marks and x2 marks."""
        sheet = self.game.sheet
        marks_on, cells = sheet.notation.marks_on, self.open_cells()
        if self.phase == "rolled" and self.dice:
            return marks_on(cells & sheet.showing[self.dice[1]], self.dice[0])
        marks = self.claims & marks_on(cells, "J") if self.claims else 0
        if self.chain:
            marks |= self.scoring & marks_on(cells, self.chain)
        if self.x2_symbol:
            marks |= marks_on(cells & ~(sheet.x2_cells | sheet.reroll_cells), self.x2_symbol)
        return marks

    def changes(self) -> list[str]:
        """Return the faces that `change` may turn a die to: those that let a mark fit."""
        if not self.dice:
            return []
        cells, showing = self.open_cells(), self.game.sheet.showing
        faces = [number for number in NUMBERS if cells & showing[number]]
        if cells & showing[self.dice[1]]:
            faces += SYMBOLS
        return [face for face in faces if face not in self.dice]

    def legal_moves(self) -> tuple[str, ...]:
        phase, hand, notation = self.phase, self.cards[self.seat], self.game.sheet.notation
        if phase == "over":
            return ()
        if phase == "rolling":
            return _NUMBER_ROLLS if self.dice else _BOTH_ROLLS
        strikes = self.new_lines + self.old_lines if phase == "start" else self.new_lines
        if not self.free_cells():
            return (*strikes, "end")

        marks = self.plain_marks()
        moves = [*strikes, *notation.spell_marks(marks)]
        if phase == "start":
            moves.append("roll")
            if "pick" in hand and not self.blue_played:
                moves += notation.spell_marks(notation.marks_on(self.open_cells(), "J"), "pick:")
            return tuple(moves)
        if phase == "placed":
            moves += ("roll", "end") if self.may_roll_again else ("end",)
        elif not marks:
            moves += ("roll", "end") if self.may_roll_number else ("end",)
        if not self.brown_played:
            if phase == "rolled" and "change" in hand:
                moves += [f"change:{face}" for face in self.changes()]
            if "reroll" in hand:
                moves.append("reroll")
        return tuple(moves)

    # What a move does

    def play(self, move: str) -> OxoPosition:
        parsed = self.game.sheet.notation.read_move(move)
        if reason := why_illegal(self, parsed):
            raise IllegalMoveError(reason)
        if parsed.kind == "strike":
            return self._strike(parsed.text)
        if parsed.kind == "dice":
            return self._show_dice(parsed.face)

        on_offer = self.plain_marks() & self.scoring
        took_one = parsed.kind == "mark" and parsed.mark & on_offer
        after = replace(self, claims=0, forgotten=self.forgotten | (0 if took_one else on_offer))
        match parsed.kind:
            case "mark":
                return after._count_mark(parsed)._place(parsed)
            case "pick":
                return replace(after._spend("pick"), blue_played=True, chain=None)._place(parsed)
            case "change":
                return after._spend_brown("change")._turn_die(parsed.face)
            case "reroll":
                return after._spend_brown("reroll")._roll_both()
            case "roll":
                return after._roll_number() if self.phase == "rolled" else after._roll_both()
            case "end":
                return after._end_turn()

    def _strike(self, line: str) -> OxoPosition:
        first, second = self.points
        points = (first, second + 1) if self.seat else (first + 1, second)
        return replace(
            self,
            points=points,
            phase="over" if points[self.seat] >= self.game.target else self.phase,
            old_lines=tuple(other for other in self.old_lines if other != line),
            new_lines=tuple(other for other in self.new_lines if other != line),
        )

    def _count_mark(self, move: Move) -> OxoPosition:
        """Use up the die mark or an x2 mark. A claim or a chain mark uses neither."""
        sheet = self.game.sheet
        if self.phase == "rolled":
            doubles = sheet.x2_cells >> move.cell & 1
            return replace(
                self,
                phase="placed",
                x2=X2_MARKS if doubles else 0,
                x2_symbol=move.face if doubles else None,
                may_roll_again=bool(sheet.reroll_cells >> move.cell & 1),
                may_roll_number=False,
            )
        if self.x2 and not (self.chain == move.face and move.mark & self.scoring):
            return replace(self, x2=self.x2 - 1, x2_symbol=move.face if self.x2 > 1 else None)
        return self

    def _place(self, move: Move) -> OxoPosition:
        sheet = self.game.sheet
        placed = self.placed | move.mark
        row, column = divmod(move.cell, sheet.width)
        rows = list(self.rows)
        rows[row] = rows[row][:column] + move.face + rows[row][column + 1 :]
        formed = []
        if move.mark & self.scoring:
            formed = [n for n in sheet.lines_through[move.cell] if not sheet.lines[n] & ~placed]
        return replace(
            self,
            rows=tuple(rows),
            placed=placed,
            scoring=sheet.scoring_marks(placed),
            marked=True,
            chain=move.face if formed else self.chain,
            new_lines=tuple(sorted([*self.new_lines, *formed])),
            forgotten=self.forgotten & ~sheet.notation.marks_on(1 << move.cell, "J"),
        )

    def _spend(self, card: str) -> OxoPosition:
        hand = list(self.cards[self.seat])
        hand.remove(card)
        cards = (self.cards[0], tuple(hand)) if self.seat else (tuple(hand), self.cards[1])
        return replace(self, cards=cards)

    def _spend_brown(self, card: str) -> OxoPosition:
        return replace(self._spend(card), brown_played=True)

    def _turn_die(self, face: str) -> OxoPosition:
        symbol, number = (self.dice or "??")[0], (self.dice or "??")[1]
        return replace(self, dice=face + number if face in SYMBOLS else symbol + face)

    def _roll_both(self) -> OxoPosition:
        return replace(
            self,
            phase="rolling",
            dice=None,
            chain=None,
            x2=0,
            x2_symbol=None,
            may_roll_again=False,
            may_roll_number=True,
        )

    def _roll_number(self) -> OxoPosition:
        return replace(self._turn_die("?"), phase="rolling", may_roll_number=False)

    def _show_dice(self, faces: str) -> OxoPosition:
        return replace(self, phase="rolled", dice=self.dice[0] + faces if self.dice else faces)

    def _end_turn(self) -> OxoPosition:
        unstruck = tuple(sorted(self.old_lines + self.new_lines))
        idle_turns = 0 if self.marked else self.idle_turns + 1
        played_out = not self.free_cells() and not (unstruck and self.marked)
        return OxoPosition(
            game=self.game,
            seat=1 - self.seat,
            rows=self.rows,
            placed=self.placed,
            scoring=self.scoring,
            points=self.points,
            cards=self.cards,
            first_turns=max(self.first_turns - 1, 0),
            idle_turns=idle_turns,
            old_lines=unstruck,
            claims=self.forgotten,
            phase="over" if played_out or idle_turns >= MAX_IDLE_TURNS else "start",
        )

    # The position as text and data

    def fen(self) -> str:
        return self.game.write_fen(self)

    def draw(self) -> str:
        return draw(self)

    def state(self) -> dict[str, Any]:
        spell_marks, is_rolling = self.game.sheet.notation.spell_marks, self.phase == "rolling"
        return {
            "rows": list(self.rows),
            "seat": self.seat,
            "phase": self.phase,
            "score": list(self.points),
            "cards": [list(hand) for hand in self.cards],
            "dice": None if is_rolling else self.dice,
            "chain": self.chain,
            "x2": self.x2,
            "claims": spell_marks(self.claims),
            "unstruck": [*self.old_lines, *self.new_lines],
            "new_lines": list(self.new_lines),
            "forgotten": spell_marks(self.forgotten),
            "blue_played": self.blue_played,
            "brown_played": self.brown_played,
            "marked": self.marked,
            "duty_turns": self.first_turns,
            "idle_turns": self.idle_turns,
            "x2_symbol": self.x2_symbol,
            "may_roll_number": self.may_roll_number,
            "may_roll_again": self.may_roll_again,
            "kept_symbol": self.dice[0] if is_rolling and self.dice else None,
        }
