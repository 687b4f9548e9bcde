"""Measures how far the dice of an OXO game favoured seat 0, as judged by the search of `best`.

A roll's luck is the value of the outcome that fell, minus the mean value of all the outcomes. The
values depend on nothing but the position before the roll. So luck has mean zero however wrong they
are, and their quality decides only how much of a result it explains.
"""

import math
from collections.abc import Callable

import numpy as np

from oxo_bots.best.kernels import NETWORK_KERNELS, oxo_children, oxo_search
from oxo_bots.best.kernels.oxo_boards import Summaries, new_cache
from oxo_bots.best.weights import SHIPPED, network_name, network_path, quantise, read_network
from oxo_bots.house import OXO_GAMES
from oxo_bots.kernels import pool
from oxo_bots.kernels.loader import load_kernels
from oxo_bots.kernels.oxo.encoding import encode_position, encode_sheet
from oxo_bots.kernels.oxo.state import Sheet
from oxo_bots.options import MIN_MB
from oxo_engine import GameRecord, get_game
from oxo_engine.oxo.game import OxoGame
from oxo_engine.oxo.position import OxoPosition

# Real games are less decided than the network expects, so its odds are raised to this power. Of the
# powers from 0.4 to 1.2, this one explained the most in games of `best` against `mcts`.
_ODDS_POWER = 0.7
_SEED = np.uint64(0)
_FIRST_CHILD = pool.ROOT + 1  # In a cleared tree, the root's children take the first slots.


class LuckMeter:
    """Measures the luck in finished games. It has one search's memory, so calls may not overlap."""

    def __init__(self, notify: Callable[[str], None]) -> None:
        """Load or compile the kernels. `notify` is told of long waits and of cache problems."""
        load_kernels(notify, NETWORK_KERNELS)
        path = network_path(SHIPPED, network_name(get_game(OXO_GAMES[0])))
        self._network = quantise(read_network(path).weights)
        self._work = oxo_children.Workspace.paged()
        self._tree, self._nodes = pool.allocate(MIN_MB)
        # Finding a struct's field is slow in Python, so we keep views of these two.
        self._rng = self._tree.rng
        self._child_values = np.asarray(self._nodes)["value"][_FIRST_CHILD:]

    def luck_of(self, record: GameRecord) -> float:
        """Sum seat 0's luck over all the game's rolls, in units of one game's score.

        A game with no dice has none. A move that is not legal raises a MoveError.
        """
        game = get_game(record.game, layout=record.layout)
        if not game.has_dice:
            return 0.0
        if not isinstance(game, OxoGame):
            raise TypeError(f"best has no kernels for {game.name}")
        sheet, position, luck = encode_sheet(game), game.start(), 0.0
        cache = new_cache()
        for move in record.moves:
            before, position = position, position.play(move)
            if before.awaits_roll:
                luck += self._luck_by_roll(sheet, cache, before)[game.spell(move)]
        return luck

    def _luck_by_roll(
        self, sheet: Sheet, cache: Summaries, position: OxoPosition
    ) -> dict[str, float]:
        values = self._values_by_roll(sheet, cache, position)
        chances = position.roll_probabilities()
        mean = sum(chances[roll] * value for roll, value in values.items())
        sign = -1 if position.seat else 1
        return {roll: sign * (value - mean) for roll, value in values.items()}

    def _values_by_roll(
        self, sheet: Sheet, cache: Summaries, position: OxoPosition
    ) -> dict[str, float]:
        """The mover's expected result after each outcome of the roll, if it makes its best move."""
        rolls, state = position.legal_moves(), encode_position(position)
        if position.new_lines:
            # The kernels strike every OXO at once. A player may leave some until after the roll.
            points = position.points[position.seat] + len(position.new_lines)
            if points >= position.game.target:
                return dict.fromkeys(rolls, 1.0)
            state.points[position.seat] = points
        # The search samples its marks. A new tree and a fixed seed keep out all earlier calls.
        pool.clear(self._tree, self._nodes)
        self._rng.state = _SEED
        # A root that awaits a roll has a child for each, in the engine's order, and each child is
        # visited once before any is visited again. A deeper search explains little more.
        oxo_search.search(
            self._tree, self._nodes, self._network, self._work, cache, sheet, state, len(rolls)
        )
        values = self._child_values[: len(rolls)].tolist()
        return {roll: _soften(value) for roll, value in zip(rolls, values, strict=True)}


def _soften(value: float) -> float:
    win, loss = math.pow(value, _ODDS_POWER), math.pow(1 - value, _ODDS_POWER)
    return win / (win + loss)
