"""A fixed set of searches, whose digest shows whether a change altered what `best` does."""

import time
import zlib
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from oxo_bots.best.analysis import Analyst, Effort
from oxo_bots.best.engine import Engine
from oxo_bots.best.settings import Settings
from oxo_engine import GAMES, Game, Playthrough, Position, get_game

_NESTED_NODES, _OXO_NODES = 20_000, 2000
_PLIES = (4, 14, 24, 34)


class Trial(NamedTuple):
    game: str
    signature: int
    """Of this game's searches and all before them."""
    nodes: int
    seconds: float


def run_trials(engine: Engine, settings: Settings) -> Iterator[Trial]:
    signature = 0
    for game in map(get_game, GAMES):
        effort = Effort(nodes=_OXO_NODES if game.has_dice else _NESTED_NODES)
        analyst, positions = Analyst(engine, game, settings, effort), list(_positions(game))
        began = time.perf_counter()
        analyses = [analyst.analyse(position, most=3) for position in positions]
        seconds = time.perf_counter() - began
        signature = zlib.crc32(repr(analyses).encode(), signature)
        yield Trial(game.name, signature, sum(analysis.nodes for analysis in analyses), seconds)


def _positions(game: Game) -> Iterator[Position]:
    random = Random(game.name)
    played = Playthrough(game, random.randbytes(32))
    for ply in range(1, max(_PLIES) + 1):
        # Sorted, and by `random()`, whose numbers are the same in every Python.
        legal = sorted(played.position.legal_moves())
        played.play(legal[int(random.random() * len(legal))])
        if played.position.outcome:
            return
        if ply in _PLIES:
            yield played.position
