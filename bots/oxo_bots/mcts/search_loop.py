"""Time management, and the loop that answers one `go`. `mcts` and `best` share both.

A compiled search cannot be interrupted, so it runs in *slices* of about a millisecond. Between two
slices the loop checks the limits and `stop`, and sends `info`.
"""

import math
from typing import NamedTuple, Protocol

from oxo_clients import Turn

_FIRST_SLICE = 32
"""The iterations before the first check of the time. They score a forced move in under 1 ms."""
_SLICE_MS = 1.0  # The time that a slice should take.
_MAX_SLICE = 2000  # Iterations can suddenly turn slow, as when the search leaves a proven line.
_INFO_INTERVAL_MS = 500.0
# On a clock, a move that has this share of the visits after half of the budget is played at once.
_EASY_MOVE_SHARE = 0.85


class MovesToGo(NamedTuple):
    """How many more searches the bot expects to make in the game, and how many in each turn."""

    in_game: float
    per_turn: int


def move_budget_ms(turn: Turn, moves_to_go: MovesToGo) -> float:
    """The time for this move. The increment comes once a turn, so the turn's moves share it."""
    budget = turn.budget_ms(moves_to_go.in_game)
    if turn.time_ms is None:
        return budget
    return min(budget, turn.time_ms / moves_to_go.in_game + turn.inc_ms / moves_to_go.per_turn)


def may_save_time(turn: Turn) -> bool:
    """Whether an easy move may be played early.

    Only a clock keeps the time that is saved. Under a node limit the move must not depend on time.
    """
    return turn.time_ms is not None and turn.nodes is None


def next_slice(last_iterations: int, last_ms: float, left_ms: float) -> int:
    """The number of iterations that fit in the next slice at the last slice's speed.

    A slice gets at most half of the time that is left, in case the speed drops.
    """
    fitting = last_iterations * min(_SLICE_MS, left_ms / 2) / max(last_ms, 1e-3)
    return max(1, min(int(fitting), 4 * last_iterations, _MAX_SLICE))


class SearchReport(NamedTuple):
    """What a search has found so far."""

    line: list[str]
    """The principal variation, as far as the next roll."""
    score: float
    depth: int
    share: float
    """The share of all visits that went to the first move of the line."""


class Search(Protocol):
    """What the loop needs from a search whose root is set."""

    @property
    def slice_multiple(self) -> int:
        """Every slice but the last must be a multiple of this many iterations."""

    @property
    def is_decided(self) -> bool: ...
    def run(self, iterations: int) -> int: ...
    def report(self) -> SearchReport: ...


def search_to_limit(
    searcher: Search, turn: Turn, budget_ms: float, max_nodes: float = math.inf
) -> str:
    """Search until a limit, a proof or `stop`, and return the best move."""
    node_limit = min(turn.nodes or math.inf, max_nodes)
    half_time_ms = budget_ms / 2 if may_save_time(turn) else math.inf
    next_info_ms = _INFO_INTERVAL_MS
    nodes, iterations, now_ms = 0, _FIRST_SLICE, turn.elapsed_ms
    while True:
        iterations += -iterations % searcher.slice_multiple
        nodes += searcher.run(int(min(iterations, node_limit - nodes)))
        before_ms, now_ms = now_ms, turn.elapsed_ms
        if searcher.is_decided or nodes >= node_limit or now_ms >= budget_ms or turn.stopped():
            break
        if now_ms >= half_time_ms:
            half_time_ms = math.inf
            if searcher.report().share >= _EASY_MOVE_SHARE:
                break
        if now_ms >= next_info_ms:
            next_info_ms = now_ms + _INFO_INTERVAL_MS
            _send_info(turn, searcher.report(), nodes)
        iterations = next_slice(iterations, now_ms - before_ms, budget_ms - now_ms)
    report = searcher.report()
    _send_info(turn, report, nodes)
    return report.line[0]


def _send_info(turn: Turn, report: SearchReport, nodes: int) -> None:
    turn.info(depth=report.depth, nodes=nodes, score=report.score, pv=report.line)
