"""Lending house bots to a server's games. A game takes a process."""

from collections import Counter

from oxo_engine import GameRecord, InputError
from oxo_protocol import ProtocolError
from oxo_server.errors import StartError
from oxo_server.events.tally import FAULTS
from oxo_server.launch.bot import Bot, Briefing, Say
from oxo_server.launch.pool import BotPool
from oxo_server.launch.program import Program
from oxo_server.monitoring.logs import log
from oxo_server.seeds import bot_seed, random_seed

LIGHT_BOTS = ("random", "greedy")
# A person's clock would let a house bot think for half a minute a move.
MOVETIME_MS = 500
SEEDED_NODES = 20_000  # Unlike time, this gives the same moves on every run.
NICENESS = 5  # The referee comes first.


class House:
    def __init__(self, pool: BotPool, most: int, most_searching: int) -> None:
        self._pool = pool
        self._most = most
        self._most_searching = most_searching
        self._lent: Counter[str] = Counter()

    @property
    def room(self) -> int:
        return self._most - self._lent.total()

    def check_free(self, name: str) -> None:
        searching = sum(count for lent, count in self._lent.items() if lent not in LIGHT_BOTS)
        if self.room <= 0:
            busy = f"the house bots play {self._most} games at once"
        elif name not in LIGHT_BOTS and searching >= self._most_searching:
            busy = f"the searching house bots play {self._most_searching} games at once"
        else:
            return
        raise ProtocolError("limit", f"{busy}; try again later")

    async def lend(
        self, name: str, say: Say, seed: str | None = None, level: int | None = None
    ) -> Bot:
        """A bot that is ready to play, or a ProtocolError. `give_back` must follow."""
        self.check_free(name)
        options = () if level is None else (("Level", str(level)),)
        program = Program("house", (name,), options=options, niceness=NICENESS)
        self._lent[name] += 1
        try:
            briefing = Briefing(say, bot_seed(seed or random_seed(), 0, 0))
            bot = await self._pool.take(program, name, briefing)
            if fault := bot.fault:
                bot.dismiss()
                raise StartError(f"{name} {bot.explain(fault)}")
        except (StartError, InputError) as error:
            self._lent[name] -= 1
            if isinstance(error, InputError):
                raise ProtocolError("unknown", f"{name} has no level {level}") from None
            log.error("house_bot_failed", bot=name, cause=str(error))
            raise ProtocolError("limit", f"{name} could not be started") from None
        bot.pace = {"movetime_ms": MOVETIME_MS} if seed is None else {"nodes": SEEDED_NODES}
        bot.version = None if level is None else f"level {level}"
        return bot

    def give_back(self, bot: Bot, record: GameRecord | None = None) -> None:
        self._lent[bot.name] -= 1
        # Its name may be its opponent's too; then to replace both does no harm.
        if record and record.reason in FAULTS and record.players[record.winner == 0] == bot.name:
            log.error("house_bot_failed", bot=bot.name, cause=record.detail)
            bot.dismiss()
        self._pool.give_back(bot)
