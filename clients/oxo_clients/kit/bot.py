"""What a bot's author works with: the `Bot` to subclass, and the `Turn` that each move is given."""

import math
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from random import Random

from oxo_engine import Game, Position
from oxo_protocol import Go, Info, Option

DEFAULT_BUDGET_MS = 100.0  # A move takes this long if the referee sets no limit at all.
_OVERHEAD_MS = 1.0  # Reading `go` and sending the answer are on the clock too.
_RESERVE_MS = 20.0  # We keep this much on the clock, in case the machine stalls.


def say_on_stderr(text: str) -> None:
    """Serve as the `say` of `Bot.prepare` where there is no referee to tell."""
    print(text, file=sys.stderr, flush=True)


class Turn:
    """One request for a move: its limits, the game so far, and a way to report on the search.

    The kit makes one for each `go` message. A search should call `should_stop` often, and return
    its best move once that is true.
    """

    def __init__(
        self,
        go: Go,
        *,
        seat: int,
        moves: Sequence[str],
        options: Mapping[str, bool | int | float | str],
        random: Random,
        send: Callable[[Info], None],
        interrupted: Callable[[], bool],
    ) -> None:
        self._started = time.perf_counter()
        self._send = send
        self._interrupted = interrupted
        self.moves = moves
        """Every move and roll since the start of the game."""
        self.options = options
        """The present value of each of the bot's options, by name."""
        self.random = random
        """A generator that is seeded for each game, so that a seeded match can be repeated."""
        self.time_ms = go.time_ms[seat] if go.time_ms and go.inc_ms is not None else None
        """The time left on this bot's clock, or None if it has no clock."""
        self.inc_ms = go.inc_ms or 0
        """The time that is added to the clock when this bot's turn ends."""
        self.movetime_ms = go.movetime_ms
        """The most that this move may take, if there is such a limit."""
        self.nodes = go.nodes
        """The most nodes that this move's search may use, if there is such a limit."""

    @property
    def elapsed_ms(self) -> float:
        """The time since the kit began to handle this `go`."""
        return (time.perf_counter() - self._started) * 1000

    def budget_ms(self, moves_left: float = 20) -> float:
        """Return a safe time to spend on this move. It is infinite if the only limit is `nodes`.

        With a clock, it is an equal share for each of `moves_left` moves, plus most of the
        increment, but never more than half of the time left.
        """
        if self.time_ms is None and self.movetime_ms is None:
            return math.inf if self.nodes else DEFAULT_BUDGET_MS
        budget = math.inf if self.movetime_ms is None else float(self.movetime_ms)
        if self.time_ms is not None:
            spare = self.time_ms - _RESERVE_MS
            budget = min(budget, spare / max(moves_left, 1) + 0.75 * self.inc_ms, spare / 2)
        return max(budget - _OVERHEAD_MS, 0.0)

    def stopped(self) -> bool:
        """Return whether the referee wants the move at once, or the game is over.

        This also answers the referee's pings. It is cheap, so call it often.
        """
        return self._interrupted()

    def should_stop(self, nodes: int = 0) -> bool:
        """Return whether a search that has used `nodes` should answer now.

        That is so once it has reached the node limit, has spent `budget_ms()`, or is `stopped()`.
        """
        out_of_nodes = self.nodes is not None and nodes >= self.nodes
        return out_of_nodes or self.elapsed_ms >= self.budget_ms() or self.stopped()

    def info(
        self,
        *,
        depth: int | None = None,
        nodes: int | None = None,
        score: float | None = None,
        pv: Sequence[str] | None = None,
        string: str | None = None,
    ) -> None:
        """Report on the search. The last report before a move is stored with it.

        `score` is the bot's expected result, from 0 for a loss to 1 for a win. `pv` is the line of
        play that it expects, and `string` is any text.
        """
        self._send(
            Info(
                # A bot may pass NumPy's numbers, which the JSON encoder refuses.
                depth=None if depth is None else int(depth),
                nodes=None if nodes is None else int(nodes),
                score=None if score is None else float(score),
                pv=None if pv is None else list(pv),
                string=string,
            )
        )


class Bot(ABC):
    """The base class for a bot that has options, keeps state, or needs time to get ready.

    Override `choose`, and pass an instance to `run_bot`. The kit calls `prepare` once, then
    `new_game` before each game, and `choose` for each move. A simpler bot can be a plain function
    instead.
    """

    options: Sequence[Option] = ()
    """The settings that `--set LABEL.NAME=VALUE` may change. Their values are in `Turn.options`."""

    def prepare(self, say: Callable[[str], None]) -> None:  # noqa: B027 - optional
        """Load or compile whatever the bot needs. No clock is running.

        Call `say` with a line of text to tell the user about a long wait.
        """

    def new_game(self, game: Game) -> None:  # noqa: B027 - optional
        """Get ready for a game under these rules, and forget the last one."""

    @abstractmethod
    def choose(self, position: Position, turn: Turn) -> str:
        """Return one of `position.legal_moves()`. In OXO, this is called several times a turn."""
