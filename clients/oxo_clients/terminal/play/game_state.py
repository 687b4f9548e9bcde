"""One game as a player or a watcher follows it, with its clocks. There is no I/O here."""

import time
from collections.abc import Callable, Sequence

from oxo_clients.terminal.drawing.view import GameView
from oxo_clients.terminal.history import History
from oxo_engine import InputError
from oxo_protocol import messages as oxi


class Clocks:
    """Both players' clocks, which keep running between the readings that the referee sends.

    For a player with no clock, it counts up the time that they have used.
    """

    def __init__(self) -> None:
        self.counts_down = (False, False)
        self._ms: list[float] | None = None
        self._running: int | None = None
        self._since = 0.0

    def set(self, running: int | None, left_ms: tuple[int, int] | None = None) -> None:
        """Run this seat's clock, or neither. `left_ms` is the referee's reading, if it sent one."""
        left = left_ms or (0, 0)
        self._ms = [ms or 0.0 for ms in self.read()]
        # The referee gives 0 for a seat without a clock.
        self.counts_down = (self.counts_down[0] or left[0] > 0, self.counts_down[1] or left[1] > 0)
        for seat in (0, 1):
            if left_ms and self.counts_down[seat]:
                self._ms[seat] = left_ms[seat]
        self._running, self._since = running, time.monotonic()

    def stop(self) -> None:
        if self._ms:
            self.set(None)

    def read(self) -> tuple[float | None, float | None]:
        """Return both times, which are None until we know whether the game has a clock."""
        if self._ms is None:
            return None, None
        now = list(self._ms)
        if (seat := self._running) is not None:
            spent_ms = (time.monotonic() - self._since) * 1000
            now[seat] = max(now[seat] + (-spent_ms if self.counts_down[seat] else spent_ms), 0)
        return now[0], now[1]


class GameState:
    """The client's copy of a game, which it keeps up to date from the referee's messages.

    A message that does not fit the game raises an InputError.
    """

    def __init__(self, start: oxi.NewGame, show_move: Callable[[str], None]) -> None:
        self.history = History(start)
        self.go: oxi.Go | None = None
        """The request for a move that the person has yet to answer."""
        self.result: str | None = None
        """The result in words, once the game is over."""
        self.hint_cell: str | None = None
        self._answered: oxi.Go | None = None
        self._clocks = Clocks()
        self._show_move = show_move

    @property
    def is_playing(self) -> bool:
        return self.result is None and self.history.start.seat is not None

    def view(self, *, show_oxos: bool) -> GameView:
        return GameView(
            self.history,
            self._clocks.read(),
            self._clocks.counts_down,
            in_play=self.result is None,
            is_our_move=self.go is not None,
            show_oxos=show_oxos,
            hint_cell=self.hint_cell,
        )

    def handle(self, message: oxi.Position | oxi.Go | oxi.Moved | oxi.Result) -> None:
        match message:
            case oxi.Position(ply=ply, since=since):
                self._catch_up(since, ply)
            case oxi.Go():
                if not self.history.position.legal_moves():
                    raise InputError("it asks for a move, but the game is over")
                self.go = message
                self._clocks.set(self.history.position.seat, message.time_ms)
            case oxi.Moved():
                self._play(message.move)
                self._clocks.set(self.history.position.seat, message.time_ms)
            case oxi.Result(winner=winner, moves=moves):
                if winner not in (0, 1, None):
                    raise InputError("the winner is neither seat")
                self._catch_up(moves, len(moves))
                self._clocks.stop()
                self.go, self.hint_cell, self.result = (
                    None,
                    None,
                    self.history.describe_result(message),
                )

    def answer(self, move: str) -> oxi.BestMove:
        assert self.go
        self._answered, self.go = self.go, None
        return oxi.BestMove(move, self._answered.id)

    def undo_answer(self) -> None:
        """Reopen the last `go`, because the referee refused the move."""
        if self.result is None:
            self.go = self._answered

    def _catch_up(self, latest: Sequence[str], ply: int) -> None:
        """Play whichever of these moves we lack. Most have already come as `moved`."""
        if (missing := ply - len(self.history.steps)) > 0:
            for move in latest[-missing:]:
                self._play(move)

    def _play(self, move: str) -> None:
        self.hint_cell = None
        step = self.history.play(move)
        if step.move != "roll":
            self._show_move(f"{self.history.describe_step(step)}.")
