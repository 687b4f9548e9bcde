"""A bot of the kit that plays in this process, as a learner's opponent."""

import gc
from collections.abc import Sequence
from random import Random

from oxo_bots.best.levels import LEVELS
from oxo_bots.best.options import LEVEL
from oxo_bots.house import HOUSE_BOTS, new_house_bot
from oxo_bots.options import MEMORY, MIN_MB
from oxo_clients import Bot, Turn
from oxo_clients.kit.bot import say_on_stderr
from oxo_engine import Game, InputError, Position
from oxo_engine.errors import unknown_name_message
from oxo_envs.checks import whole_number
from oxo_protocol import Go

_MAX_NODES = 10**9
_MEGABYTES = 4 * MIN_MB  # A learner runs many environments, and their searches are short.


class Opponent:
    """Asks a bot for its moves under a node limit, so that a seed fixes its play."""

    def __init__(self, bot: str | Bot, nodes: int, level: int | None) -> None:
        name = None if isinstance(bot, Bot) else str(bot).strip().lower()
        if name is not None and name not in HOUSE_BOTS:
            raise InputError(unknown_name_message("house bot", str(bot), HOUSE_BOTS))
        self._bot = bot if isinstance(bot, Bot) else new_house_bot(str(name))
        self._go = Go(1, "", (), nodes=whole_number("nodes", nodes, 1, _MAX_NODES))
        self._options = {option.name: option.default for option in self._bot.options}
        if name is not None:
            self._options[MEMORY.name] = _MEGABYTES
        if level is not None:
            if name != "best":
                raise InputError("only the opponent `best` has a level")
            self._options[LEVEL.name] = whole_number("level", level, min(LEVELS), max(LEVELS))
        self._house_name = name
        self._random = Random()
        self._is_prepared = False

    def __getstate__(self) -> dict[str, object]:
        """A house bot holds threads and a large tree, so a copy gets a new one."""
        if self._house_name is None:
            return self.__dict__
        return self.__dict__ | {"_bot": new_house_bot(self._house_name), "_is_prepared": False}

    def new_game(self, game: Game, seed: int) -> None:
        self._random.seed(seed)
        self._announce(game)

    def choose(self, position: Position, moves: Sequence[str]) -> str:
        if not self._is_prepared:
            self._announce(position.game)
        turn = Turn(
            self._go,
            seat=position.seat,
            moves=moves,
            options=self._options,
            random=self._random,
            send=lambda info: None,
            interrupted=lambda: False,
        )
        return self._bot.choose(position, turn)

    def _announce(self, game: Game) -> None:
        if not self._is_prepared:
            self._prepare()
        self._bot.new_game(game)

    def _prepare(self) -> None:
        # A house bot tunes the garbage collector for a process of its own. We undo that here.
        was_enabled, was_frozen = gc.isenabled(), gc.get_freeze_count() > 0
        self._bot.prepare(say_on_stderr)
        if not was_frozen:
            gc.unfreeze()
        if not was_enabled:
            gc.disable()
        self._is_prepared = True
