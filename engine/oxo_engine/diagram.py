"""Drawing a game between two named players in plain text, for a person who follows it.

`Position.draw` is the bare form of the same picture. Its output is public, and so stays as it is.
"""

from collections.abc import Sequence

from oxo_engine.game import Position
from oxo_engine.nested import drawing as nested
from oxo_engine.nested.position import NestedPosition
from oxo_engine.oxo import drawing as oxo
from oxo_engine.oxo.position import OxoPosition


def draw_game(position: Position, names: Sequence[str], *, show_turn: bool = True) -> str:
    """Draw the position with its players' names, its boards' numbers and its struck OXOs.

    Without `show_turn` it says of nobody that they are to move, as after a resignation.
    """
    if isinstance(position, NestedPosition):
        return nested.draw_game(position, names, show_turn=show_turn)
    if isinstance(position, OxoPosition):
        return oxo.draw_game(position, names, show_turn=show_turn)
    return position.draw()
