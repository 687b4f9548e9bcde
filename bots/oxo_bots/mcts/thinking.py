"""One `go`: searching in slices until a limit, a proof or `stop`, and saying what was found."""

import math
from typing import Protocol

from oxo_bots.mcts import timing
from oxo_bots.mcts.searcher import Report
from oxo_clients import Turn

_INFO_EVERY_MS = 500.0
# On a clock, a move that has drawn this share of the visits by half time is played then.
_CLEAR_SHARE = 0.85


class Search(Protocol):
    @property
    def granule(self) -> int:
        """Every slice but the last is a multiple of this many descents."""

    @property
    def is_settled(self) -> bool: ...
    def run(self, descents: int) -> int: ...
    def report(self) -> Report: ...


def think(searcher: Search, turn: Turn, budget_ms: float, most_nodes: float = math.inf) -> str:
    node_limit = min(turn.nodes or math.inf, most_nodes)
    half_time_ms = budget_ms / 2 if timing.may_save_time(turn) else math.inf
    next_info_ms = _INFO_EVERY_MS
    nodes, descents, now_ms = 0, timing.FIRST_SLICE, turn.elapsed_ms
    while True:
        descents += -descents % searcher.granule
        nodes += searcher.run(int(min(descents, node_limit - nodes)))
        before_ms, now_ms = now_ms, turn.elapsed_ms
        if searcher.is_settled or nodes >= node_limit or now_ms >= budget_ms or turn.stopped():
            break
        if now_ms >= half_time_ms:
            half_time_ms = math.inf
            if searcher.report().share >= _CLEAR_SHARE:
                break
        if now_ms >= next_info_ms:
            next_info_ms = now_ms + _INFO_EVERY_MS
            _tell(turn, searcher.report(), nodes)
        descents = timing.next_slice(descents, now_ms - before_ms, budget_ms - now_ms)
    report = searcher.report()
    _tell(turn, report, nodes)
    return report.line[0]


def _tell(turn: Turn, report: Report, nodes: int) -> None:
    turn.info(depth=report.depth, nodes=nodes, score=report.score, pv=report.line)
