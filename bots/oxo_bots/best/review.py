"""Going through a game, and finding where it turned."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from oxo_bots.best.analysis import Analyst
from oxo_engine import Game


class Remark(NamedTuple):
    """On one move or roll."""

    ply: int
    """From 1."""
    seat: int
    move: str
    before: float
    after: float
    """Both are that seat's expected result."""
    best_line: list[str]
    """Empty for a roll."""

    def turns_the_game(self, swing: float) -> bool:
        """A roll may turn it either way. A move does only by being a mistake."""
        if not self.best_line:
            return abs(self.after - self.before) >= swing
        return self.move != self.best_line[0] and self.before - self.after >= swing


def review(analyst: Analyst, game: Game, moves: Sequence[str]) -> Iterator[Remark]:
    position = game.start()
    analysis = analyst.analyse(position)
    for ply, move in enumerate(moves, 1):
        seat, before, choices = position.seat, analysis.score, analysis.choices
        position = position.play(move)
        analysis = analyst.analyse(position, moves[:ply])
        after = analysis.score if position.seat == seat else round(1 - analysis.score, 4)
        yield Remark(ply, seat, move, before, after, choices[0].line if choices else [])
