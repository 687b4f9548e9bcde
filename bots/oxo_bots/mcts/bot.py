"""The `mcts` bot. It must answer `oxi` quickly, so it does not import Numba until `prepare`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from oxo_bots.house import frozen_gc, require_game
from oxo_bots.options import DEFAULT_MB, MEMORY, spin_value
from oxo_clients import Bot, Turn
from oxo_engine import Game, Position

if TYPE_CHECKING:
    from oxo_bots.mcts.engine import Engine


class MctsBot(Bot):
    """Connects the bot kit to the `Engine`, which does the searching."""

    options = (MEMORY,)
    _engine: Engine

    def prepare(self, say: Callable[[str], None]) -> None:
        with frozen_gc():
            from oxo_bots.mcts.engine import Engine

            self._engine = Engine(DEFAULT_MB, say)

    def new_game(self, game: Game) -> None:
        require_game("mcts", game)
        self._engine.new_game(game)

    def choose(self, position: Position, turn: Turn) -> str:
        self._engine.resize(spin_value(turn, MEMORY))
        return self._engine.choose(position, turn)
