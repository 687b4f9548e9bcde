"""The variants of OXO, which differ in their sheet and in the score that wins."""

from oxo_engine.game import Game, Layout
from oxo_engine.oxo.fen import read_fen, write_fen
from oxo_engine.oxo.position import HAND, OxoPosition
from oxo_engine.oxo.sheet import Sheet


class OxoGame(Game):
    """OXO on one sheet of boards, played until a seat has `target` points."""

    has_dice = True

    def __init__(self, name: str, layout: Layout, letters: str, target: int) -> None:
        self.name = name
        self.layout = layout
        self.sheet = sheet = Sheet(layout, letters)
        self.target = target
        self._start = OxoPosition(
            game=self,
            seat=0,
            rows=sheet.rows_of(sheet.printed),
            placed=sheet.printed,
            scoring=sheet.scoring_marks(sheet.printed),
            points=(0, 0),
            cards=(HAND, HAND),
            first_turns=0 if sheet.first_mark_cells == sheet.all_cells else 2,
        )

    def start(self) -> OxoPosition:
        return self._start

    def spell(self, move: str) -> str:
        return self.sheet.notation.read_move(move).text

    def read_fen(self, fen: str) -> OxoPosition:
        return read_fen(self, fen)

    def write_fen(self, position: OxoPosition) -> str:
        return write_fen(position)
