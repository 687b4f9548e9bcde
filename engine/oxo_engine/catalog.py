"""Every game, by name. A new game is registered here and nowhere else."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial

from oxo_engine.errors import InputError, unknown
from oxo_engine.game import Game, Layout
from oxo_engine.nested.game import NestedGame
from oxo_engine.oxo.boards import layout_of
from oxo_engine.oxo.game import OxoGame

_NESTED: dict[str, Callable[[str], Game]] = {
    "oxomium": partial(NestedGame, starts_in_centre=True, won_boards_close=False),
    "ultimate": NestedGame,
    "ultimate-count": partial(NestedGame, count_breaks_ties=True),
}
# The boards on the sheet, and the points that win.
_OXO = {
    "oxo-a": ("A", 15),
    "oxo-b": ("B", 15),
    "oxo-c": ("C", 15),
    "oxo-d": ("D", 15),
    "oxo-all": ("ABCD", 20),
}

GAMES: tuple[str, ...] = (*_NESTED, *_OXO)


def get_game(
    name: str,
    *,
    boards: Mapping[str, Layout] | None = None,
    layout: Sequence[Sequence[str]] | None = None,
) -> Game:
    """The game of this name, in any letter case.

    OXO is played on the standard boards, unless given `boards` from `read_boards`, or the
    `layout` of a `newgame` message or a record.
    """
    key = name.strip().lower()
    if key in _NESTED:
        return _build(key, None)
    if key not in _OXO:
        raise InputError(unknown("game", name, GAMES))
    if layout is None:
        layout = layout_of(_OXO[key][0], boards or {})
    return _build(key, tuple(map(tuple, layout)))


@lru_cache(maxsize=32)
def _build(name: str, layout: Layout | None) -> Game:
    if layout is None:
        return _NESTED[name](name)
    letters, target = _OXO[name]
    return OxoGame(name, layout, letters, target)
