"""Talking to the bot under test one step at a time, and saying why when a step fails."""

from collections.abc import Callable
from random import Random

import trio

from oxo_engine import Game, Limit, MoveError
from oxo_engine.dice import SECRET_BYTES
from oxo_engine.errors import quote
from oxo_protocol import messages as oxi
from oxo_server.launch.bot import Bot, Briefing
from oxo_server.referee.plan import Plan
from oxo_server.referee.scoresheet import Scoresheet, result_of
from oxo_server.referee.seat import Fault, Play, Seat

EXIT_S = 1.0
_FLUSH = "flush after every line: print(..., flush=True), fflush(stdout) or std::endl"


class SlipError(Exception):
    """What the bot did wrong, and what to do about it."""


class Patient:
    def __init__(self, bot: Bot, briefing: Briefing, margin_ms: int) -> None:
        self.bot = bot
        self._briefing = briefing
        self._margin_ms = margin_ms
        self._heard: list[oxi.BestMove | oxi.Resign] = []
        self._woken = trio.Event()
        self._told = 0
        self._asked_at = 0.0

    def hear(self, seat: Seat, message: Play) -> None:
        if not isinstance(message, oxi.Info) and len(self._heard) < 2:
            self._heard.append(message)
            self._woken.set()

    def lose(self, seat: Seat, fault: Fault) -> None:
        self._woken.set()

    async def introduce(self) -> None:
        await self.bot.introduce()
        if fault := self.bot.fault:
            advice = 'answer `oxi` with {"type": "id", "name": "..."}'
            raise await self._diagnose(fault, advice, lambda: self.bot.identity)

    async def get_ready(self) -> None:
        await self.bot.prepared("bot", self._briefing)
        if fault := self.bot.fault:
            advice = 'answer every `isready` with {"type": "readyok"}'
            raise await self._diagnose(fault, advice, lambda: None)

    async def new_game(self, game: Game, limit: Limit, seat: int, random: Random) -> Scoresheet:
        await self.get_ready()
        plan = Plan(
            game_id=f"check-{self.bot.go_id}",
            game=game,
            secret=random.randbytes(SECRET_BYTES),
            limits=(limit, limit),
            margin_ms=self._margin_ms,
        )
        sheet = Scoresheet(plan, ("random", "bot") if seat else ("bot", "random"))
        self.bot.listener, self._told = self, 0
        self.bot.send(sheet.newgame(seat))
        return sheet

    async def end_game(self, sheet: Scoresheet, winner: int) -> None:
        """`winner` is for a game that is not played out."""
        if outcome := sheet.position.outcome:
            record = sheet.record(outcome.winner, outcome.reason, None)
        else:
            record = sheet.record(winner, "resign", None)
        # Whatever it still has to say about this game comes before its `readyok`.
        await self.get_ready()
        self._expect_silence()
        self.bot.send(result_of(record))

    def ask(self, sheet: Scoresheet) -> None:
        self._expect_silence()
        self.bot.go_id += 1
        self._asked_at = trio.current_time()
        self.bot.ask(sheet.position_since(self._told), sheet.go(self.bot.go_id))
        self._told = len(sheet.moves)

    async def responds_within(self, seconds: float) -> bool:
        if not (self._heard or self.bot.fault):
            self._woken = trio.Event()
            with trio.move_on_after(seconds):
                await self._woken.wait()
        return bool(self._heard or self.bot.fault)

    async def take_move(self, sheet: Scoresheet, seconds: float) -> float | None:
        """Wait for the move and play it. Returns the seconds it took, or None if it resigned."""
        await self.responds_within(seconds)
        spent_s = trio.current_time() - self._asked_at
        if not self._heard:
            fault = self.bot.fault or Fault("time", f"sent no move within {spent_s:.1f} s")
            advice = "answer each `go` with a `bestmove`, and not go over time"
            raise await self._diagnose(fault, advice, lambda: self._heard)
        answer, fen = self._heard.pop(0), sheet.position.fen()
        if isinstance(answer, oxi.Resign):
            return None
        if answer.id not in (None, self.bot.go_id):
            raise SlipError(
                f"its `bestmove` has id {answer.id}, so it would be dropped as stale."
                f" Copy the `id` of the `go`, here {self.bot.go_id}."
            )
        try:
            sheet.play(answer.move, spent_s * 1000, None)
        except MoveError as error:
            raise SlipError(
                f"illegal move {quote(answer.move)}: {error}. Choose from `legal`.\n"
                f"The position was: {fen}"
            ) from None
        return spent_s

    async def exits_without_input(self) -> bool:
        self.bot.channel.close_input()
        with trio.move_on_after(EXIT_S):
            await self.bot.ended.wait()
        return self.bot.ended.is_set()

    def _expect_silence(self) -> None:
        if self._heard:
            raise SlipError("it moved without a `go`. Answer each `go` exactly once.")

    async def _diagnose(self, fault: Fault, advice: str, heard: Callable[[], object]) -> SlipError:
        if fault.reason != "time":
            return SlipError(f"it {self.bot.explain(fault)}")
        # Output that sits in a buffer comes out when a program ends.
        if await self.exits_without_input() and heard():
            return SlipError(f"its answer came only when it exited, so it must {_FLUSH}")
        return SlipError(f"it {self.bot.explain(fault)}\nIt must {advice}, and {_FLUSH}")
