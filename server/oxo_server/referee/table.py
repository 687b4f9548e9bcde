"""The referee.

Seats call in with what their players say, and each call is dealt with at once, without waiting
for anything. The game's own task only watches the clock, then stores and announces the result.
So a game ends exactly once, and nothing that one player does can hold up the other.
"""

import math
from collections.abc import Awaitable, Callable, Sequence
from time import perf_counter

import trio
from msgspec.structs import replace

from oxo_engine import GameRecord, MoveError, Position
from oxo_engine.errors import quote
from oxo_engine.record import Reason
from oxo_protocol import BestMove, Info, ProtocolError, ServerMessage, Stop
from oxo_server.errors import StorageError
from oxo_server.referee.plan import Plan
from oxo_server.referee.scoresheet import Scoresheet, result_of
from oxo_server.referee.seat import Fault, Play, Seat

Store = Callable[[GameRecord], Awaitable[None]]
"""Returns once the record is safe, or raises a StorageError."""
Relay = Callable[[Sequence[ServerMessage]], None]
"""Takes the moves and the result, for watchers."""


class Table:
    def __init__(self, plan: Plan, seats: tuple[Seat, Seat]) -> None:
        self.plan = plan
        self.seats = seats
        self.relay: Relay | None = None
        self.players = (seats[0].name, seats[1].name)
        self._sheet = Scoresheet(plan, self.players, (seats[0].version, seats[1].version))
        self._begun = False
        self._record: GameRecord | None = None
        self._told = [0, 0]
        """How many of the moves each seat has had in `since`."""
        self._thinker: Seat | None = None
        self._info: Info | None = None
        self._asked_at = 0.0
        self._allowance_ms = self._deadline = self._alarm_at = math.inf
        self._alarm = trio.CancelScope()
        for seat in seats:
            seat.listener = self

    def begin(self) -> None:
        """Ask for the first move. `conclude` must follow."""
        self._begun = True
        for number, seat in enumerate(self.seats):
            seat.send(self._sheet.newgame(number))
        faults = [(seat, seat.fault) for seat in self.seats if seat.fault]
        if len(faults) == len(self.seats):
            self.abort("; ".join(f"{seat.name} {fault.detail}" for seat, fault in faults))
        elif faults:
            self.lose(*faults[0])
        elif self._record is None:
            self._ask()

    async def conclude(self, store: Store) -> GameRecord:
        """Wait for the game to end, store it, and only then announce it."""
        record = await self._watch_clock()
        try:
            await store(record)
        except StorageError as error:
            detail = f"it could not be stored: {error.cause}"
            self._announce(replace(record, winner=None, reason="aborted", detail=detail))
            raise
        self._announce(record)
        return record

    def so_far(self) -> tuple[ServerMessage, ServerMessage]:
        """What a new watcher is told."""
        return self._sheet.newgame(None), self._position_now()

    def if_cut_short(self, detail: str) -> GameRecord:
        return self._sheet.record(None, "aborted", detail)

    def awaits(self, seat: Seat) -> bool:
        return seat is self._thinker

    def hand_over(self, old: Seat, new: Seat) -> None:
        """A player is back on a new connection. Its clock has not stopped."""
        number, sheet = self.seats.index(old), self._sheet
        self.seats = (new, self.seats[1]) if number == 0 else (self.seats[0], new)
        old.listener, new.listener = None, self
        if not self._begun:
            return
        new.send(sheet.newgame(number))
        self._told[number] = len(sheet.moves) if old is self._thinker or new.live else 0
        if old is self._thinker:
            self._thinker = new
            new.go_id += 1
            go = replace(sheet.go(new.go_id), time_ms=self._times_now())
            new.ask(sheet.position_since(0), go)
        elif new.live:
            new.send(self._position_now())

    def abort(self, detail: str) -> None:
        self._end(None, "aborted", detail)

    def lose(self, seat: Seat, fault: Fault) -> None:
        winner = None if fault.reason == "aborted" else 1 - self.seats.index(seat)
        self._end(winner, fault.reason, f"{seat.name} {fault.detail}")

    def hear(self, seat: Seat, message: Play) -> None:
        if self._record:
            return
        if isinstance(message, BestMove):
            if seat is self._thinker and message.id in (None, seat.go_id):
                self._take_move(seat, message.move)
            elif message.id is None:
                raise ProtocolError("unexpected", "it is not your move; wait for your turn")
        elif isinstance(message, Info):
            if seat is self._thinker:
                self._info = message
        elif message.game_id in (None, self.plan.game_id):
            self._end(1 - self.seats.index(seat), "resign")
        else:
            raise ProtocolError("unknown", f"the game that you are in is {self.plan.game_id}")

    def _times_now(self) -> tuple[int, int] | None:
        spent_s = perf_counter() - self._asked_at if self._thinker else 0
        return self._sheet.times_after(spent_s * 1000)

    def _position_now(self) -> ServerMessage:
        return replace(self._sheet.position_since(0), time_ms=self._times_now())

    def _ask(self) -> None:
        sheet = self._sheet
        number = sheet.position.seat
        self._thinker = seat = self.seats[number]
        self._info = None
        seat.go_id += 1
        position, go = sheet.position_since(self._told[number]), sheet.go(seat.go_id)
        self._told[number] = position.ply
        self._allowance_ms = sheet.clock.allowance_ms(number)
        if self._allowance_ms == math.inf:
            self._allowance_ms = self.plan.timeout_s * 1000
        self._asked_at = perf_counter()
        self._deadline = self._asked_at + self._allowance_ms / 1000
        # Setting an alarm is dear, so one that rings too early is left to do so.
        if self._deadline < self._alarm_at:
            self._set_alarm()
        seat.ask(position, go)

    def _take_move(self, seat: Seat, move: str) -> None:
        # Rounded here, so that a replay of the record charges the clocks the same.
        spent_ms = int((perf_counter() - self._asked_at) * 1e6 + 0.5) / 1000
        if spent_ms > self._allowance_ms:
            self._thinker = None
            self._flag(seat)
            return
        try:
            steps = self._sheet.play(move, spent_ms, self._info)
        except MoveError as error:
            refusal = ProtocolError("illegal", str(error), "bestmove")
            seat.send(refusal.to_message())
            if not self.plan.forgiving:
                self._thinker = None
                self.lose(seat, Fault("illegal", f"played {quote(move)}: {error}"))
            return
        self._thinker = None
        if self.relay or self.seats[0].live or self.seats[1].live:
            self._show(self.seats.index(seat), steps)
        if outcome := self._sheet.position.outcome:
            self._end(outcome.winner, outcome.reason)
        else:
            self._ask()

    def _show(self, mover: int, steps: list[tuple[str, Position]]) -> None:
        moved = [self._sheet.moved(mover, move, after) for move, after in steps]
        for seat in self.seats:
            if seat.live:
                seat.send(*moved)
        if self.relay:
            self.relay(moved)

    async def _watch_clock(self) -> GameRecord:
        while self._record is None:
            with trio.CancelScope() as self._alarm:
                self._set_alarm()
                await trio.sleep_forever()
            if self._thinker and perf_counter() >= self._deadline:
                self._flag(self._thinker)
        return self._record

    def _set_alarm(self) -> None:
        self._alarm_at = self._deadline
        self._alarm.deadline = trio.current_time() + self._deadline - perf_counter()

    def _flag(self, seat: Seat) -> None:
        allowance_ms = self._sheet.clock.allowance_ms(self.seats.index(seat))
        if allowance_ms == math.inf:
            allowed = f"the timeout of {self.plan.timeout_s:g} s"
        else:
            margin_ms = self.plan.margin_ms
            allowed = f"{allowance_ms - margin_ms:.0f} ms and a margin of {margin_ms} ms"
        self.lose(seat, Fault("time", f"did not move within {allowed}"))

    def _end(self, winner: int | None, reason: Reason, detail: str | None = None) -> None:
        if self._record is None:
            self._record = self._sheet.record(winner, reason, detail)
            self._alarm.cancel()
            if self._thinker:
                self._thinker.send(Stop())
                self._thinker = None

    def _announce(self, record: GameRecord) -> None:
        result = result_of(record)
        for seat in self.seats:
            seat.listener = None
        for seat in self.seats:
            seat.send(result)
        if self.relay:
            self.relay([result])
