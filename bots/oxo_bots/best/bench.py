"""The fixed searches of `oxo bench`. Their checksum changes whenever the play of `best` does."""

import time
import zlib
from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from oxo_bots.best.analysis import Analyser, SearchLimits
from oxo_bots.best.engine import Engine
from oxo_bots.best.options import Settings
from oxo_bots.house import games_of
from oxo_engine import Game, Playthrough, Position, get_game

_NESTED_NODES, _OXO_NODES = 20_000, 2000
_PLIES = (4, 14, 24, 34)


class BenchResult(NamedTuple):
    """The totals of one game's searches."""

    game: str
    signature: int
    """A checksum of this game's analyses and those of all the games before it."""
    nodes: int
    seconds: float


def run_bench(engine: Engine, settings: Settings) -> Iterator[BenchResult]:
    signature = 0
    for game in map(get_game, games_of("best")):
        limits = SearchLimits(nodes=_OXO_NODES if game.has_dice else _NESTED_NODES)
        analyser, positions = Analyser(engine, game, settings, limits), list(_positions(game))
        began = time.perf_counter()
        analyses = [analyser.analyse(position, top=3) for position in positions]
        seconds = time.perf_counter() - began
        signature = zlib.crc32(repr(analyses).encode(), signature)
        yield BenchResult(
            game.name, signature, sum(analysis.nodes for analysis in analyses), seconds
        )


def _positions(game: Game) -> Iterator[Position]:
    random = Random(game.name)
    played = Playthrough(game, random.randbytes(32))
    for ply in range(1, max(_PLIES) + 1):
        # We sort the moves and choose with `random()`, whose numbers are the same in every version
        # of Python.
        legal = sorted(played.position.legal_moves())
        played.play(legal[int(random.random() * len(legal))])
        if played.position.outcome:
            return
        if ply in _PLIES:
            yield played.position
