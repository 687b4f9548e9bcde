"""The search of `best` as a bot that evaluates positions, for a server's reviews.

Unlike `best`, it reports a score for every position: also where a strike is due, and where a roll
is. Its node limit alone decides the answer, since it keeps no tree between positions.
"""

from oxo_bots.best.bot import BestBot
from oxo_bots.best.options import Settings
from oxo_bots.options import MIN_MB
from oxo_clients import Turn
from oxo_engine import Position

_SETTINGS = Settings(megabytes=2 * MIN_MB)  # A review's searches are short.


class Analyst(BestBot):
    """Answers `go` with a `score`, and with a `pv` unless a roll is due."""

    def choose(self, position: Position, turn: Turn) -> str:
        # This loads Numba, which has to wait until `prepare`.
        from oxo_bots.best.analysis import Analyser, SearchLimits

        limits = SearchLimits(nodes=turn.nodes or 1)
        analyser = Analyser(self._engine, position.game, _SETTINGS, limits)
        score, nodes, choices = analyser.analyse(position, turn.moves)
        turn.info(nodes=nodes, score=score, pv=choices[0].line if choices else None)
        # Every `go` needs an answer. If a roll is due, any roll will do.
        return choices[0].move if choices else position.legal_moves()[0]
