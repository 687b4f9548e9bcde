"""The public call to the search of `best`. It loads Numba at its first use, and not before."""

from __future__ import annotations

from functools import cache
from threading import Lock
from typing import TYPE_CHECKING

from oxo_bots.house import require_game
from oxo_engine import InputError, Position

if TYPE_CHECKING:
    from oxo_bots.best.analysis import Analysis
    from oxo_bots.best.engine import Engine

MAX_NODES = 10**10
_ENGINE_LOCK = Lock()  # All calls share one engine, which has memory for one search.


def analyse(position: Position, *, nodes: int = 10_000) -> Analysis:
    """Search a position with `best`, on one core. The same call always gives the same answer.

    The answer has `score`, which is the mover's expected result from 0 to 1, `nodes`, and
    `choices`, with the best first. Each choice has `move`, `score`, `proven`, and `line`, which is
    the expected play. There are no choices if a roll is due or the game is over. A move that wins
    at once is the only choice. So is a strike in OXO, where the search also omits many weak moves.
    """
    if not isinstance(position, Position):
        raise InputError(f"analyse takes a Position, not a value of type {type(position).__name__}")
    if not 1 <= nodes <= MAX_NODES:
        raise InputError(f"nodes must be from 1 to {MAX_NODES:,}")
    require_game("best", position.game)
    from oxo_bots.best.analysis import Analyser, SearchLimits
    from oxo_bots.best.options import Settings

    with _ENGINE_LOCK:
        analyser = Analyser(_engine(), position.game, Settings(), SearchLimits(nodes=int(nodes)))
        return analyser.analyse(position, top=len(position.legal_moves()))


@cache
def _engine() -> Engine:
    from oxo_bots.best.engine import Engine
    from oxo_clients.kit.bot import say_on_stderr

    return Engine(say_on_stderr)
