"""The input to all drawing: a snapshot of one game, and how much of it to point out."""

from dataclasses import dataclass

from oxo_clients.terminal.history import History
from oxo_engine.oxo.position import OxoPosition


@dataclass(frozen=True)
class GameView:
    """Everything that there is to draw of a game at one moment.

    Noticing an OXO is part of the game, so nothing may give one away unless `show_oxos` is set.
    """

    history: History
    clocks_ms: tuple[float | None, float | None] = (None, None)
    counts_down: tuple[bool, bool] = (False, False)
    """Whether each clock is the time left, rather than the time used."""
    in_play: bool = True
    is_our_move: bool = False
    """Whether the person at this terminal is to move."""
    show_oxos: bool = False
    """Whether to show OXOs that nobody has noticed, and the marks that would make more."""
    hint_cell: str | None = None
    """The cell that a hint has suggested."""
    grace_ms: tuple[float | None, float | None] = (None, None)
    """For a player who has lost the connection, the time that is left to come back."""

    def chain(self, position: OxoPosition) -> str | None:
        """Return the symbol of the chain to show, if any.

        An open chain would give away the OXO that opened it, so it is shown only after a strike.
        """
        return position.chain if self.show_oxos or self.history.has_just_struck() else None

    def open_cells(self, position: OxoPosition) -> int:
        """Return the cells to show as legal. The player has to find claims and chain marks."""
        sheet = position.game.sheet
        if not self.in_play:
            return 0
        if self.show_oxos or position.phase == "rolled":
            return sheet.cells_of(position.plain_marks())
        ordinary = position.open_cells() & ~(sheet.x2_cells | sheet.reroll_cells)
        return ordinary if position.x2 else 0
