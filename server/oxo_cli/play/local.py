"""`oxo play` without a server. The referee runs in this process, and the opponent is launched.

The terminal client speaks OXI either way, so `LocalServer` answers it as a real server would.
"""

import dataclasses
import math
import os
import shlex
from contextlib import closing
from functools import partial
from pathlib import Path

import trio
from msgspec.structs import replace

from oxo_bots import HOUSE_BOTS
from oxo_cli.play.flags import LEVEL_OPTION, LocalFlags, PlayFlags
from oxo_cli.play.hints import STRONGEST, get_hint
from oxo_cli.values import read_game
from oxo_clients.terminal.play.run import run_session
from oxo_clients.terminal.play.session import SessionConfig
from oxo_engine import Game, GameRecord, InputError, Limit
from oxo_engine.clock import DEFAULT_MARGIN_MS, MAX_MS
from oxo_engine.dice import SECRET_BYTES
from oxo_engine.record import PLAYER_CAUSES
from oxo_protocol import Seek
from oxo_protocol import messages as oxi
from oxo_protocol.text import name_key, numbered_name
from oxo_server.events.bot_spec import parse_bot, program_of
from oxo_server.events.entrants import EntrantResolver
from oxo_server.launch.bot import Bot, GameContext
from oxo_server.launch.pool import BotPool, open_pool
from oxo_server.model.event import Entrant
from oxo_server.referee.referee import Referee
from oxo_server.referee.scoresheet import DEFAULT_TIMEOUT_S, GameConfig
from oxo_server.referee.seat import Seat
from oxo_server.seeds import bot_seed, checked_seed, derive, random_seed
from oxo_server.serve.house_bots import MOVETIME_MS, SEEDED_NODES
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.database import DEFAULT_PATH, Database, game_id
from oxo_server.storage.players import LOBBY


async def play_locally(session_config: SessionConfig, flags: PlayFlags, local: LocalFlags) -> None:
    game = read_game(flags.game, local.boards)
    limit = None if flags.tc is None else Limit.from_tc(flags.tc)
    seed = None if flags.seed is None else checked_seed(flags.seed)
    name, path = session_config.identity.name, local.db or DEFAULT_PATH

    # The pool keeps two bots: the opponent, and the one that gives hints.
    async with open_pool(DEFAULT_TIMEOUT_S, max_idle=2) as pool:
        opponent = await _resolve_opponent(game, flags, local, pool)
        if name_key(opponent.name) == name_key(name):
            opponent = replace(opponent, name=numbered_name(name, 2))
        config = LocalGameConfig(
            game=game, opponent=opponent, limit=limit, seat=flags.seat, seed=seed, level=flags.level
        )
        session_config = dataclasses.replace(session_config, request=Seek(game.name, opponent.name))
        with closing(Database(path, create=True)) as database:
            async with trio.open_nursery() as nursery:
                server = LocalServer(name, config, nursery, pool, AsyncDatabase(database))
                await run_session(
                    session_config, server.receive, server.messages, partial(get_hint, pool)
                )
                nursery.cancel_scope.cancel()
    if server.stored:
        _print_epilogue(server.stored[-1], path)


async def _resolve_opponent(
    game: Game, flags: PlayFlags, local: LocalFlags, pool: BotPool
) -> Entrant:
    spec = parse_bot(flags.opponent or STRONGEST, HOUSE_BOTS)
    if spec.program.kind == "remote":
        raise InputError("to play a remote: bot, put it on a server, and give that HOST:PORT")
    if flags.level is not None:
        identity = await pool.identify(program_of(spec, {}))
        if name_key(LEVEL_OPTION) not in (name_key(o.name) for o in identity.options or ()):
            bot = spec.name or spec.program
            raise InputError(f"--level sets a bot's option {LEVEL_OPTION}, and {bot} has none")
        spec.set(LEVEL_OPTION, str(flags.level))
    settings = (
        {"movetime": str(MOVETIME_MS)} if flags.seed is None else {"nodes": str(SEEDED_NODES)}
    )
    if local.movetime is not None:
        settings = {"movetime": str(local.movetime)}
    settings = settings | {"tc": flags.tc or "none"}
    (entrant,) = await EntrantResolver([spec], settings, [game.name], pool).resolve(local.set or [])
    return entrant


def _print_epilogue(record: GameRecord, path: Path) -> None:
    """Print the stderr of a bot that was at fault, and the command that replays the game."""
    for line in record.stderr or ():
        print(f"  | {line}")
    where = [] if path == DEFAULT_PATH else ["--db", str(path)]
    print(f"To go through it: {shlex.join(['oxo', 'show', record.game_id, *where])}")


@dataclasses.dataclass(frozen=True, kw_only=True)
class LocalGameConfig:
    """The settings that every game of one local session is played with."""

    game: Game
    opponent: Entrant
    """The bot. Its clock is enforced, but its `movetime_ms` and `nodes` are only requests."""
    limit: Limit | None
    """The person's clock."""
    seat: int | None
    """The person's seat. If it is None they start, and then the seats alternate."""
    seed: str | None
    level: int | None


class _HumanSeat(Seat):
    """The person's seat, which queues the referee's messages for the terminal client."""

    def __init__(self, name: str, outbox: trio.MemorySendChannel[oxi.ServerMessage]) -> None:
        super().__init__(name)
        self.live = True
        self._outbox = outbox

    def send(self, *messages: oxi.ServerMessage) -> None:
        for message in messages:
            self._outbox.send_nowait(message)


class LocalServer:
    """Starts a game against the same bot whenever the client sends a `seek`.

    The client sends by calling `receive`, and reads the replies from `messages`.
    """

    def __init__(
        self,
        name: str,
        config: LocalGameConfig,
        nursery: trio.Nursery,
        pool: BotPool,
        async_db: AsyncDatabase,
    ) -> None:
        outbox, self.messages = trio.open_memory_channel[oxi.ServerMessage](math.inf)
        self.stored: list[GameRecord] = []
        self._human = _HumanSeat(name, outbox)
        self._config = config
        self._nursery = nursery
        self._pool = pool
        self._async_db = async_db
        self._event: int | None = None
        self._human.send(oxi.Welcome(name))

    def receive(self, message: oxi.ClientMessage) -> None:
        human = self._human
        match message:
            case oxi.Seek():
                human.send(oxi.Queued(self._config.game.name))
                self._nursery.start_soon(self._play)
            case oxi.BestMove() | oxi.Resign() if human.listener:
                human.listener.on_message(human, message)

    async def _play(self) -> None:
        config, human = self._config, self._human
        seat = len(self.stored) % 2 if config.seat is None else config.seat
        bot = await self._ready_opponent(1 - seat)
        if self._event is None:
            self._event = await self._async_db.call(lambda db: db.add_event(LOBBY, "{}"))
        asked = config.opponent.limit
        # With no clock the person has a day for each move, and the bot the usual timeout.
        human_limit, bot_limit = (
            config.limit or Limit(movetime_ms=MAX_MS),
            replace(asked, movetime_ms=None, nodes=None),
        )
        game_config = GameConfig(
            game_id=game_id(self._event, len(self.stored) + 1),
            game=config.game,
            secret=derive(config.seed, "dice") if config.seed else os.urandom(SECRET_BYTES),
            limits=(bot_limit, human_limit) if seat else (human_limit, bot_limit),
            margin_ms=DEFAULT_MARGIN_MS,
            timeout_s=DEFAULT_TIMEOUT_S + (asked.movetime_ms or 0) / 1000,
        )

        async def store(record: GameRecord) -> None:
            if bot.fault or bot.is_to_blame(record):
                record = replace(record, stderr=bot.connection.last_output() or None)
            await self._async_db.store(record)
            self.stored.append(record)

        referee = Referee(game_config, (bot, human) if seat else (human, bot))
        referee.begin()
        self._pool.release(bot, await referee.conclude(store))

    async def _ready_opponent(self, seat: int) -> Bot:
        opponent = self._config.opponent
        context = GameContext(
            lambda text: self._human.send(oxi.Notice(f"{opponent.name}: {text}")),
            bot_seed(self._config.seed or random_seed(), 0, 0),
            seat,
        )
        bot = await self._pool.acquire_ready(opponent.program, opponent.name, context)
        if opponent.program.kind == "house":
            bot.excused = PLAYER_CAUSES - {"memory"}
        if self._config.level is not None:
            bot.version = f"level {self._config.level}"
        search_limits = {"movetime_ms": opponent.limit.movetime_ms, "nodes": opponent.limit.nodes}
        bot.search_limits = {key: limit for key, limit in search_limits.items() if limit}
        return bot
