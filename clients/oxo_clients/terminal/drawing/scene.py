"""All that there is to draw of a game at one moment."""

from dataclasses import dataclass

from oxo_clients.terminal.history import History
from oxo_engine.oxo.position import OxoPosition


@dataclass(frozen=True)
class Scene:
    history: History
    clocks_ms: tuple[float | None, float | None] = (None, None)
    counts_down: tuple[bool, bool] = (False, False)
    """Whether each clock is the time left, rather than the time used."""
    in_play: bool = True
    asking: bool = False
    """Whether the person is to move."""
    reveals: bool = False
    """Whether to show OXOs that nobody has noticed, and the marks that would make more."""
    hinted: str | None = None
    """A cell."""

    def chain(self, position: OxoPosition) -> str | None:
        """An open chain would tell of the OXO that opened it, so it shows once that is struck."""
        return position.chain if self.reveals or self.history.has_just_struck() else None

    def open_cells(self, position: OxoPosition) -> int:
        """The cells to show as legal. Claims and chain marks are for the player to find."""
        sheet = position.game.sheet
        if not self.in_play:
            return 0
        if self.reveals or position.phase == "rolled":
            return sheet.cells_of(position.plain_marks())
        ordinary = position.open_cells() & ~(sheet.x2_cells | sheet.reroll_cells)
        return ordinary if position.x2 else 0
