"""`oxo connect`: launching a bot here, and relaying between it and a server.

A `BotSession` logs in and seeks games, and `Relay` passes the games' messages to and from the bot.
The bot speaks only the protocol of a launched bot, and never sees the network.
"""

import math
import sys
from pathlib import Path
from typing import Annotated

import trio
from cyclopts import Parameter
from msgspec.structs import replace

from oxo_bots import HOUSE_BOTS
from oxo_cli.signals import until_signal
from oxo_cli.values import MAX_COUNT, MAX_TIMEOUT_S, within
from oxo_clients.bot_session import BotSession, ConnectionLostError, SessionError, connection_lost
from oxo_clients.challenge_policy import ChallengePolicy
from oxo_clients.connecting import CONNECT_TIMEOUT_S, Connector, read_token
from oxo_engine import InputError, Limit, get_game
from oxo_protocol import ProtocolError, decode_server_message, encode
from oxo_protocol import messages as oxi
from oxo_protocol.codec import encode_all
from oxo_protocol.text import normalise_version, printable
from oxo_server.errors import JobError
from oxo_server.events.bot_spec import BotSpec, checked_label, parse_bot
from oxo_server.events.entrants import EntrantResolver
from oxo_server.launch.bot import Bot, GameContext
from oxo_server.launch.options import (
    SEED_OPTION,
    changed_options,
    setting_for,
)
from oxo_server.launch.pool import BotPool, open_pool
from oxo_server.launch.program import Program
from oxo_server.referee.scoresheet import DEFAULT_TIMEOUT_S
from oxo_server.referee.seat import Fault, PlayerMessage, Seat
from oxo_server.storage.conditions import describe_options, rated_version
from oxo_server.transport.connecting import open_link

_CAUSES = {"time": "time", "illegal": "illegal", "disconnect": "crash", "aborted": "connection"}
"""The cause to give for a fault that names none. A program is `aborted` if it cannot rejoin."""


def connect(
    address: str,
    bot: str,
    /,
    *,
    name: str | None = None,
    ladder: str | None = None,
    token_file: Path | None = None,
    tls: bool = False,
    ca_file: Path | None = None,
    seek: str | None = None,
    opponent: str | None = None,
    tc: str | None = None,
    accept_game: Annotated[list[str] | None, Parameter(json_list=False, negative=())] = None,
    max_tc: str | None = None,
    games: int | None = None,
    set: Annotated[list[str] | None, Parameter(json_list=False)] = None,
    timeout: float = DEFAULT_TIMEOUT_S,
) -> None:
    """Put a bot on a server. Without --seek or --ladder it waits, and accepts challenges.

    Parameters
    ----------
    address
        The server, as HOST:PORT.
    bot
        A house bot, cmd:COMMAND or codingame:COMMAND. LABEL=BOT names it.
    name
        The bot's name on the server.
    ladder
        Play rated games of this kind, and reconnect whenever the connection is lost.
    token_file
        A file with the token of the bot's name.
    tls
        The server speaks TLS.
    ca_file
        Use TLS, and trust this PEM certificate in place of the system's authorities.
    seek
        Keep seeking games of this kind.
    opponent
        Whom to seek.
    tc
        The clock to seek, as SECONDS+INCREMENT or codingame.
    accept_game
        Accept challenges to this game, and decline others. It may be given several times.
    max_tc
        Decline challenges with more time, or a larger increment, than this SECONDS+INCREMENT.
    games
        Leave after this many games.
    set
        LABEL.KEY=VALUE: an option of the bot's, or its dir or memory. Changed options join the
        bot's version, so that a ladder rates them apart.
    timeout
        How many seconds the bot has to send `id` and `readyok`.
    """
    connector = Connector(address, tls=tls, ca_file=ca_file)
    spec = parse_bot(bot, HOUSE_BOTS)
    if spec.program.kind == "remote":
        raise InputError("a remote: bot connects by itself; give a house bot, cmd: or codingame:")
    if name is not None:
        spec.name, spec.labelled = checked_label(name), True
    if seek is None and (opponent or tc):
        raise InputError("--opponent and --tc need --seek GAME")
    if games is not None:
        within("games", games, 1, MAX_COUNT)
    if ladder is not None and (seek is not None or token_file is None):
        raise InputError("--ladder needs --token-file, and goes without --seek")
    if (accept_game or max_tc) and (seek or ladder):
        raise InputError("--accept-game and --max-tc go without --seek and --ladder")
    policy = ChallengePolicy(accept_game or (), max_tc)
    request: oxi.Seek | oxi.Ladder | None = None
    if seek is not None:
        # An older server reads only seconds, so the clock is sent in those.
        request = oxi.Seek(get_game(seek).name, opponent, tc=tc and Limit.from_tc(tc).tc)
    elif ladder is not None:
        request = oxi.Ladder(get_game(ladder).name)
    token = None if token_file is None else read_token(token_file)
    timeout_s = within("timeout", timeout, 0.001, MAX_TIMEOUT_S)
    trio.run(_connect, connector, spec, set or [], token, request, games, timeout_s, policy)


async def _connect(
    connector: Connector,
    spec: BotSpec,
    assignments: list[str],
    token: str | None,
    request: oxi.Seek | oxi.Ladder | None,
    games: int | None,
    timeout_s: float,
    policy: ChallengePolicy,
) -> None:
    async with until_signal(), open_pool(timeout_s, max_idle=1) as pool:
        resolver = EntrantResolver([spec], {}, [request.game] if request else [], pool)
        (entrant,) = await resolver.resolve(assignments)
        identity = _identity_for_server(await pool.identify(entrant.program), entrant.program)
        relay = Relay(pool, entrant.program, entrant.name, isinstance(request, oxi.Ladder))
        session = BotSession(
            replace(identity, name=entrant.name, token=token),
            seek=request,
            games=games,
            notify=lambda text: print(text, flush=True),
            keep_name=spec.labelled,
            policy=policy,
        )
        try:
            while not session.finished:
                try:
                    await relay.run(connector, session)
                except ConnectionLostError as error:
                    await trio.sleep(session.retry_delay(error))
        except (SessionError, ProtocolError) as error:
            raise JobError(str(error)) from None


def _identity_for_server(identity: oxi.Id, program: Program) -> oxi.Id:
    """Return the bot's `id`, as it is with the options that the user has set."""
    if program.kind == "codingame":
        # By this option, an event that listens for the bot seeds the order of the offered moves.
        return replace(identity, options=[oxi.Option(SEED_OPTION, "string", "")])
    declared = identity.options or []
    changed = changed_options(declared, program.options)
    values = {name: setting_for(declared, name, text).value for name, text in changed}
    return replace(
        identity,
        version=rated_version(normalise_version(identity.version), describe_options(changed))
        or None,
        options=[replace(o, default=values.get(o.name, o.default)) for o in declared] or None,
    )


class Relay:
    """Passes messages between a launched bot and a server.

    To the bot it takes the place of the referee, so the pool starts and restarts the bot as in a
    match. A CodinGame program cannot be told a position, so its process is kept through a lost
    connection, in case the server still has its game.
    """

    def __init__(self, pool: BotPool, program: Program, name: str, reconnects: bool) -> None:
        self._pool = pool
        self._program = program
        self._name = name
        self._reconnects = reconnects
        self._bot: Bot | None = None
        self._build: str | None = None
        """The build that this connection's `id` named."""
        self._game: oxi.NewGame | None = None
        self._settings: dict[str, oxi.SetOption] = {}
        """The options that the other end has set, which a new process must be given too."""
        self._awaiting_rejoin = False
        """Whether `_game` began on an earlier connection, and has yet to be rejoined."""
        self._muted = False
        """Whether the bot's messages answer a `go` of an earlier connection, and are dropped."""

    async def get_ready(self, result: oxi.Result | None = None) -> Bot:
        """Hand the bot back to the pool with its last result, and get one that is ready.

        This waits for any search that is still running. It raises a JobError if no bot gets ready.
        """
        if self._bot:
            self._bot.leave_game()
            if self._game:
                self._bot.send(oxi.Stop())
            self._pool.release(self._bot, result)
        self._game = None
        self._awaiting_rejoin = self._muted = False
        # We allow one retry, since the first attempt may get an old process that has hung.
        context = GameContext(_warn)
        bot = await self._pool.acquire_ready(self._program, self._name, context, retries=1)
        if bot is not self._bot:
            bot.send(*self._settings.values())
        self._bot = bot
        return bot

    async def run(self, connector: Connector, session: BotSession) -> None:
        """Relay over one connection, until the session is finished or raises a SessionError."""
        if self._bot and self._game and not self._bot.reusable:
            self._awaiting_rejoin = self._muted = True
        else:
            # A game from a seek starts without `isready`, so get ready before anyone waits.
            self._build = (await self.get_ready()).build
        connection = await trio.to_thread.run_sync(connector.connect_tcp, abandon_on_cancel=True)
        async with open_link(connection, connector.tls, connector.host) as (self._link, lines):
            with trio.move_on_after(CONNECT_TIMEOUT_S) as greeting:
                async for text in lines:
                    greeting.deadline = math.inf
                    if message := decode_server_message(text):
                        self._send(session.replies_to(message))
                        if not isinstance(message, oxi.IsReady):
                            await self._pass_on(message)
                        elif session.should_answer_ping():
                            self._link.send(encode(oxi.ReadyOk()))
                    if session.finished:
                        return
                    self._check_build()
            if greeting.cancelled_caught:
                raise connector.no_greeting_error()
            if self._link.failure and greeting.deadline < math.inf:
                raise connector.connect_error(self._link.failure)
            raise connection_lost(self._link.failure)

    def on_message(self, seat: Seat, message: PlayerMessage) -> None:
        if not self._muted:
            self._link.send(encode(message))

    def on_fault(self, seat: Seat, fault: Fault) -> None:
        assert self._bot
        _warn(f"{self._name} {self._bot.describe_fault(fault)}")
        if not self._awaiting_rejoin:
            self._resign(fault)

    def _send(self, replies: list[oxi.ClientMessage]) -> None:
        stamped = [replace(r, build=self._build) if isinstance(r, oxi.Id) else r for r in replies]
        self._link.send(encode_all(stamped))

    def _resign(self, fault: Fault) -> None:
        assert self._game
        # What a program printed may hold paths or keys, so it stays on this machine.
        detail = "printed a line that is not a move" if fault.reason == "illegal" else fault.detail
        cause = fault.cause or _CAUSES[fault.reason]
        self._link.send(encode(oxi.Resign(self._game.game_id, detail, cause)))

    def _check_build(self) -> None:
        """Between games, notice that a new process runs another build than `id` named."""
        assert self._bot
        if self._game is None and self._bot.build != self._build:
            if self._reconnects:
                raise ConnectionLostError("the bot's files have changed, so it logs in afresh")
            self._build = self._bot.build
            _warn("the bot's files have changed; until it reconnects, its games name the old build")

    async def _pass_on(self, message: oxi.ServerMessage) -> None:
        assert self._bot
        match message:
            case oxi.NewGame():
                await self._join_game(message)
            case oxi.Queued() if self._awaiting_rejoin:
                # A game is rejoined straight after `welcome`, so ours ended while we were away.
                await self.get_ready()
            case oxi.Position(ply=ply, since=since) if self._game and ply == len(since):
                await self._bot.catch_up(self._game.seat or 0, since)
                self._bot.send(message)
            case oxi.Go():
                self._muted = False
                self._bot.send(message)
            case oxi.Result() if self._game:
                self._bot.send(message)
                self._game = None
                await self.get_ready(message)
            case oxi.Error(code="illegal"):
                _warn(f"{self._name} played an illegal move: {printable(message.message)}")
                self._bot.send(message)
            case oxi.Error(code, text, request) if request != "id":  # The session retries `id`.
                _warn(f"the server says: {printable(text)} ({printable(code)})")
            case oxi.Notice(text):
                _warn(f"the server says: {printable(text, 400)}")
            case oxi.SetOption(name):
                self._settings[name] = message
                self._bot.send(message)
            case oxi.Position() | oxi.Stop() | oxi.Moved():
                self._bot.send(message)

    async def _join_game(self, game: oxi.NewGame) -> None:
        assert self._bot
        bot = self._bot
        if self._awaiting_rejoin and game == self._game:
            self._awaiting_rejoin = False
            if bot.fault:
                self._resign(bot.fault)
            return
        if self._awaiting_rejoin:
            bot = await self.get_ready()
        elif bot.fault:
            _warn(f"the bot is restarted, because it {bot.describe_fault(bot.fault)}")
            bot = await self.get_ready()
        self._game = game
        bot.join_game(self)
        bot.send(game)


def _warn(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
