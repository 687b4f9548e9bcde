"""The list of games, by name.

A game that is registered here can be refereed and stored. Drawing it in a client, and searching it
in a house bot, take code of their own.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial

from oxo_engine.errors import InputError, unknown_name_message
from oxo_engine.game import Game, Layout
from oxo_engine.nested.game import NestedGame
from oxo_engine.oxo.boards import layout_of
from oxo_engine.oxo.game import OxoGame

# Each of these is made from its name alone. A new game that has no custom boards belongs here.
_FIXED_BOARD: dict[str, Callable[[str], Game]] = {
    "oxomium": partial(NestedGame, starts_in_centre=True, won_boards_close=False),
    "ultimate": NestedGame,
    "ultimate-count": partial(NestedGame, count_breaks_ties=True),
}
# For each OXO game: the letters of the boards on its sheet, and the points that win.
_OXO = {
    "oxo-a": ("A", 15),
    "oxo-b": ("B", 15),
    "oxo-c": ("C", 15),
    "oxo-d": ("D", 15),
    "oxo-all": ("ABCD", 20),
}

GAMES: tuple[str, ...] = (*_FIXED_BOARD, *_OXO)
"""The name of every game, as `get_game` takes it."""


def get_game(
    name: str,
    *,
    boards: Mapping[str, Layout] | None = None,
    layout: Sequence[Sequence[str]] | None = None,
) -> Game:
    """Return the game of this name, in any letter case, or raise an InputError.

    OXO is played on the standard boards by default. To use others, give `boards` from
    `read_boards`, or the `layout` of a `newgame` message or a record. The nested games ignore both.
    """
    key = name.strip().lower()
    if key in _FIXED_BOARD:
        return _build(key, None)
    if key not in _OXO:
        raise InputError(unknown_name_message("game", name, GAMES))
    if layout is None:
        layout = layout_of(_OXO[key][0], boards or {})
    return _build(key, tuple(map(tuple, layout)))


@lru_cache(maxsize=32)
def _build(name: str, layout: Layout | None) -> Game:
    if layout is None:
        return _FIXED_BOARD[name](name)
    letters, target = _OXO[name]
    return OxoGame(name, layout, letters, target)
