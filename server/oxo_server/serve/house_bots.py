"""The house bots that a server's clients play against. Each game takes a process of its own.

The server chose these programs and their limits, so any fault of theirs aborts the game.
"""

from collections import Counter

from oxo_engine import GameRecord, InputError
from oxo_engine.record import PLAYER_CAUSES
from oxo_protocol import ProtocolError
from oxo_server.errors import StartError
from oxo_server.launch.bot import Bot, GameContext, Notify
from oxo_server.launch.pool import BotPool
from oxo_server.launch.program import Program
from oxo_server.monitoring.logs import log
from oxo_server.seeds import bot_seed, random_seed

NON_SEARCHING_BOTS = ("random", "greedy")
MOVETIME_MS = 500  # A person's clock would let a house bot think for half a minute a move.
SEEDED_NODES = 20_000  # Unlike a time limit, a node limit gives the same moves on every run.
NICENESS = 5  # The referee gets the CPU first.


class HouseBotPool:
    """A quota of house bots, of which only some may be the searching kind that needs a core."""

    def __init__(self, pool: BotPool, max_bots: int, max_searching: int) -> None:
        self._pool = pool
        self._max_bots = max_bots
        self._max_searching = max_searching
        self._in_use: Counter[str] = Counter()

    @property
    def available(self) -> int:
        return self._max_bots - self._in_use.total()

    def check_available(self, name: str) -> None:
        """Raise a ProtocolError if the quota has no room for this bot."""
        searching = sum(n for bot, n in self._in_use.items() if bot not in NON_SEARCHING_BOTS)
        if self.available <= 0:
            busy = f"the house bots play {self._max_bots} games at once"
        elif name not in NON_SEARCHING_BOTS and searching >= self._max_searching:
            busy = f"the searching house bots play {self._max_searching} games at once"
        else:
            return
        raise ProtocolError("limit", f"{busy}; try again later")

    async def acquire(
        self,
        name: str,
        game: str,
        notify: Notify,
        seed: str | None = None,
        level: int | None = None,
    ) -> Bot:
        """Return a bot that is ready to play. `release` must follow.

        A ProtocolError says why there is none: its code is `limit` if trying later may help.
        """

        def log_and_notify(text: str) -> None:
            log.info("house_bot_notice", bot=name, text=text)
            notify(text)

        self.check_available(name)
        options = () if level is None else (("Level", str(level)),)
        program = Program("house", (name,), options=options, niceness=NICENESS)
        self._in_use[name] += 1
        try:
            context = GameContext(log_and_notify, bot_seed(seed or random_seed(), 0, 0))
            bot = await self._pool.acquire_ready(program, name, context)
        except (StartError, InputError) as error:
            self._in_use[name] -= 1
            if isinstance(error, InputError):
                raise ProtocolError("unknown", f"{name} has no level {level}") from None
            log.error("house_bot_failed", bot=name, cause=str(error))
            raise ProtocolError("limit", f"{name} could not be started") from None
        if bot.identity and not bot.identity.plays(game):
            self.release(bot)
            raise ProtocolError("unknown", f"{name} does not play {game}")
        bot.search_limits = (
            {"movetime_ms": MOVETIME_MS} if seed is None else {"nodes": SEEDED_NODES}
        )
        bot.excused = PLAYER_CAUSES
        bot.version = None if level is None else f"level {level}"
        return bot

    def release(self, bot: Bot, record: GameRecord | None = None) -> None:
        """Take a bot back, with the record of its game if it played one."""
        self._in_use[bot.name] -= 1
        if record and bot.is_to_blame(record):
            output = bot.connection.last_output()
            log.error("house_bot_failed", bot=bot.name, cause=record.detail, output=output)
        self._pool.release(bot, record)
