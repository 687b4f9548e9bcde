"""Games with no server: the referee runs here, and answers the client as a lobby would."""

import math
import os
from dataclasses import dataclass

import trio
from msgspec.structs import replace

from oxo_engine import Game, GameRecord, Limit
from oxo_engine.clock import DEFAULT_MARGIN_MS, MAX_MS
from oxo_engine.dice import SECRET_BYTES
from oxo_protocol import messages as oxi
from oxo_server.errors import StartError
from oxo_server.launch.bot import Bot, GameContext
from oxo_server.launch.pool import BotPool
from oxo_server.model.event import Entrant
from oxo_server.referee.referee import Referee
from oxo_server.referee.scoresheet import DEFAULT_TIMEOUT_S, GameConfig
from oxo_server.referee.seat import Seat
from oxo_server.seeds import bot_seed, derive, random_seed
from oxo_server.storage.async_database import AsyncDatabase
from oxo_server.storage.database import LOBBY, game_id


@dataclass(frozen=True, kw_only=True)
class Terms:
    game: Game
    opponent: Entrant
    """Its limit's clock is enforced; the time or nodes for a move are only asked of it."""
    limit: Limit | None
    """The person's clock."""
    seat: int | None
    """The person's. Without one they start, and then the seats alternate."""
    seed: str | None
    level: int | None


class _Person(Seat):
    def __init__(self, name: str, post: trio.MemorySendChannel[oxi.ServerMessage]) -> None:
        super().__init__(name)
        self.live = True
        self._post = post

    def send(self, *messages: oxi.ServerMessage) -> None:
        for message in messages:
            self._post.send_nowait(message)


class Host:
    """The client calls `receive`, and reads `messages`. Each `seek` is a game on the same terms."""

    def __init__(
        self, name: str, terms: Terms, nursery: trio.Nursery, pool: BotPool, async_db: AsyncDatabase
    ) -> None:
        post, self.messages = trio.open_memory_channel[oxi.ServerMessage](math.inf)
        self.stored: list[GameRecord] = []
        self._person = _Person(name, post)
        self._terms = terms
        self._nursery = nursery
        self._pool = pool
        self._async_db = async_db
        self._event: int | None = None
        self._person.send(oxi.Welcome(name))

    def receive(self, message: oxi.ClientMessage) -> None:
        person = self._person
        match message:
            case oxi.Seek():
                person.send(oxi.Queued(self._terms.game.name))
                self._nursery.start_soon(self._play)
            case oxi.BestMove() | oxi.Resign() if person.listener:
                person.listener.on_message(person, message)

    async def _play(self) -> None:
        terms, person = self._terms, self._person
        seat = len(self.stored) % 2 if terms.seat is None else terms.seat
        bot = await self._ready_opponent(1 - seat)
        if self._event is None:
            self._event = await self._async_db.call(lambda db: db.add_event(LOBBY, "{}"))
        asked = terms.opponent.limit
        # With no clock the person has a day for each move, and the bot the usual timeout.
        mine, its = (
            terms.limit or Limit(movetime_ms=MAX_MS),
            replace(asked, movetime_ms=None, nodes=None),
        )
        config = GameConfig(
            game_id=game_id(self._event, len(self.stored) + 1),
            game=terms.game,
            secret=derive(terms.seed, "dice") if terms.seed else os.urandom(SECRET_BYTES),
            limits=(its, mine) if seat else (mine, its),
            margin_ms=DEFAULT_MARGIN_MS,
            timeout_s=DEFAULT_TIMEOUT_S + (asked.movetime_ms or 0) / 1000,
        )

        async def store(record: GameRecord) -> None:
            if bot.fault or bot.is_to_blame(record):
                record = replace(record, stderr=bot.connection.last_output() or None)
            await self._async_db.store(record)
            self.stored.append(record)

        referee = Referee(config, (bot, person) if seat else (person, bot))
        referee.begin()
        self._pool.release(bot, await referee.conclude(store))

    async def _ready_opponent(self, seat: int) -> Bot:
        opponent = self._terms.opponent
        context = GameContext(
            lambda text: self._person.send(oxi.Notice(f"{opponent.name}: {text}")),
            bot_seed(self._terms.seed or random_seed(), 0, 0),
            seat,
        )
        bot = await self._pool.acquire(opponent.program, opponent.name, context)
        if bot.fault:
            raise StartError(f"{opponent.name} {bot.describe_fault(bot.fault)}")
        if self._terms.level is not None:
            bot.version = f"level {self._terms.level}"
        search_limits = {"movetime_ms": opponent.limit.movetime_ms, "nodes": opponent.limit.nodes}
        bot.search_limits = {key: limit for key, limit in search_limits.items() if limit}
        return bot
