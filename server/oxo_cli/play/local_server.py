"""The server that `oxo play` runs in its own process. It referees a person against a launched bot.

The terminal client speaks OXI either way, so this answers it as a real server would.

OXI cannot take a move back. So `take_back` aborts the game, and starts another that has the same
dice, the earlier clocks, and the moves that remain as its opening. To the bot that is a new game,
which it is told from the empty board. The new game is stored in place of the aborted one, but a
game that has ended stays stored as it ended.
"""

import math
import os
from dataclasses import dataclass

import trio
from msgspec.structs import replace

from oxo_cli.play.flags import LEVEL_OPTION
from oxo_engine import Game, GameRecord, InputError, Limit
from oxo_engine.clock import DEFAULT_MARGIN_MS, MAX_MS
from oxo_engine.dice import SECRET_BYTES
from oxo_engine.record import PLAYER_CAUSES
from oxo_protocol import messages as oxi
from oxo_protocol.text import name_key
from oxo_server.launch.bot import Bot, GameContext
from oxo_server.launch.pool import BotPool
from oxo_server.model.event import Entrant
from oxo_server.referee.referee import Referee
from oxo_server.referee.scoresheet import DEFAULT_TIMEOUT_S, GameConfig
from oxo_server.referee.seat import Seat
from oxo_server.seeds import bot_seed, derive, random_seed
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.database import game_id
from oxo_server.storage.players import LOBBY

_TAKEN_BACK = "a move was taken back"


@dataclass(frozen=True, kw_only=True)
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
    shows_level: bool
    """Whether the bot's Level option, if it has one, is shown and is stored as its version."""


@dataclass(frozen=True)
class _Start:
    """Where one game begins."""

    seat: int
    """The person's seat."""
    secret: bytes
    is_resumed: bool = False
    opening: tuple[str, ...] = ()
    time_ms: tuple[int, int] | None = None
    """The clocks, if they are not full."""


class _HumanSeat(Seat):
    """The person's seat, which queues the referee's messages for the terminal client."""

    def __init__(self, name: str, outbox: trio.MemorySendChannel[oxi.ServerMessage]) -> None:
        super().__init__(name)
        self.live = True
        self.clocks_at: dict[int, tuple[int, int] | None] = {}
        """The clocks when the person was last asked to move at each ply."""
        self._outbox = outbox

    def send(self, *messages: oxi.ServerMessage) -> None:
        for message in messages:
            self._outbox.send_nowait(message)

    def ask(self, position: oxi.Position, go: oxi.Go) -> None:
        self.clocks_at[position.ply] = go.time_ms
        super().ask(position, go)


class LocalServer:
    """Starts a game against the same bot whenever the client sends a `seek`, while `run` runs.

    The client sends by calling `receive`, and reads the replies from `messages`.
    """

    def __init__(
        self, name: str, config: LocalGameConfig, pool: BotPool, async_db: AsyncDatabase
    ) -> None:
        outbox, self.messages = trio.open_memory_channel[oxi.ServerMessage](math.inf)
        self.stored: list[GameRecord] = []
        self._human = _HumanSeat(name, outbox)
        self._config = config
        self._pool = pool
        self._async_db = async_db
        self._requests, self._pending = trio.open_memory_channel[int | None](math.inf)
        """Each request is the ply to go back to, or None for a new game."""
        self._event: int | None = None
        self._referee: Referee | None = None
        self._takes_openings = True
        self._unstored: GameRecord | None = None
        """The game that a take-back aborted, until a resumed game is stored in its place."""
        self._human.send(oxi.Welcome(name))

    def receive(self, message: oxi.ClientMessage) -> None:
        human = self._human
        match message:
            case oxi.Seek():
                human.send(oxi.Queued(self._config.game.name))
                self._requests.send_nowait(None)
            case oxi.BestMove() | oxi.Resign() if human.listener:
                human.listener.on_message(human, message)

    def take_back(self, ply: int) -> None:
        """Resume the latest game at a ply where the person was to move, or raise an InputError."""
        assert self._referee
        if ply and not self._takes_openings:
            bot = self._config.opponent.name
            raise InputError(f"{bot} cannot start from a position, so it cannot take a move back")
        self._referee.abort(_TAKEN_BACK)  # This does nothing to a game that has ended.
        self._requests.send_nowait(ply)

    async def run(self) -> None:
        """Play the games that are asked for, one after another, until cancelled."""
        new_games, latest = 0, None
        try:
            async for ply in self._pending:
                if ply is None:
                    start = self._new_start(new_games)
                    new_games += 1
                else:
                    assert latest
                    opening = tuple(move for move in latest.moves[:ply] if not move.startswith("="))
                    clocks = self._human.clocks_at[ply]
                    start = _Start(start.seat, start.secret, True, opening, clocks)
                latest = await self._play(start)
        finally:
            if self._unstored:  # The session has ended before the game was resumed.
                with trio.CancelScope(shield=True):
                    await self._store(self._unstored)

    def _new_start(self, number: int) -> _Start:
        seat, seed = self._config.seat, self._config.seed
        secret = derive(seed, "dice") if seed else os.urandom(SECRET_BYTES)
        return _Start(number % 2 if seat is None else seat, secret)

    async def _play(self, start: _Start) -> GameRecord:
        bot = await self._ready_opponent(1 - start.seat)
        if self._event is None:
            self._event = await self._async_db.call(lambda db: db.add_event(LOBBY, "{}"))
        config = GameConfig(
            game_id=game_id(self._event, len(self.stored) + 1),
            game=self._config.game,
            secret=start.secret,
            limits=self._limits(start),
            margin_ms=DEFAULT_MARGIN_MS,
            opening=start.opening,
            timeout_s=DEFAULT_TIMEOUT_S + (self._config.opponent.limit.movetime_ms or 0) / 1000,
            level=self._level_of(bot),
        )

        async def store(record: GameRecord) -> None:
            if bot.fault or bot.is_to_blame(record):
                record = replace(record, stderr=bot.connection.last_output() or None)
            await self._store(record)

        seats = (bot, self._human) if start.seat else (self._human, bot)
        self._referee = referee = Referee(config, seats)
        referee.begin()
        record = await referee.wait_for_end()
        is_unplayed = start.is_resumed and len(record.moves) == record.opening
        if record.detail == _TAKEN_BACK:
            self._unstored = self._unstored if is_unplayed else record
            referee.discard()
        elif is_unplayed and not self._unstored and record.winner == 1 - start.seat:
            # The person only looked back into a game that is stored, and has not lost another.
            referee.discard()
        else:
            await referee.conclude(store)
        self._pool.release(bot, record)
        return record

    async def _store(self, record: GameRecord) -> None:
        self._unstored = None
        await self._async_db.store(record)
        self.stored.append(record)

    def _limits(self, start: _Start) -> tuple[Limit, Limit]:
        # With no clock the person has a day for each move, and the bot the usual timeout.
        human = self._config.limit or Limit(movetime_ms=MAX_MS)
        bot = replace(self._config.opponent.limit, movetime_ms=None, nodes=None)
        first, second = (bot, human) if start.seat else (human, bot)
        if start.time_ms is None:
            return first, second
        return _with_time(first, start.time_ms[0]), _with_time(second, start.time_ms[1])

    async def _ready_opponent(self, seat: int) -> Bot:
        opponent = self._config.opponent
        context = GameContext(
            lambda text: self._human.send(oxi.Notice(f"{opponent.name}: {text}")),
            bot_seed(self._config.seed or random_seed(), 0, 0),
            seat,
        )
        bot = await self._pool.acquire_ready(opponent.program, opponent.name, context)
        self._takes_openings = bool(bot.identity and bot.identity.openings)
        if opponent.program.kind == "house":
            bot.excused = PLAYER_CAUSES - {"memory"}
        if (level := self._level_of(bot)) is not None:
            bot.version = f"level {level}"
        search_limits = {"movetime_ms": opponent.limit.movetime_ms, "nodes": opponent.limit.nodes}
        bot.search_limits = {key: limit for key, limit in search_limits.items() if limit}
        return bot

    def _level_of(self, bot: Bot) -> int | None:
        """Return the level that is in force, which `--set` may have changed."""
        options = {name_key(name): str(value) for name, value in (bot.options or {}).items()}
        level = options.get(name_key(LEVEL_OPTION), "").removesuffix(".0")
        return int(level) if self._config.shows_level and level.isdecimal() else None


def _with_time(limit: Limit, time_ms: int) -> Limit:
    """Return the limit with this much on its clock, or as near as a limit allows, if it has one."""
    return replace(limit, time_ms=min(max(time_ms, 1), MAX_MS)) if limit.time_ms else limit
