"""The `best` bot. It must answer `oxi` quickly, so it does not import Numba until `prepare`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from oxo_bots.best.options import LEVEL, NETWORKS, THREADS, Settings
from oxo_bots.house import frozen_gc, require_game
from oxo_bots.options import MEMORY, spin_value
from oxo_clients import Bot, Turn
from oxo_engine import Game, InputError, Position

if TYPE_CHECKING:
    from oxo_bots.best.engine import Engine


class BestBot(Bot):
    """Connects the bot kit to the `Engine`, which does the searching."""

    options = (LEVEL, THREADS, MEMORY, NETWORKS)
    _engine: Engine

    def prepare(self, say: Callable[[str], None]) -> None:
        with frozen_gc():
            from oxo_bots.best.engine import Engine

            self._engine = Engine(say)
            self._engine.warm_up()

    def new_game(self, game: Game) -> None:
        require_game("best", game)
        self._engine.new_game()

    def choose(self, position: Position, turn: Turn) -> str:
        settings = Settings(
            threads=spin_value(turn, THREADS),
            megabytes=spin_value(turn, MEMORY),
            networks=str(turn.options.get(NETWORKS.name, "")),
        )
        try:
            return self._engine.choose(position, turn, settings, spin_value(turn, LEVEL))
        # Playing on with another network would spoil a test of this one.
        except InputError as error:
            sys.exit(f"best: {error}")
