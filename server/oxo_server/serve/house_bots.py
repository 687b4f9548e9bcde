"""The house bots that a server's clients play against. Each game takes a process of its own.

The server chose these programs and their limits, so any fault of theirs aborts the game.
"""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from oxo_engine import GameRecord, InputError, Limit
from oxo_engine.record import PLAYER_CAUSES
from oxo_protocol import ProtocolError
from oxo_protocol.address import AddressGrouper
from oxo_server.errors import StartError
from oxo_server.launch.bot import Bot, GameContext, Notify
from oxo_server.launch.pool import BotPool
from oxo_server.launch.probe import Probe
from oxo_server.launch.program import Program
from oxo_server.monitoring.logs import log
from oxo_server.seeds import bot_seed, random_seed
from oxo_server.serve.settings import Limits

NON_SEARCHING_BOTS = ("random", "greedy")
MOVETIME_MS = 500  # A person's clock would let a house bot think for half a minute a move.
SEEDED_NODES = 20_000  # Unlike a time limit, a node limit gives the same moves on every run.
NICENESS = 5  # The referee gets the CPU first.
_DEFAULT_SHARE = 1 / 4


class AddressShares:
    """How many house bots each address has in use, and how many it may have."""

    def __init__(self, limits: Limits) -> None:
        self._groups = AddressGrouper(limits.trusted)
        self._max_bots = limits.house_processes_per_address or math.ceil(
            _DEFAULT_SHARE * limits.house_processes
        )
        self._max_searching = limits.searching_processes_per_address or math.ceil(
            _DEFAULT_SHARE * min(limits.searching_processes, limits.house_processes)
        )
        self._in_use: dict[str, list[str]] = {}
        """The names of the bots that each group of addresses has. A trusted address has none."""

    def check_available(self, name: str, address: str) -> None:
        """Raise a ProtocolError if the address's share has no room for this bot."""
        in_use = self._in_use.get(self._groups.of(address) or "", [])
        searching = sum(bot not in NON_SEARCHING_BOTS for bot in in_use)
        if len(in_use) >= self._max_bots:
            share = f"at most {self._max_bots} of the house bots"
        elif name not in NON_SEARCHING_BOTS and searching >= self._max_searching:
            share = f"at most {self._max_searching} of the searching house bots"
        else:
            return
        raise ProtocolError("limit", f"an address may play {share} at once; try again later")

    def add(self, name: str, address: str) -> None:
        if group := self._groups.of(address):
            self._in_use.setdefault(group, []).append(name)

    def remove(self, name: str, address: str) -> None:
        if group := self._groups.of(address):
            self._in_use[group].remove(name)
            if not self._in_use[group]:
                del self._in_use[group]


class HouseBotPool:
    """A quota of house bots, of which only some may be the searching kind that needs a core.

    A bot counts from the moment that it is asked for. With `shares`, it also counts against the
    address that asked, until it is released.
    """

    def __init__(
        self, pool: BotPool, max_bots: int, max_searching: int, shares: AddressShares | None = None
    ) -> None:
        self._pool = pool
        self._max_bots = max_bots
        self._max_searching = max_searching
        self._in_use: Counter[str] = Counter()
        self._shares = shares
        self._addresses: dict[Bot, str | None] = {}

    @property
    def available(self) -> int:
        return self._max_bots - self._in_use.total()

    def check_available(self, name: str, address: str | None = None) -> None:
        """Raise a ProtocolError if the quota, or the address's share, has no room for this bot."""
        if self._shares and address is not None:
            self._shares.check_available(name, address)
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
        address: str | None = None,
    ) -> Bot:
        """Return a bot that is ready to play. `release` must follow.

        A ProtocolError says why there is none: its code is `limit` if trying later may help.
        """

        def log_and_notify(text: str) -> None:
            _log_notice(name, text)
            notify(text)

        self._take(name, address)
        options = () if level is None else (("Level", str(level)),)
        program = Program("house", (name,), options=options, niceness=NICENESS)
        bot = None
        try:
            context = GameContext(log_and_notify, bot_seed(seed or random_seed(), 0, 0))
            bot = await self._pool.acquire_ready(program, name, context)
        except InputError:
            raise ProtocolError("unknown", f"{name} has no level {level}") from None
        except StartError as error:
            raise _not_started(name, error) from None
        finally:
            if bot is None:
                self._give_back(name, address)
        self._addresses[bot] = address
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
        self._give_back(bot.name, self._addresses.pop(bot))
        if record and bot.is_to_blame(record):
            output = bot.connection.last_output()
            log.error("house_bot_failed", bot=bot.name, cause=record.detail, output=output)
        self._pool.release(bot, record)

    @contextmanager
    def probing(self, name: str, limit: Limit, address: str) -> Iterator[Probe]:
        """Hold a bot's place during the block, to ask it about one position at a time."""
        self._take(name, address)
        program = Program("house", (name,), niceness=NICENESS)
        notify = partial(_log_notice, name)
        try:
            yield Probe(self._pool, program, name, limit, margin_ms=0, seed="", notify=notify)
        except StartError as error:
            raise _not_started(name, error) from None
        finally:
            self._give_back(name, address)

    def _take(self, name: str, address: str | None) -> None:
        self.check_available(name, address)
        self._in_use[name] += 1
        if self._shares and address is not None:
            self._shares.add(name, address)

    def _give_back(self, name: str, address: str | None) -> None:
        self._in_use[name] -= 1
        if self._shares and address is not None:
            self._shares.remove(name, address)


def _log_notice(name: str, text: str) -> None:
    log.info("house_bot_notice", bot=name, text=text)


def _not_started(name: str, error: StartError) -> ProtocolError:
    log.error("house_bot_failed", bot=name, cause=str(error))
    return ProtocolError("limit", f"{name} could not be started")
