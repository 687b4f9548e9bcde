"""The search of `best` as a bot that evaluates positions, for a server's reviews.

Unlike `best`, it reports a score for every position: also where a strike is due, and where a roll
is. Its node limit alone decides the answer, since it keeps no tree between positions.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from oxo_bots.best.options import Settings
from oxo_bots.house import frozen_gc, require_game
from oxo_bots.options import MIN_MB
from oxo_clients import Bot, Turn
from oxo_engine import Game, Position

if TYPE_CHECKING:
    from oxo_bots.best.engine import Engine

_SETTINGS = Settings(megabytes=2 * MIN_MB)  # A review's searches are short.


class Analyst(Bot):
    """Answers `go` with a `score`, and with a `pv` unless a roll is due."""

    _engine: Engine

    def prepare(self, say: Callable[[str], None]) -> None:
        with frozen_gc():
            from oxo_bots.best.engine import Engine

            self._engine = Engine(say)
            self._engine.warm_up()

    def new_game(self, game: Game) -> None:
        require_game("best", game)

    def choose(self, position: Position, turn: Turn) -> str:
        from oxo_bots.best.analysis import Analyser, SearchLimits

        limits = SearchLimits(nodes=turn.nodes or 1)
        analyser = Analyser(self._engine, position.game, _SETTINGS, limits)
        score, nodes, choices = analyser.analyse(position, turn.moves)
        turn.info(nodes=nodes, score=score, pv=choices[0].line if choices else None)
        # Every `go` needs an answer. If a roll is due, any roll will do.
        return choices[0].move if choices else position.legal_moves()[0]
