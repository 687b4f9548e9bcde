"""The bot itself. This module must import quickly, so Numba waits until `prepare`."""

from __future__ import annotations

import gc
from collections.abc import Callable
from typing import TYPE_CHECKING

from oxo_clients import Bot, Option, Turn
from oxo_engine import Game, Position

if TYPE_CHECKING:
    from oxo_bots.mcts.engine import Engine

# At the least, half the ring holds the children of the longest path that there can be.
_LEAST_MB, _DEFAULT_MB, _MOST_MB = 16, 256, 4096
MEMORY = Option("MemoryMB", "spin", _DEFAULT_MB, min=_LEAST_MB, max=_MOST_MB)


class MctsBot(Bot):
    options = (MEMORY,)
    _engine: Engine

    def prepare(self, say: Callable[[str], None]) -> None:
        # Collections over Numba's many objects would slow its import, and later outlast a move.
        gc.disable()
        from oxo_bots.mcts.engine import Engine

        self._engine = Engine(_DEFAULT_MB, say)
        gc.freeze()
        gc.enable()

    def new_game(self, game: Game) -> None:
        self._engine.new_game(game)

    def choose(self, position: Position, turn: Turn) -> str:
        wanted = turn.options.get(MEMORY.name)
        if isinstance(wanted, int):
            self._engine.resize(min(max(wanted, _LEAST_MB), _MOST_MB))
        return self._engine.choose(position, turn)
