"""How each game's positions and moves become observations and actions.

Users' networks and datasets depend on every number here, so version 1 never changes. Another layout
would be another version, which a caller would have to ask for.
"""

from functools import lru_cache

from oxo_engine import Game, InputError, get_game
from oxo_engine.nested.game import NestedGame
from oxo_engine.oxo.game import OxoGame
from oxo_envs.encoding.base import Encoding, Symmetry
from oxo_envs.encoding.nested import NestedEncoding
from oxo_envs.encoding.oxo import OxoEncoding

__all__ = ["Encoding", "Symmetry", "get_encoding"]


def get_encoding(game: str | Game) -> Encoding:
    """Return the encoding of a game. For your own OXO boards, give a `Game` from `get_game`."""
    if not isinstance(game, str | Game):
        raise InputError(f"a game is a name or a Game, not of type {type(game).__name__}")
    return _build(get_game(game) if isinstance(game, str) else game)


@lru_cache(maxsize=32)
def _build(game: Game) -> Encoding:
    if isinstance(game, OxoGame):
        return OxoEncoding(game)
    if isinstance(game, NestedGame):
        return NestedEncoding(game)
    raise InputError(f"{game.name} has no encoding")
