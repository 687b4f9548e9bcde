"""What `best` makes of a position."""

import math
import time
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

from oxo_bots.best.engine import Engine
from oxo_bots.best.forced_win import forced_win_move, is_forced_win
from oxo_bots.best.settings import Settings
from oxo_bots.best.team import Team
from oxo_bots.kernels.moves import DRAW, LOSS, WIN
from oxo_bots.mcts.searcher import as_score
from oxo_engine import Game, Position

_SLICE = 512  # Nodes between two looks at the time: from half a millisecond to a few.
_EVERY_ROLL = 32  # Nodes enough to visit each way that the dice can fall.


class Effort(NamedTuple):
    nodes: float = math.inf
    seconds: float = math.inf


class Choice(NamedTuple):
    move: str
    score: float
    """The mover's expected result."""
    proven: bool
    line: list[str]
    """The expected moves, from this one up to the next roll."""


class Analysis(NamedTuple):
    score: float
    """The mover's expected result."""
    nodes: int
    choices: list[Choice]
    """Best first. There are none where a roll is due or the game is over."""


class Analyst:
    def __init__(self, engine: Engine, game: Game, settings: Settings, effort: Effort) -> None:
        self._team: Team = engine.new_team(game, settings)
        self._effort = effort

    def analyse(self, position: Position, moves: Sequence[str] = (), most: int = 1) -> Analysis:
        """`moves` are those that led to the position, if known. At `most` so many choices."""
        if outcome := position.outcome:
            result = {None: DRAW, position.seat: WIN}.get(outcome.winner, LOSS)
            return Analysis(result, 0, [])
        if not position.awaits_roll and (strike := self._team.kernels.obvious_move(position)):
            score, nodes, then = self.analyse(position.play(strike))
            proven, line = (then[0].proven, then[0].line) if then else (True, [])
            return Analysis(score, nodes, [Choice(strike, score, proven, [strike, *line])])
        nodes = self._search(position, moves)
        if position.awaits_roll:
            return Analysis(as_score(abs(position.seat - self._team.result_before_roll)), nodes, [])
        choices = [
            Choice(move, as_score(value), proven, self._team.line_of(move))
            for move, value, _, proven in self._team.verdicts()[:most]
        ]
        if winner := forced_win_move(position, moves):
            others = [choice for choice in choices if choice.move != winner]
            choices = [Choice(winner, WIN, True, [winner]), *others][:most]
        elif is_forced_win(position, moves):
            choices = [choice._replace(score=LOSS, proven=True) for choice in choices]
        return Analysis(choices[0].score, nodes, choices)

    def _search(self, position: Position, moves: Sequence[str]) -> int:
        team, deadline = self._team, time.perf_counter() + self._effort.seconds
        team.set_root(position, moves, Random(0))
        limit = max(self._effort.nodes, _EVERY_ROLL * team.threads if position.awaits_roll else 1)
        team.in_step, nodes = limit < math.inf, 0
        while True:
            nodes += team.run(int(min(_SLICE * team.threads, limit - nodes)))
            if team.is_proven or nodes >= limit or time.perf_counter() >= deadline:
                return nodes
