"""Analysis with the search of `best`: the best moves of a position, and the review of a game."""

import math
import time
from collections.abc import Iterator, Sequence
from random import Random
from typing import NamedTuple

from oxo_bots.best.engine import Engine
from oxo_bots.best.forced_win import forced_win_move, is_forced_win
from oxo_bots.best.options import Settings
from oxo_bots.best.parallel import ParallelSearch
from oxo_bots.kernels.moves import DRAW, LOSS, WIN
from oxo_bots.mcts.engine import as_score
from oxo_engine import Game, Position

_SLICE_NODES = 512  # This many nodes take from half a millisecond to a few. Then we check the time.
_MIN_CHANCE_NODES = 32  # This many nodes visit every outcome of a roll.


class SearchLimits(NamedTuple):
    """How much to search each position. The search ends at whichever limit comes first."""

    nodes: float = math.inf
    seconds: float = math.inf


class Choice(NamedTuple):
    """One move of a position, and what the search found for it. Its fields are JSON keys."""

    move: str
    score: float
    """The mover's expected result."""
    proven: bool
    line: list[str]
    """The expected moves, from this one up to the next roll."""


class Analysis(NamedTuple):
    """The result of searching one position.

    The signature of `oxo bench` hashes its `repr`, so renaming this class, `Choice` or any of their
    fields changes the signature.
    """

    score: float
    """The mover's expected result."""
    nodes: int
    choices: list[Choice]
    """The best comes first. There are none if a roll is due or the game is over."""


class Analyser:
    """Searches positions of one game, each within the same limits."""

    def __init__(
        self, engine: Engine, game: Game, settings: Settings, limits: SearchLimits
    ) -> None:
        self._parallel: ParallelSearch = engine.new_search(game, settings)
        self._limits = limits

    def analyse(self, position: Position, moves: Sequence[str] = (), top: int = 1) -> Analysis:
        """Find the `top` best moves. `moves` are those that led to the position, if known."""
        if outcome := position.outcome:
            result = {None: DRAW, position.seat: WIN}.get(outcome.winner, LOSS)
            return Analysis(result, 0, [])
        if not position.awaits_roll and (strike := self._parallel.kernels.instant_move(position)):
            score, nodes, then = self.analyse(position.play(strike))
            proven, line = (then[0].proven, then[0].line) if then else (True, [])
            return Analysis(score, nodes, [Choice(strike, score, proven, [strike, *line])])
        nodes = self._search(position, moves)
        if position.awaits_roll:
            return Analysis(
                as_score(abs(position.seat - self._parallel.result_before_roll)), nodes, []
            )
        choices = [
            Choice(move, as_score(value), proven, self._parallel.line_of(move))
            for move, value, _, proven in self._parallel.root_moves()[:top]
        ]
        if winner := forced_win_move(position, moves):
            others = [choice for choice in choices if choice.move != winner]
            choices = [Choice(winner, WIN, True, [winner]), *others][:top]
        elif is_forced_win(position, moves):
            choices = [choice._replace(score=LOSS, proven=True) for choice in choices]
        return Analysis(choices[0].score, nodes, choices)

    def _search(self, position: Position, moves: Sequence[str]) -> int:
        search, deadline = self._parallel, time.perf_counter() + self._limits.seconds
        search.set_root(position, moves, Random(0))
        limit = max(
            self._limits.nodes, _MIN_CHANCE_NODES * search.threads if position.awaits_roll else 1
        )
        search.lockstep, nodes = limit < math.inf, 0
        while True:
            nodes += search.run(int(min(_SLICE_NODES * search.threads, limit - nodes)))
            if search.is_proven or nodes >= limit or time.perf_counter() >= deadline:
                return nodes


class MoveReview(NamedTuple):
    """How one move or roll of a game changed the expected result. Its fields are JSON keys."""

    ply: int
    """Plies count from 1."""
    seat: int
    move: str
    before: float
    after: float
    """`before` and `after` are both the expected result of `seat`."""
    best_line: list[str]
    """The line that the search preferred. It is empty for a roll."""

    def is_turning_point(self, swing: float) -> bool:
        """Whether a roll changed the result by `swing` either way, or a mistake cost that much."""
        if not self.best_line:
            return abs(self.after - self.before) >= swing
        return self.move != self.best_line[0] and self.before - self.after >= swing


def review_game(analyser: Analyser, game: Game, moves: Sequence[str]) -> Iterator[MoveReview]:
    """Analyse every position of a game, and yield a review of each move and roll."""
    position = game.start()
    analysis = analyser.analyse(position)
    for ply, move in enumerate(moves, 1):
        seat, before, choices = position.seat, analysis.score, analysis.choices
        position = position.play(move)
        analysis = analyser.analyse(position, moves[:ply])
        after = analysis.score if position.seat == seat else round(1 - analysis.score, 4)
        yield MoveReview(ply, seat, move, before, after, choices[0].line if choices else [])
