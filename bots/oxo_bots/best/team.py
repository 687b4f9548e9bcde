"""The searchers of all threads as one.

They share nothing, so they need no locks, and a node limit gives the same move every time. Each
sees a nested game through another symmetry, and in OXO tries other marks. Their errors differ, so
the average of their opinions is better than any one.
"""

import math
from collections.abc import Sequence
from concurrent.futures import Executor
from random import Random
from statistics import fmean
from typing import NamedTuple

from oxo_bots.best.games import Guided
from oxo_bots.best.helper import Helper
from oxo_bots.best.searcher import GuidedSearcher, Opinion
from oxo_bots.kernels.moves import LOSS, WIN
from oxo_bots.kernels.pool import Nodes, Tree
from oxo_bots.mcts.games import GameKernels
from oxo_bots.mcts.searcher import Report, as_score
from oxo_engine import Position

_LEAD = 4  # Slices that a helper may run before it hears from the leader again.


class Verdict(NamedTuple):
    move: str
    value: float
    visits: int
    proven: bool


class Team:
    def __init__(
        self, kernels: Sequence[Guided], trees: Sequence[tuple[Tree, Nodes]], threads: Executor
    ) -> None:
        self.kernels: GameKernels = kernels[0]
        self.threads = len(kernels)
        self.granule = kernels[0].granule * self.threads
        self._searchers = [
            GuidedSearcher(each, *tree) for each, tree in zip(kernels, trees, strict=True)
        ]
        self._helpers = [Helper(searcher, threads) for searcher in self._searchers[1:]]
        self.in_step = True
        """Whether the threads meet after each slice. That takes time, but makes nodes exact."""
        self._errors: dict[str, float] = {}

    def set_root(
        self, position: Position, moves: Sequence[str], random: Random, blur: float = 0.0
    ) -> None:
        self._halt()
        for helper in self._helpers:
            helper.new_descents()  # They were the last search's.
        for searcher in self._searchers:
            searcher.set_root(position, moves, random.getrandbits(64))
        legal = position.legal_moves() if blur else ()
        self._errors = {move: random.gauss(0, blur) for move in legal}

    def run(self, descents: int) -> int:
        share = descents // self.threads
        for helper in self._helpers:
            helper.grant(1 if self.in_step else _LEAD, share)
        made = self._searchers[0].run(descents - share * len(self._helpers))
        if self.in_step:
            self._halt()
        return made + sum(helper.new_descents() for helper in self._helpers)

    @property
    def is_proven(self) -> bool:
        return any(searcher.is_proven for searcher in self._searchers)

    @property
    def is_settled(self) -> bool:
        return any(searcher.is_settled for searcher in self._searchers)

    @property
    def result_before_roll(self) -> float:
        """Seat 0's."""
        self._halt()
        return fmean(searcher.expected_result for searcher in self._searchers)

    def verdicts(self) -> list[Verdict]:
        """Best first."""
        self._halt()
        heard: dict[str, list[Opinion]] = {}
        for searcher in self._searchers:
            for move, opinion in searcher.opinions().items():
                heard.setdefault(move, []).append(opinion)
        pooled = [_pool(move, opinions) for move, opinions in heard.items()]
        return sorted(pooled, key=self._merit, reverse=True)

    def line_of(self, move: str) -> list[str]:
        """As the thread sees it that knows the move best."""
        self._halt()
        views = [(each.opinions().get(move), each) for each in self._searchers]
        known = [(opinion, searcher) for opinion, searcher in views if opinion]
        opinion, searcher = max(known, key=lambda view: (view[0].proven, view[0].visits))
        return [move, *searcher.line_after(opinion)]

    def report(self) -> Report:
        if self.threads == 1 and not self._errors:
            return self._searchers[0].report()  # The same, sooner.
        verdicts = self.verdicts()
        best, line = verdicts[0], self.line_of(verdicts[0].move)
        return Report(
            line=line,
            score=as_score(best.value),
            depth=max(len(line), *(searcher.depth for searcher in self._searchers)),
            share=best.visits / max(sum(verdict.visits for verdict in verdicts), 1),
        )

    def _halt(self) -> None:
        for helper in self._helpers:
            helper.halt()

    def _merit(self, verdict: Verdict) -> tuple[float, int]:
        """What the move is worth at the least. Of proven losses, the hardest to refute is best."""
        merit = verdict.value + self._errors.get(verdict.move, 0.0)
        if not verdict.proven:
            merit -= self.kernels.caution / math.sqrt(verdict.visits + 1)
        elif verdict.value == WIN:
            merit = math.inf
        elif verdict.value == LOSS and not self._errors:
            merit = -math.inf
        return merit, verdict.visits


def _pool(move: str, opinions: list[Opinion]) -> Verdict:
    visits = sum(opinion.visits for opinion in opinions)
    for opinion in opinions:
        if opinion.proven:
            return Verdict(move, opinion.value, visits, True)
    weighed = sum(opinion.value * (opinion.visits + 1) for opinion in opinions)
    return Verdict(move, weighed / (visits + len(opinions)), visits, False)
