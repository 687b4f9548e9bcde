"""Lending house bots to the lobby's games."""

from collections import Counter
from collections.abc import Mapping

from oxo_protocol import ProtocolError
from oxo_server.errors import StartError
from oxo_server.launch.bot import Bot, Briefing, Say
from oxo_server.launch.pool import BotPool
from oxo_server.launch.program import Program
from oxo_server.seeds import bot_seed, random_seed

# A person's clock would let a house bot think for half a minute a move.
PACE = {"movetime_ms": 500}
SEEDED_PACE = {"nodes": 20_000}  # Unlike time, this gives the same moves on every run.
NICENESS = 5  # The referee comes first.


class House:
    def __init__(self, most_games: Mapping[str, int], pool: BotPool) -> None:
        self._most_games = most_games
        self._pool = pool
        self._lent: Counter[str] = Counter()

    def check_free(self, name: str) -> None:
        if self._lent[name] >= (most := self._most_games[name]):
            raise ProtocolError("limit", f"{name} plays {most} games at once; try again later")

    async def lend(self, name: str, seed: str | None, say: Say) -> Bot:
        """A bot that is ready to play. `give_back` must follow."""
        self.check_free(name)
        self._lent[name] += 1
        briefing = Briefing(say, bot_seed(seed or random_seed(), 0, 0))
        try:
            bot = await self._pool.take(
                Program("house", (name,), niceness=NICENESS), name, briefing
            )
        except StartError:
            self._lent[name] -= 1
            raise
        if fault := bot.fault:
            self.give_back(bot)
            raise StartError(f"{name} {bot.explain(fault)}")
        bot.pace = PACE if seed is None else SEEDED_PACE
        return bot

    def give_back(self, bot: Bot) -> None:
        self._lent[bot.name] -= 1
        self._pool.give_back(bot)
