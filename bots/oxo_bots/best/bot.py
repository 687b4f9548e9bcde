"""The bot itself. This module must import quickly, so Numba waits until `prepare`."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING

from oxo_bots.best.levels import FULL_STRENGTH, LEVELS
from oxo_bots.best.settings import MOST_THREADS, Settings
from oxo_bots.loading import loading_for_good
from oxo_bots.options import MEMORY, spin_value
from oxo_clients import Bot, Option, Turn
from oxo_engine import Game, InputError, Position

if TYPE_CHECKING:
    from oxo_bots.best.engine import Engine

LEVEL = Option("Level", "spin", FULL_STRENGTH, min=min(LEVELS), max=FULL_STRENGTH)
THREADS = Option("Threads", "spin", 1, min=1, max=MOST_THREADS)
NETWORKS = Option("Networks", "string", "")


class BestBot(Bot):
    options = (LEVEL, THREADS, MEMORY, NETWORKS)
    _engine: Engine

    def prepare(self, say: Callable[[str], None]) -> None:
        with loading_for_good():
            from oxo_bots.best.engine import Engine

            self._engine = Engine(say)
            self._engine.rehearse()

    def new_game(self, game: Game) -> None:
        self._engine.new_game()

    def choose(self, position: Position, turn: Turn) -> str:
        settings = Settings(
            threads=spin_value(turn, THREADS),
            megabytes=spin_value(turn, MEMORY),
            networks=str(turn.options.get(NETWORKS.name, "")),
        )
        try:
            return self._engine.choose(position, turn, settings, spin_value(turn, LEVEL))
        except InputError as error:  # To play on with another network would spoil a test.
            sys.exit(f"best: {error}")
