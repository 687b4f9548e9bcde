"""One game as a player or a watcher follows it, with its clocks. There is no I/O here."""

import time
from collections.abc import Callable, Sequence

from oxo_clients.terminal.drawing.view import GameView
from oxo_clients.terminal.history import History
from oxo_engine import InputError
from oxo_protocol import messages as oxi
from oxo_protocol.readable import describe_presence

GameMessage = oxi.Position | oxi.Go | oxi.Moved | oxi.Presence | oxi.Result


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

    def stop(self, flagged: int | None = None) -> None:
        """Stop both clocks. The seat that has `flagged` has lost on time, and so has none left."""
        if self._ms:
            self.set(None)
            if flagged is not None and self.counts_down[flagged]:
                self._ms[flagged] = 0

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

    def __init__(self, start: oxi.NewGame, report: Callable[[str], None]) -> None:
        self.history = History(start)
        self.go: oxi.Go | None = None
        """The request for a move that the person has yet to answer."""
        self.result: list[str] | None = None
        """The result in sentences, once the game is over."""
        self.is_suspended = False
        """Whether moves have been taken back, and the referee has yet to resume the game."""
        self.hint_cell: str | None = None
        self._answered: oxi.Go | None = None
        self._clocks = Clocks()
        self._grace_ends: dict[int, float] = {}
        """For each seat that has lost its connection, the time by which it must be back."""
        self._report = report

    @property
    def is_playing(self) -> bool:
        return not (self.result or self.is_suspended) and self.history.start.seat is not None

    def view(self, *, show_oxos: bool) -> GameView:
        return GameView(
            self.history,
            self._clocks.read(),
            self._clocks.counts_down,
            in_play=self.result is None,
            is_our_move=self.go is not None,
            show_oxos=show_oxos,
            hint_cell=self.hint_cell,
            grace_ms=(self._grace_ms(0), self._grace_ms(1)),
        )

    def handle(self, message: GameMessage) -> None:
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
            case oxi.Presence(seat=seat, grace_ms=grace_ms):
                if seat not in (0, 1):
                    raise InputError("the player who has left or come back is in neither seat")
                self._grace_ends.pop(seat, None)
                if grace_ms is not None:
                    self._grace_ends[seat] = time.monotonic() + grace_ms / 1000
                self._report(describe_presence(self.history.players[seat], grace_ms))
            case oxi.Result(winner=winner, moves=moves):
                if winner not in (0, 1, None):
                    raise InputError("the winner is neither seat")
                self._catch_up(moves, len(moves))
                lost_on_time = message.reason == "time" and winner is not None
                self._clocks.stop(int(not winner) if lost_on_time else None)
                self.go, self.hint_cell, self._grace_ends = None, None, {}
                self.result = self.history.describe_result(message)

    def answer(self, move: str) -> oxi.BestMove:
        assert self.go
        self._answered, self.go = self.go, None
        return oxi.BestMove(move, self._answered.id)

    def undo_answer(self) -> None:
        """Reopen the last `go`, because the referee refused the move."""
        if self.result is None:
            self.go = self._answered

    def last_own_ply(self, *, skip_strikes: bool) -> int | None:
        """Return how many steps came before the person's last move, if they have made one."""
        for ply, step in reversed(list(enumerate(self.history.steps))):
            is_chosen = not (step.is_roll or (skip_strikes and step.is_strike))
            if is_chosen and step.seat == self.history.start.seat:
                return ply
        return None

    def suspend_at(self, ply: int) -> None:
        """Go back to this ply. The referee's next `newgame` is then for `resume`."""
        self.history, self.is_suspended = self.history.up_to(ply), True
        self.go = self.result = self.hint_cell = None
        self._clocks.stop()

    def resume(self, start: oxi.NewGame) -> None:
        steps, self.history = self.history.steps, History(start)
        self.history.steps, self.is_suspended = steps, False

    def _grace_ms(self, seat: int) -> float | None:
        end = self._grace_ends.get(seat)
        return None if end is None else (end - time.monotonic()) * 1000

    def _catch_up(self, latest: Sequence[str], ply: int) -> None:
        """Play whichever of these moves we lack. Most have already come as `moved`."""
        if (missing := ply - len(self.history.steps)) > 0:
            for move in latest[-missing:]:
                self._play(move)

    def _play(self, move: str) -> None:
        self.hint_cell = None
        step = self.history.play(move)
        if step.move != "roll":
            self._report(f"{self.history.describe_step(step)}.")
