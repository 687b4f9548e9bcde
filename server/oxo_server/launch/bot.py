"""A bot is a seat with a program behind it, whichever protocol that program speaks.

A bot's life is `handshake` once, then `prepare` before each game, and at last `dismiss`. None of
these raises when the program misbehaves. They leave a `fault` instead, and a bot with a fault never
plays again.
"""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Self

import msgspec
import trio

from oxo_engine import GameRecord
from oxo_protocol import Id, NewGame, Result, ServerMessage
from oxo_protocol.text import printable
from oxo_server.launch.commands import Build
from oxo_server.launch.program import Program, Values
from oxo_server.launch.stderr_log import StderrCapture
from oxo_server.referee.seat import Fault, Seat, is_fault
from oxo_server.transport import stalls
from oxo_server.transport.link import Link

QUIT_S = 0.3  # A dismissed bot has this long to exit before it is killed.
TAIL_BYTES = 4096
TAIL_LINES = 20

Notify = Callable[[str], None]
"""Shows the user a line of text, such as a bot's word that it is compiling."""


class GameContext(msgspec.Struct, frozen=True):
    """What a bot may need in order to get ready for one game."""

    notify: Notify
    seed: str | None = None
    seat: int = 0
    opening: Sequence[str] = ()
    core: int | None = None
    """In a sandboxed or pinned event, the core that the bot has for this game."""
    options: Values = ()
    """The options to set for this game. Every later game of the process must set them too."""
    game_id: str | None = None
    """In an event, the game. A bot that is only being tried has none."""


class BotConnection:
    """The link to one bot, and the end of whatever it has printed beside its messages."""

    quit_s = QUIT_S

    def __init__(self, link: Link) -> None:
        self.link = link
        self.stderr_capture: StderrCapture | None = None
        self._tail = b""

    def add_output(self, output: bytes) -> None:
        self._tail = (self._tail + output)[-TAIL_BYTES:]

    def last_output(self) -> list[str]:
        """Return the end of the bot's stderr and stray output, safe to print."""
        lines = self._tail.decode(errors="replace").splitlines()[-TAIL_LINES:]
        return [printable(line.expandtabs(4), 400) for line in lines]

    def read_stderr(self) -> None:
        """Take in what the bot has written to its stderr so far, if it is a process of ours."""

    def close_input(self) -> None:
        self.link.stop_writing()

    def move_to_core(self, core: int) -> None:
        """Keep the bot to one core, if it is a process of ours."""

    def pause(self, *, at_once: bool = False) -> None:
        """Stop a sandboxed bot, at once or when it is next measured, until `resume`."""

    def resume(self) -> None:
        """Let a paused bot go on."""

    async def exit_fault(self) -> Fault:
        """Say how the bot went away. Call this once the link has closed."""
        if self.link.overflowed:
            return Fault("disconnect", "stopped reading its input", "hang")
        return Fault("disconnect", "disconnected", "connection")


class Bot(Seat):
    """The part of a bot that is the same for every protocol. A subclass speaks one of them."""

    def __init__(self, program: Program, connection: BotConnection, timeout_s: float) -> None:
        super().__init__("")
        self.program = program
        self.connection = connection
        self.identity: Id | None = None
        self.build_at_launch = Build("")
        self.ended = trio.Event()
        self.stray: str | None = None
        """The last line of its output that was not a message, and why it was not."""
        self.search_limits: dict[str, int] = {}
        """Limits to put in each `go`, which the referee does not enforce."""
        self.on_turn: Callable[[], None] | None = None
        """Is called before the bot is asked for a move."""
        self._timeout_s = timeout_s
        self._seat_number: int | None = None
        """Its seat in its latest game."""
        self._answered = trio.Event()
        self._cancel_scope = trio.CancelScope()

    @property
    def reusable(self) -> bool:
        """Whether this process can play many games."""
        program = self.program
        return not (program.kind == "codingame" or program.starts_afresh or program.placeholders)

    async def run(self) -> None:
        """Read the bot's output until it ends or is dismissed."""
        try:
            with self._cancel_scope:
                await self.connection.link.run(self._on_line)
                self.fail(await self.connection.exit_fault())
        finally:
            self.fault = self.fault or Fault("disconnect", "was stopped")
            self._answered.set()
            self.ended.set()

    @abstractmethod
    async def handshake(self) -> None:
        """Learn the bot's `identity`, and set its options. A wrong option raises an InputError."""

    async def prepare(self, name: str, context: GameContext) -> Self:
        """Get the bot ready, off the clock, to play one game under this name."""
        self.name = name
        if context.core is not None:
            self.connection.move_to_core(context.core)
        try:
            await self._get_ready(context)
        except BaseException:
            self.dismiss()
            raise
        if (capture := self.connection.stderr_capture) and context.game_id:
            # Until it is ready, a process that is reused may still be printing about its last game.
            self.connection.read_stderr()
            capture.assign(name, context.game_id)
        return self

    async def catch_up(self, seat: int, moves: Sequence[str]) -> None:
        """Play through a game's first moves, for a bot that cannot be told a position."""

    def send(self, *messages: ServerMessage) -> None:
        for message in messages:
            if isinstance(message, NewGame):
                self._seat_number = message.seat
        self._write(messages)

    def waited_ms(self) -> int:
        return self.connection.link.waited_ms()

    def is_to_blame(self, result: GameRecord | Result) -> bool:
        """Return whether the bot's latest game ended through a fault of the bot's."""
        if result.winner is None:
            return result.reason == "aborted" and self.fault is not None
        return is_fault(result.reason, result.cause) and result.winner != self._seat_number

    def dismiss(self) -> None:
        """Tell the bot to exit, and stop listening to it soon. Its process is then killed."""
        self.fault = self.fault or Fault("disconnect", "was stopped")
        self.connection.close_input()
        self.connection.resume()
        deadline = trio.current_time() + self.connection.quit_s
        self._cancel_scope.deadline = min(self._cancel_scope.deadline, deadline)

    def describe_fault(self, fault: Fault) -> str:
        """Return the fault's detail, followed by the end of the bot's output."""
        return "\n  | ".join([fault.detail, *self.connection.last_output()])

    @abstractmethod
    async def _get_ready(self, context: GameContext) -> None: ...

    @abstractmethod
    def _write(self, messages: Sequence[ServerMessage]) -> None: ...

    @abstractmethod
    def _on_line(self, line: bytes | None) -> None: ...

    async def _request(self, request: bytes, expected: str) -> None:
        """Send a request, and wait for the subclass to set `_answered`."""
        if self.fault:
            return
        self._answered = trio.Event()
        self.connection.link.send(request)
        with stalls.move_on_after(self._timeout_s) as wait:
            await self._answered.wait()
        if wait.cancelled_caught:
            self.fail(Fault("time", f"sent no {expected} within {self._timeout_s:g} s"))
