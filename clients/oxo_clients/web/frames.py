"""Frames: all that the page draws of a position, so that its scripts need no rules.

`static/js/types.js` describes the same objects to the scripts.
"""

from collections.abc import Sequence
from typing import Any

from oxo_engine import Game, Position
from oxo_engine.nested.position import NestedPosition
from oxo_engine.oxo.position import OxoPosition
from oxo_engine.wording import Ending, explain_ending, explain_target, score_text, winning_lines
from oxo_protocol.readable import describe_ending

Json = dict[str, Any]

_CAUSES_TOLD_BY_DETAIL = ("stall", "shutdown", "server")


class GameSoFar:
    """A game's present position, and what only its moves tell: who made each, and who struck."""

    def __init__(self, game: Game) -> None:
        self.position = game.start()
        self.moves: list[str] = []
        self.movers: list[int] = []
        self._struck: list[tuple[str, int]] = []
        self._latest_cells: list[str] = []
        """The cells of the last turn that marked any."""

    def play(self, move: str) -> None:
        """Play a move or a roll, or raise a MoveError."""
        before, move = self.position, self.position.game.spell(move)
        self.position = before.play(move)
        self.moves.append(move)
        self.movers.append(before.seat)
        if not isinstance(before, OxoPosition):
            self._latest_cells = [move]
        elif "@" in move:
            earlier = self._latest_cells if before.marked else []
            self._latest_cells = [*earlier, move.partition("@")[2]]
        elif "-" in move:
            self._struck = [*self._struck, (move, before.seat)]

    def frame(self) -> Json:
        position = self.position
        frame: Json = {
            "ply": len(self.moves),
            "seat": None if position.outcome else position.seat,
            "rows": [row.upper() for row in position.rows],
            "latest": self._latest_cells,
        }
        if isinstance(position, NestedPosition):
            return frame | _nested_fields(position, self.moves[-1] if self.moves else None)
        assert isinstance(position, OxoPosition)
        return frame | {
            "score": position.points,
            "target": position.game.target,
            "cards": position.cards,
            "dice": None if position.awaits_roll else position.dice,
            "struck": [(line, None) for line in position.game.sheet.printed_lines] + self._struck,
            "unstruck": position.old_lines + position.new_lines,
        }


def _nested_fields(position: NestedPosition, last_move: str | None) -> Json:
    by_x, by_o = position.won
    return {
        "owners": [0 if by_x >> b & 1 else 1 if by_o >> b & 1 else None for b in range(9)],
        "open": open_boards(position),
        "closed": [board for board in range(9) if position.closed >> board & 1],
        "lines": winning_lines(position),
        "note": explain_target(position, last_move),
    }


def open_boards(position: NestedPosition) -> list[int]:
    """Return the boards in which the next move may be, counting from 0."""
    if position.outcome:
        return []
    if position.target is not None:
        return [position.target]
    return [board for board in range(9) if not position.closed >> board & 1]


def verdict_of(
    position: Position, names: Sequence[str], ending: Ending, own_seat: int | None = None
) -> Json:
    """Return a result's headline, why the game ended, and the seat whose time ran out if any."""
    winner, why = ending.winner, explain_ending(position, names, ending)
    if ending.cause and ending.reason != "time":
        if not (why and ending.cause in _CAUSES_TOLD_BY_DETAIL):
            why = describe_ending(ending.reason, ending.cause) + (f": {why}" if why else ".")
        why = why[:1].upper() + why[1:]
    if ending.reason == "aborted":
        return {"headline": "Aborted", "why": f"{why} It counts for nobody.".lstrip()}
    if winner is None:
        headline = "A draw"
    else:
        headline = "You win" if winner == own_seat else f"{names[winner]} wins"
    if position.score:
        headline += f", {score_text(position.score, winner)}"
    flagged = 1 - winner if ending.reason == "time" and winner is not None else None
    return {"headline": headline, "why": why, "flagged": flagged}
