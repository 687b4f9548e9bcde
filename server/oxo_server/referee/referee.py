"""The referee of one game.

Seats call in with what their players say, and each call is dealt with at once, without waiting
for anything. The game's own task only watches the clock, then stores and announces the result.
So a game ends exactly once, and nothing that one player does can hold up the other.

A stall of our own is never charged to a player. If one leaves it unknown whether a move came in
time, the game is aborted.

All times come from trio's clock, which a test can replace.
"""

import math
from collections.abc import Awaitable, Callable, Sequence

import trio
from msgspec.structs import replace

from oxo_engine import GameRecord, MoveError, Position
from oxo_engine.errors import quote
from oxo_engine.record import Reason
from oxo_protocol import BestMove, Info, Presence, ProtocolError, ServerMessage, Stop
from oxo_protocol.text import name_with_version
from oxo_server.errors import StorageError
from oxo_server.referee.scoresheet import GameConfig, Scoresheet, result_of
from oxo_server.referee.seat import Fault, PlayerMessage, Seat
from oxo_server.transport import stalls
from oxo_server.transport.poller import read_pending_input

Store = Callable[[GameRecord], Awaitable[None]]
"""Returns once the record is safely stored, or raises a StorageError."""
Broadcast = Callable[[Sequence[ServerMessage]], None]
"""Takes the moves and the result, for spectators."""

# Asking how long a move lay unread costs a system call, so we skip it for moves quicker than this.
# No stall is this short.
_MIN_MS_FOR_LAG_CREDIT = 20.0


class Referee:
    """Runs one game between two seats. Call `begin`, and then await `conclude`.

    The seats are in the game from the moment that the referee is made until the result is sent.
    """

    __slots__ = (
        "_allowance_ms",
        "_asked_at",
        "_away_until",
        "_begun",
        "_deadline",
        "_ended",
        "_info",
        "_now",
        "_plies_sent",
        "_record",
        "_scoresheet",
        "_timer",
        "_timer_at",
        "_to_move",
        "broadcast",
        "config",
        "players",
        "seats",
    )

    def __init__(self, config: GameConfig, seats: tuple[Seat, Seat]) -> None:
        self.config = config
        self.seats = seats
        self.players = (seats[0].name, seats[1].name)
        self.broadcast: Broadcast | None = None
        self._now = trio.lowlevel.current_clock().current_time
        first, second = seats
        self._scoresheet = Scoresheet(
            config,
            self.players,
            (first.version, second.version),
            (first.build, second.build),
            (first.options, second.options),
        )
        self._begun = False
        self._record: GameRecord | None = None
        """Set when the game ends."""
        self._plies_sent = [0, 0]
        """How many of the moves each seat has been sent in `since`."""
        self._to_move: Seat | None = None
        """The seat that has been sent a `go`, and has yet to answer it."""
        self._away_until: dict[int, float] | None = None
        """For each seat whose connection is lost, the time by which it must be back."""
        self._info: Info | None = None
        self._asked_at = 0.0
        self._allowance_ms = self._deadline = self._timer_at = math.inf
        self._timer = trio.CancelScope()
        self._ended = trio.Event()
        for seat in seats:
            seat.join_game(self)

    def begin(self) -> None:
        """Announce the game to both seats, and ask for the first move."""
        self._begun = True
        for number, seat in enumerate(self.seats):
            seat.send(self._scoresheet.newgame(number), *(self._absences() if seat.live else ()))
        faults = [(seat, seat.fault) for seat in self.seats if seat.fault]
        if excused := [(seat, fault) for seat, fault in faults if _is_excused(seat, fault)]:
            self.on_fault(*excused[0])
        elif len(faults) == len(self.seats):
            detail = "; ".join(f"{self._name_of(seat)} {fault.detail}" for seat, fault in faults)
            first, second = (fault.cause for _, fault in faults)
            self.abort(detail, first if first == second else None)
        elif faults:
            self.on_fault(*faults[0])
        elif self._record is None:
            self._ask_for_move()

    async def conclude(self, store: Store) -> GameRecord:
        """Wait for the game to end, store it, and only then announce it.

        If it cannot be stored, it is announced as aborted and the StorageError is raised.
        """
        record = await self.wait_for_end()
        try:
            await store(record)
        except StorageError as error:
            detail = f"it could not be stored: {error.cause}"
            self._announce(
                replace(record, winner=None, reason="aborted", cause="server", detail=detail)
            )
            raise
        self._announce(record)
        return record

    async def wait_for_end(self) -> GameRecord:
        """Watch the clock until the game ends. `conclude` or `discard` must follow."""
        while self._record is None:
            with trio.CancelScope() as self._timer:
                self._set_timer()
                await self._ended.wait()
            if (deadline := self._deadline) <= self._now():
                # It may be the server that is late, with the move waiting to be read.
                await read_pending_input()
                if self._to_move and self._deadline == deadline:
                    self._on_deadline(self._to_move)
        return self._record

    def discard(self) -> None:
        """Announce an aborted game that is to be played again, and so keep the dice's secret."""
        assert self._record
        self._announce(replace(self._record, secret=None))

    @property
    def position(self) -> Position:
        return self._scoresheet.position

    def game_so_far(self) -> tuple[ServerMessage, ...]:
        """Return the messages that bring a new spectator up to date."""
        return self._scoresheet.newgame(None), self._position_now(), *self._absences()

    def aborted_record(self, detail: str) -> GameRecord:
        """Return the record that the game would have if the server failed now."""
        return self._scoresheet.record(None, "aborted", detail, "server")

    def is_waiting_for(self, seat: Seat) -> bool:
        return seat is self._to_move

    def on_away(self, seat: Seat, grace_s: float) -> None:
        """Tell whoever follows the game that a player has this long to reconnect."""
        number = self.seats.index(seat)
        self._away_until = (self._away_until or {}) | {number: self._now() + grace_s}
        self._send_presence(number, round(grace_s * 1000))

    def replace_seat(self, old: Seat, new: Seat) -> None:
        """Give a player's game to its new connection. Its clock has kept running meanwhile."""
        number, scoresheet = self.seats.index(old), self._scoresheet
        self.seats = (new, self.seats[1]) if number == 0 else (self.seats[0], new)
        old.leave_game()
        new.join_game(self)
        if self._away_until and self._away_until.pop(number, None) is not None:
            self._send_presence(number, None)
        if not self._begun:
            return
        new.send(scoresheet.newgame(number))
        self._plies_sent[number] = len(scoresheet.moves) if old is self._to_move or new.live else 0
        if old is self._to_move:
            self._to_move = new
            go = replace(scoresheet.go(new.next_go_id()), time_ms=self._times_now())
            new.ask(scoresheet.position_since(0), go)
        elif new.live:
            new.send(self._position_now())
        if new.live:
            new.send(*self._absences())

    def abort(self, detail: str, cause: str | None = None) -> None:
        self._end(None, "aborted", detail, cause)

    def on_fault(self, seat: Seat, fault: Fault) -> None:
        detail = f"{self._name_of(seat)} {fault.detail}"
        if _is_excused(seat, fault):
            # No result will name a loser, so this is what keeps the bot out of another game.
            seat.fault = seat.fault or fault
            self.abort(detail, "house_bot")
        else:
            winner = None if fault.reason == "aborted" else 1 - self.seats.index(seat)
            self._end(winner, fault.reason, detail, fault.cause)

    def on_message(self, seat: Seat, message: PlayerMessage) -> None:
        if self._record:
            return
        if isinstance(message, BestMove):
            # A move with any other id answers an earlier `go`, and is dropped without a word.
            if seat is self._to_move and message.id in (None, seat.go_id):
                self._take_move(seat, message.move)
            elif message.id is None:
                raise ProtocolError("unexpected", "it is not your move; wait for your turn")
        elif isinstance(message, Info):
            if seat is self._to_move:
                self._take_info(message)
        elif message.game_id not in (None, self.config.game_id):
            raise ProtocolError("unknown", f"the game that you are in is {self.config.game_id}")
        elif fault := Fault.reported_in(message):
            self.on_fault(seat, fault)
        else:
            self._end(1 - self.seats.index(seat), "resign")

    def _name_of(self, seat: Seat) -> str:
        is_shared = self.players[0] == self.players[1]
        return name_with_version(seat.name, seat.version if is_shared else None)

    def _times_now(self) -> tuple[int, int] | None:
        spent_s = stalls.elapsed_s(self._asked_at) if self._to_move else 0
        return self._scoresheet.times_after(spent_s * 1000)

    def _position_now(self) -> ServerMessage:
        return replace(self._scoresheet.position_since(0), time_ms=self._times_now())

    def _absences(self) -> list[Presence]:
        return [
            Presence(self.config.game_id, number, max(round((until - self._now()) * 1000), 0))
            for number, until in (self._away_until or {}).items()
        ]

    def _send_presence(self, number: int, grace_ms: int | None) -> None:
        presence, opponent = Presence(self.config.game_id, number, grace_ms), self.seats[1 - number]
        if self._begun and opponent.live:
            opponent.send(presence)
        if self.broadcast:
            self.broadcast([presence])

    def _ask_for_move(self) -> None:
        scoresheet = self._scoresheet
        number = scoresheet.position.seat
        self._to_move = seat = self.seats[number]
        self._info = None
        position = scoresheet.position_since(self._plies_sent[number])
        go = scoresheet.go(seat.next_go_id())
        self._plies_sent[number] = position.ply
        allowance_ms = scoresheet.clock.allowance_ms(number)
        if allowance_ms == math.inf:
            allowance_ms = self.config.timeout_s * 1000.0
        self._allowance_ms, self._asked_at = allowance_ms, self._now()
        self._deadline = self._asked_at + allowance_ms / 1000.0
        # Moving a trio deadline is expensive, so we only ever move it earlier. If it fires
        # early, `wait_for_end` sets it again.
        if self._deadline < self._timer_at:
            self._set_timer()
        seat.ask(position, go)

    def _take_info(self, info: Info) -> None:
        # A last word such as "done" must not hide the depth and the count that came before.
        if earlier := self._info:
            if info.nodes is None:
                info = replace(info, nodes=earlier.nodes)
            if info.depth is None:
                info = replace(info, depth=earlier.depth)
        self._info = info

    def _take_move(self, seat: Seat, move: str) -> None:
        now, asked_at = self._now(), self._asked_at
        spent_ms = (now - asked_at) * 1000.0
        stalled_ms = 0.0
        if spent_ms > _MIN_MS_FOR_LAG_CREDIT:
            # The player is not charged for the time in which a busy server left its move unread,
            # nor for our stalls before the move came, in which it may have been stopped too.
            if waited_ms := seat.waited_ms():
                spent_ms = max(spent_ms - waited_ms, 0)
            if stalls.has_stalled(asked_at, now):
                stalled_ms = stalls.stalled_s(asked_at, asked_at + spent_ms / 1000) * 1000
                spent_ms = max(spent_ms - stalled_ms, 0)
        # We round before charging, so that a replay of the record charges the clocks the same.
        spent_ms = int(spent_ms * 1000.0 + 0.5) / 1000
        if spent_ms > self._allowance_ms:
            self._to_move = None
            self._lose_on_time(seat)
            return
        # The timeout of a move with no limit in time only finds a bot that hangs, so it is exempt.
        if stalled_ms and spent_ms + stalled_ms > self._time_limit_ms(seat):
            self._to_move = None
            doubt = f"it is not known whether {self._name_of(seat)} moved in time"
            self.abort(f"the host stalled for {stalled_ms / 1000:.1f} s, so {doubt}", "stall")
            return
        try:
            steps = self._scoresheet.play(move, spent_ms, self._info)
        except MoveError as error:
            refusal = ProtocolError("illegal", str(error), "bestmove")
            seat.send(refusal.to_message())
            if not self.config.retry_illegal:
                self._to_move = None
                self.on_fault(seat, Fault("illegal", f"played {quote(move)}: {error}"))
            return
        self._to_move = None
        if self.broadcast or self.seats[0].live or self.seats[1].live:
            self._send_moved(self.seats.index(seat), steps)
        if outcome := self._scoresheet.position.outcome:
            self._end(outcome.winner, outcome.reason)
        else:
            self._ask_for_move()

    def _send_moved(self, mover: int, steps: list[tuple[str, Position]]) -> None:
        moved = [self._scoresheet.moved(mover, move, after) for move, after in steps]
        for seat in self.seats:
            if seat.live:
                seat.send(*moved)
        if self.broadcast:
            self.broadcast(moved)

    def _on_deadline(self, seat: Seat) -> None:
        """Flag the player, unless a stall has taken some of its time."""
        now = self._now()
        stalled_s = stalls.stalled_s(self._asked_at, now)
        self._deadline = self._asked_at + self._allowance_ms / 1000 + stalled_s
        if self._deadline <= now:
            self._lose_on_time(seat)

    def _set_timer(self) -> None:
        self._timer.deadline = self._timer_at = self._deadline

    def _time_limit_ms(self, seat: Seat) -> float:
        return self._scoresheet.clock.allowance_ms(self.seats.index(seat))

    def _lose_on_time(self, seat: Seat) -> None:
        allowance_ms = self._time_limit_ms(seat)
        if allowance_ms == math.inf:
            allowed = f"the timeout of {self.config.timeout_s:g} s"
        else:
            margin_ms = self.config.margin_ms
            allowed = f"{allowance_ms - margin_ms:.0f} ms and a margin of {margin_ms} ms"
        fault = Fault("time", f"did not move within {allowed}")
        if seat.is_away:
            fault = Fault("time", f"lost its connection, and {fault.detail}", "connection")
        self.on_fault(seat, fault)

    def _end(
        self,
        winner: int | None,
        reason: Reason,
        detail: str | None = None,
        cause: str | None = None,
    ) -> None:
        if self._record is None:
            self._record = self._scoresheet.record(winner, reason, detail, cause)
            self._ended.set()
            if self._to_move:
                self._to_move.send(Stop())
                self._to_move = None

    def _announce(self, record: GameRecord) -> None:
        result = result_of(record)
        for seat in self.seats:
            seat.leave_game()
        for seat in self.seats:
            seat.send(result)
        if self.broadcast:
            self.broadcast([result])


def _is_excused(seat: Seat, fault: Fault) -> bool:
    unnamed = "other" if fault.reason == "disconnect" else fault.reason
    return (fault.cause or unnamed) in seat.excused
