"""A seat with a program behind it, whichever protocol it speaks."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Self

import msgspec
import trio

from oxo_protocol import Id
from oxo_server.launch.channel import Channel
from oxo_server.launch.program import Program
from oxo_server.referee.seat import Fault, Seat

QUIT_S = 0.3  # From being dismissed to being killed.

Say = Callable[[str], None]
"""Shows the user a line, such as a bot's word that it is compiling."""


class Briefing(msgspec.Struct, frozen=True):
    """What a bot may need to get ready for one game."""

    say: Say
    seed: str | None = None
    seat: int = 0
    opening: Sequence[str] = ()


class Bot(Seat):
    plays_again = True
    """Whether one process serves for many games."""

    def __init__(self, program: Program, channel: Channel, timeout_s: float) -> None:
        super().__init__("")
        self.program = program
        self.channel = channel
        self.identity: Id | None = None
        self.ended = trio.Event()
        self.stray: str | None = None
        """The last line of its output that was no message, and why."""
        self.pace: dict[str, int] = {}
        """Limits to put in each `go`, which the referee does not enforce."""
        self._timeout_s = timeout_s
        self._answered = trio.Event()
        self._life = trio.CancelScope()

    async def run(self) -> None:
        """Listen to the bot until it ends or is dismissed."""
        try:
            with self._life:
                await self.channel.link.run(self._hear)
                self.fail(Fault("disconnect", await self.channel.how_it_ended()))
        finally:
            self.fault = self.fault or Fault("disconnect", "was stopped")
            self._answered.set()
            self.ended.set()

    @abstractmethod
    async def introduce(self) -> None:
        """Leave an `identity` or a `fault`. Raises an InputError if an option is wrong."""

    async def prepared(self, name: str, briefing: Briefing) -> Self:
        """Get the bot ready, off the clock, to play under this name; or leave a `fault`."""
        self.name = name
        try:
            await self._get_ready(briefing)
        except BaseException:
            self.dismiss()
            raise
        return self

    async def catch_up(self, seat: int, moves: Sequence[str]) -> None:
        """Play through a game's first moves, with a bot that cannot be told a position."""

    def dismiss(self) -> None:
        self.fault = self.fault or Fault("disconnect", "was stopped")
        self.channel.close_input()
        self._life.deadline = min(self._life.deadline, trio.current_time() + QUIT_S)

    def explain(self, fault: Fault) -> str:
        """The fault, with the end of the bot's output."""
        return "\n  | ".join([fault.detail, *self.channel.last_output()])

    @abstractmethod
    async def _get_ready(self, briefing: Briefing) -> None: ...

    @abstractmethod
    def _hear(self, line: bytes | None) -> None: ...

    async def _call(self, request: bytes, answer: str) -> None:
        """Send, and wait for `_answered`."""
        if self.fault:
            return
        self._answered = trio.Event()
        self.channel.link.send(request)
        with trio.move_on_after(self._timeout_s) as wait:
            await self._answered.wait()
        if wait.cancelled_caught:
            self.fail(Fault("time", f"sent no {answer} within {self._timeout_s:g} s"))
