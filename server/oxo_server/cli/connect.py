"""`oxo connect`: a launched bot on one side, a server on the other."""

import math
import socket
import sys
from typing import Annotated

import trio
from cyclopts import Parameter
from msgspec.structs import replace

from oxo_bots import HOUSE_BOTS
from oxo_clients.kit.wire import CONNECT_TIMEOUT_S
from oxo_clients.visit import Visit, VisitError
from oxo_engine import InputError, get_game
from oxo_protocol import ProtocolError, decode_server_message, encode
from oxo_protocol import messages as oxi
from oxo_protocol.address import format_address
from oxo_protocol.text import printable
from oxo_server.cli.signals import until_signal
from oxo_server.cli.values import MAX_COUNT, MAX_TIMEOUT_S, read_address, within
from oxo_server.errors import JobError
from oxo_server.events.nominee import Nominee, checked_label, parse_bot
from oxo_server.events.roster import enrol
from oxo_server.events.tally import FAULTS
from oxo_server.launch.bot import Bot, Briefing
from oxo_server.launch.pool import BotPool, open_pool
from oxo_server.launch.program import Program
from oxo_server.referee.plan import DEFAULT_TIMEOUT_S
from oxo_server.referee.seat import Fault, Play, Seat
from oxo_server.transport.link import Link


def connect(
    address: str,
    bot: str,
    /,
    *,
    name: str | None = None,
    seek: str | None = None,
    opponent: str | None = None,
    tc: str | None = None,
    games: int | None = None,
    set: Annotated[list[str] | None, Parameter(json_list=False)] = None,
    timeout: float = DEFAULT_TIMEOUT_S,
) -> None:
    """Put a bot on a server. Without --seek it waits, and accepts every challenge.

    Parameters
    ----------
    address
        The server, as HOST:PORT.
    bot
        A house bot, cmd:COMMAND or codingame:COMMAND. LABEL=BOT names it.
    name
        The name to go by.
    seek
        Keep seeking games of this kind.
    opponent
        Whom to seek.
    tc
        The clock to seek, as SECONDS+INCREMENT.
    games
        Leave after this many games.
    set
        LABEL.KEY=VALUE: an option of the bot's, or its dir or memory.
    timeout
        The seconds that the bot has for `id` and `readyok`.
    """
    host, port = read_address(address)
    nominee = parse_bot(bot, HOUSE_BOTS)
    if nominee.program.kind == "remote":
        raise InputError("a remote: bot connects by itself; give a house bot, cmd: or codingame:")
    if name is not None:
        nominee.name, nominee.labelled = checked_label(name), True
    if seek is None and (opponent or tc):
        raise InputError("--opponent and --tc need --seek GAME")
    if games is not None:
        within("games", games, 1, MAX_COUNT)
    wish = None if seek is None else oxi.Seek(get_game(seek).name, opponent, tc=tc)
    timeout_s = within("timeout", timeout, 0.001, MAX_TIMEOUT_S)
    trio.run(_connect, host, port, nominee, set or [], wish, games, timeout_s)


async def _connect(
    host: str,
    port: int,
    nominee: Nominee,
    assignments: list[str],
    seek: oxi.Seek | None,
    games: int | None,
    timeout_s: float,
) -> None:
    async with until_signal(), open_pool(timeout_s, most_idle=1) as pool:
        (entrant,) = await enrol([nominee], assignments, {}, [seek.game] if seek else [], pool)
        relay = _Relay(pool, entrant.program, entrant.name)
        # A game from a seek starts without `isready`, so get ready before anyone is waiting.
        await relay.get_ready()
        visit = Visit(
            replace(await pool.identify(entrant.program), name=entrant.name),
            seek=seek,
            games=games,
            report=lambda text: print(text, flush=True),
            keep_name=nominee.labelled,
        )
        async with await _dial(host, port) as stream:
            await relay.run(Link(stream.socket.fileno(), stream.socket.fileno()), visit)


async def _dial(host: str, port: int) -> trio.SocketStream:
    cause = "no answer"
    with trio.move_on_after(CONNECT_TIMEOUT_S):
        try:
            stream = await trio.open_tcp_stream(host, port)
            stream.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
            return stream
        except OSError as error:
            cause = error.strerror or "nothing is listening there"
    raise JobError(f"cannot connect to {format_address(host, port)}: {cause}")


class _Relay:
    """Stands where a game would, so the bot is looked after just as in a match."""

    def __init__(self, pool: BotPool, program: Program, name: str) -> None:
        self._pool = pool
        self._program = program
        self._name = name
        self._bot: Bot | None = None
        self._game: oxi.NewGame | None = None

    async def get_ready(self) -> Bot:
        """Also waits out any search that is still running, and replaces a bot that is dead."""
        if self._bot:
            self._bot.listener = None
            self._pool.give_back(self._bot)
        self._bot = bot = await self._pool.take(self._program, self._name, Briefing(_warn))
        if bot.fault:
            raise JobError(f"{self._name} {bot.explain(bot.fault)}")
        return bot

    async def run(self, link: Link, visit: Visit) -> None:
        self._link = link
        post, inbox = trio.open_memory_channel[bytes | None](math.inf)

        async def listen() -> None:
            with post:
                await link.run(post.send_nowait)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(listen)
            try:
                async for line in inbox:
                    if message := decode_server_message(line):
                        await self._pass_on(message)
                        link.send(b"".join(map(encode, visit.replies_to(message))))
                    if visit.finished:
                        link.close()
                        return
            except (VisitError, ProtocolError) as error:
                raise JobError(str(error)) from None
        raise JobError("the connection was lost")

    def hear(self, seat: Seat, message: Play) -> None:
        self._link.send(encode(message))

    def lose(self, seat: Seat, fault: Fault) -> None:
        assert self._bot
        assert self._game
        _warn(f"{self._name} {self._bot.explain(fault)}")
        self._link.send(encode(oxi.Resign(self._game.game_id)))

    async def _pass_on(self, message: oxi.ServerMessage) -> None:
        assert self._bot
        match message:
            case oxi.IsReady():
                self._link.send(encode(oxi.ReadyOk()))
            case oxi.NewGame():
                bot = await self.get_ready() if self._bot.fault else self._bot
                self._game, bot.listener = message, self
                bot.send(message)
            case oxi.Result(winner=winner, reason=reason) if self._game:
                self._bot.send(message)
                if reason in FAULTS and winner != self._game.seat:
                    self._bot.dismiss()
                self._game = None
                await self.get_ready()
            case oxi.Error(code="illegal"):
                _warn(f"{self._name} played an illegal move: {printable(message.message)}")
                self._bot.send(message)
            case oxi.SetOption() | oxi.Position() | oxi.Go() | oxi.Stop() | oxi.Moved():
                self._bot.send(message)


def _warn(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
