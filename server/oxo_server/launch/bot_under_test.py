"""Driving a bot through the protocol one step at a time, and diagnosing a step that fails."""

from collections.abc import Callable
from random import Random

import trio

from oxo_engine import Game, Limit, MoveError
from oxo_engine.dice import SECRET_BYTES
from oxo_engine.errors import quote
from oxo_protocol import messages as oxi
from oxo_protocol.info import describe_invalid
from oxo_server.launch.bot import Bot, GameContext
from oxo_server.launch.oxi_bot import OxiBot
from oxo_server.referee.scoresheet import GameConfig, Scoresheet, result_of
from oxo_server.referee.seat import Fault, PlayerMessage, Seat
from oxo_server.transport import stalls

EXIT_S = 1.0
_MOVED_TWICE = "it moved without a `go`. Answer each `go` exactly once."
_FLUSH = "flush after every line: print(..., flush=True), fflush(stdout) or std::endl"


class ComplianceError(Exception):
    """The bot broke the protocol. The message says how, and what to do about it."""


class BotUnderTest:
    """Takes the referee's place for one bot. Each step raises a ComplianceError if it fails."""

    def __init__(self, bot: Bot, context: GameContext, margin_ms: int) -> None:
        self.bot = bot
        self.most_nodes = 0
        """The largest `nodes` in an `info` of its latest game."""
        self.invalid_info: str | None = None
        """What was wrong with a field of its `info`, if anything was."""
        if isinstance(bot, OxiBot):
            bot.warns_of_invalid_info = False  # The check makes a finding of it instead.
        self._context = context
        self._margin_ms = margin_ms
        self._answers: list[oxi.BestMove | oxi.Resign] = []
        self._changed = trio.Event()
        self._plies_sent = 0
        self._last_move: oxi.BestMove | None = None
        self._asked_at = 0.0

    def on_message(self, seat: Seat, message: PlayerMessage) -> None:
        if isinstance(message, oxi.Info):
            self.most_nodes = max(self.most_nodes, message.nodes or 0)
            self.invalid_info = self.invalid_info or describe_invalid(message)
        elif len(self._answers) < 2:
            self._answers.append(message)
            self._changed.set()

    def on_fault(self, seat: Seat, fault: Fault) -> None:
        self._changed.set()

    async def handshake(self) -> None:
        await self.bot.handshake()
        if fault := self.bot.fault:
            advice = 'answer `oxi` with {"type": "id", "name": "..."}'
            raise await self._diagnose(fault, advice, lambda: self.bot.identity)

    async def get_ready(self) -> None:
        await self.bot.prepare("bot", self._context)
        if fault := self.bot.fault:
            advice = 'answer every `isready` with {"type": "readyok"}'
            raise await self._diagnose(fault, advice, lambda: None)

    async def new_game(self, game: Game, limit: Limit, seat: int, random: Random) -> Scoresheet:
        await self.get_ready()
        config = GameConfig(
            game_id=f"check-{self.bot.go_id}",
            game=game,
            secret=random.randbytes(SECRET_BYTES),
            limits=(limit, limit),
            margin_ms=self._margin_ms,
        )
        scoresheet = Scoresheet(config, ("random", "bot") if seat else ("bot", "random"))
        self.bot.join_game(self)
        self._plies_sent = self.most_nodes = 0
        self.bot.send(scoresheet.newgame(seat))
        return scoresheet

    async def end_game(self, scoresheet: Scoresheet, winner: int) -> None:
        """Send the result. `winner` counts only if the game was not played to its end."""
        if outcome := scoresheet.position.outcome:
            record = scoresheet.record(outcome.winner, outcome.reason, None)
        else:
            record = scoresheet.record(winner, "resign", None)
        # Whatever the bot still has to say about this game comes before its `readyok`.
        await self.get_ready()
        self._expect_silence()
        self.bot.send(result_of(record))

    def ask(self, scoresheet: Scoresheet) -> None:
        self._expect_silence()
        self._asked_at = trio.current_time()
        self.bot.ask(
            scoresheet.position_since(self._plies_sent), scoresheet.go(self.bot.next_go_id())
        )
        self._plies_sent = len(scoresheet.moves)

    async def responds_within(self, seconds: float) -> bool:
        if not (self._answers or self.bot.fault):
            self._changed = trio.Event()
            with stalls.move_on_after(seconds):
                await self._changed.wait()
        return bool(self._answers or self.bot.fault)

    async def take_move(self, scoresheet: Scoresheet, seconds: float) -> float | None:
        """Wait for the move and play it. Return the seconds it took, or None for `resign`."""
        await self.responds_within(seconds)
        spent_s = stalls.elapsed_s(self._asked_at)
        if not self._answers:
            fault = self.bot.fault or Fault("time", f"sent no move within {spent_s:.1f} s")
            advice = "answer each `go` with a `bestmove`, and not go over time"
            raise await self._diagnose(fault, advice, lambda: self._answers)
        answer, fen = self._answers.pop(0), scoresheet.position.fen()
        if isinstance(answer, oxi.Resign):
            if reported := Fault.reported_in(answer):
                raise ComplianceError(f"it {self.bot.describe_fault(reported)}")
            return None
        if answer.id is not None and answer == self._last_move:
            raise ComplianceError(_MOVED_TWICE)  # The second copy came after our next `go`.
        self._last_move = answer
        if answer.id not in (None, self.bot.go_id):
            raise ComplianceError(
                f"its `bestmove` has id {answer.id}, so it would be dropped as stale."
                f" Copy the `id` of the `go`, here {self.bot.go_id}."
            )
        try:
            scoresheet.play(answer.move, spent_s * 1000, None)
        except MoveError as error:
            raise ComplianceError(
                f"illegal move {quote(answer.move)}: {error}. Choose from `legal`.\n"
                f"The position was: {fen}"
            ) from None
        return spent_s

    async def exits_without_input(self) -> bool:
        self.bot.connection.close_input()
        with stalls.move_on_after(EXIT_S):
            await self.bot.ended.wait()
        return self.bot.ended.is_set()

    def _expect_silence(self) -> None:
        if self._answers:
            raise ComplianceError(_MOVED_TWICE)

    async def _diagnose(
        self, fault: Fault, advice: str, heard: Callable[[], object]
    ) -> ComplianceError:
        if fault.reason != "time":
            return ComplianceError(f"it {self.bot.describe_fault(fault)}")
        # Output that sits in a buffer comes out when a program ends.
        if await self.exits_without_input() and heard():
            return ComplianceError(f"its answer came only when it exited, so it must {_FLUSH}")
        return ComplianceError(
            f"it {self.bot.describe_fault(fault)}\nIt must {advice}, and {_FLUSH}"
        )
