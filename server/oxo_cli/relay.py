"""A launched bot on one side, a server on the other."""

import math
import sys

import trio

from oxo_clients.dialling import CONNECT_TIMEOUT_S, Line
from oxo_clients.visit import LostError, Visit
from oxo_protocol import decode_server_message, encode
from oxo_protocol import messages as oxi
from oxo_protocol.codec import encode_all
from oxo_protocol.text import printable
from oxo_server.errors import JobError
from oxo_server.launch.bot import Bot, GameContext
from oxo_server.launch.pool import BotPool
from oxo_server.launch.program import Program
from oxo_server.referee.seat import Fault, PlayerMessage, Seat
from oxo_server.transport.connecting import open_link


class Relay:
    """Stands where a game would, so the bot is looked after just as in a match."""

    def __init__(self, pool: BotPool, program: Program, name: str) -> None:
        self._pool = pool
        self._program = program
        self._name = name
        self._bot: Bot | None = None
        self._game: oxi.NewGame | None = None

    async def get_ready(self, result: oxi.Result | None = None) -> Bot:
        """Also waits out any search that is still running, and replaces a bot that is dead."""
        if self._bot:
            self._bot.leave_game()
            if self._game:
                self._bot.send(oxi.Stop())
            self._pool.release(self._bot, result)
        self._game = None
        for _ in range(2):  # The first may be the old process, and hung.
            self._bot = bot = await self._pool.acquire(
                self._program, self._name, GameContext(_warn)
            )
            if not (fault := bot.fault):
                return bot
            cause = bot.describe_fault(fault)
            self._pool.release(bot)
        raise JobError(f"{self._name} {cause}")

    async def visit(self, line: Line, visit: Visit) -> None:
        """Stay for one connection: until the visit is finished, or a VisitError."""
        connection = await trio.to_thread.run_sync(line.connect_bare, abandon_on_cancel=True)
        async with open_link(connection, line.tls, line.host) as (self._link, lines):
            with trio.move_on_after(CONNECT_TIMEOUT_S) as greeting:
                async for text in lines:
                    greeting.deadline = math.inf
                    if message := decode_server_message(text):
                        self._link.send(encode_all(visit.replies_to(message)))
                        await self._pass_on(message)
                    if visit.finished:
                        return
            if greeting.cancelled_caught:
                raise line.silence()
            if self._link.failure and greeting.deadline < math.inf:
                raise line.explain(self._link.failure)
            raise LostError("the connection was lost")

    def on_message(self, seat: Seat, message: PlayerMessage) -> None:
        self._link.send(encode(message))

    def on_fault(self, seat: Seat, fault: Fault) -> None:
        assert self._bot
        assert self._game
        _warn(f"{self._name} {self._bot.describe_fault(fault)}")
        self._link.send(encode(oxi.Resign(self._game.game_id)))

    async def _pass_on(self, message: oxi.ServerMessage) -> None:
        assert self._bot
        match message:
            case oxi.IsReady():
                self._link.send(encode(oxi.ReadyOk()))
            case oxi.NewGame():
                bot = await self.get_ready() if self._bot.fault else self._bot
                self._game = message
                bot.join_game(self)
                bot.send(message)
            case oxi.Position(ply=ply, since=since) if self._game and ply == len(since):
                await self._bot.catch_up(self._game.seat or 0, since)
                self._bot.send(message)
            case oxi.Result() if self._game:
                self._bot.send(message)
                self._game = None
                await self.get_ready(message)
            case oxi.Error(code="illegal"):
                _warn(f"{self._name} played an illegal move: {printable(message.message)}")
                self._bot.send(message)
            case oxi.SetOption() | oxi.Position() | oxi.Go() | oxi.Stop() | oxi.Moved():
                self._bot.send(message)


def _warn(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
