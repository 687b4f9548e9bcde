"""The bot itself. This module must import quickly, so Numba waits until `prepare`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from oxo_bots.loading import loading_for_good
from oxo_bots.options import DEFAULT_MB, MEMORY, spin_value
from oxo_clients import Bot, Turn
from oxo_engine import Game, Position

if TYPE_CHECKING:
    from oxo_bots.mcts.engine import Engine


class MctsBot(Bot):
    options = (MEMORY,)
    _engine: Engine

    def prepare(self, say: Callable[[str], None]) -> None:
        with loading_for_good():
            from oxo_bots.mcts.engine import Engine

            self._engine = Engine(DEFAULT_MB, say)

    def new_game(self, game: Game) -> None:
        self._engine.new_game(game)

    def choose(self, position: Position, turn: Turn) -> str:
        self._engine.resize(spin_value(turn, MEMORY))
        return self._engine.choose(position, turn)
