"""The adapters between the search and each family of games: nested, and OXO."""

from abc import ABC, abstractmethod
from typing import Any

from oxo_bots.kernels.nested import encoding as nested_encoding
from oxo_bots.kernels.nested import rules as nested_rules
from oxo_bots.kernels.nested import search as nested_search
from oxo_bots.kernels.oxo import encoding as oxo_encoding
from oxo_bots.kernels.oxo import rules as oxo_rules
from oxo_bots.kernels.oxo import search as oxo_search
from oxo_bots.kernels.pool import Nodes, Tree
from oxo_bots.kernels.structs import Struct
from oxo_bots.mcts.search_loop import MovesToGo
from oxo_engine import Game
from oxo_engine.nested.game import NestedGame
from oxo_engine.nested.position import NestedPosition
from oxo_engine.oxo.game import OxoGame
from oxo_engine.oxo.position import OxoPosition


class GameKernels(ABC):
    """Gives the search one interface to the kernels of any game.

    A *position* is the engine's object, and a *state* is the same thing as the kernels hold it.
    """

    def __init__(self, move_codes: dict[str, int], lcb_weight: float) -> None:
        self.move_codes = move_codes
        """The kernels' number for each move. Strikes have none, as the kernels make them unasked.
        """
        self.move_names = {code: name for name, code in move_codes.items()}
        self.lcb_weight = lcb_weight
        """The final choice ranks moves by value - lcb_weight / sqrt(visits + 1), a lower bound."""

    def instant_move(self, position: Any) -> str | None:
        """A move to play without a search, because the kernels cannot represent the position."""
        return None

    @abstractmethod
    def encode(self, position: Any) -> Struct: ...

    @abstractmethod
    def play(self, state: Any, move: int) -> None: ...

    @abstractmethod
    def search(self, tree: Tree, nodes: Nodes, state: Any, iterations: int) -> int: ...

    @abstractmethod
    def moves_to_go(self, position: Any) -> MovesToGo: ...


class NestedKernels(GameKernels):
    """The kernels for OXOmium and Ultimate Tic-Tac-Toe."""

    def __init__(self) -> None:
        super().__init__(nested_encoding.MOVE_CODES, lcb_weight=2 * nested_search.EXPLORATION)

    def encode(self, position: NestedPosition) -> Struct:
        return nested_encoding.encode_position(position)

    def play(self, state: Any, move: int) -> None:
        nested_rules.play(state, move)

    def search(self, tree: Tree, nodes: Nodes, state: Any, iterations: int) -> int:
        return nested_search.search(tree, nodes, state, iterations)

    def moves_to_go(self, position: NestedPosition) -> MovesToGo:
        # Half of the free cells go to the opponent, and the last moves are mostly proven at once.
        return MovesToGo(in_game=_count_free(position.rows) / 4 + 2, per_turn=1)


class OxoKernels(GameKernels):
    """The kernels for OXO on one game's sheet."""

    def __init__(self, game: OxoGame) -> None:
        super().__init__(
            oxo_encoding.move_codes(game.sheet.width), lcb_weight=oxo_search.EXPLORATION
        )
        self._sheet = oxo_encoding.encode_sheet(game)

    def instant_move(self, position: OxoPosition) -> str | None:
        strikes = position.new_lines + (position.old_lines if position.phase == "start" else ())
        return strikes[0] if strikes else None

    def encode(self, position: OxoPosition) -> Struct:
        return oxo_encoding.encode_position(position)

    def play(self, state: Any, move: int) -> None:
        oxo_rules.play(self._sheet, state, move)

    def search(self, tree: Tree, nodes: Nodes, state: Any, iterations: int) -> int:
        return oxo_search.search(tree, nodes, self._sheet, state, iterations)

    def moves_to_go(self, position: OxoPosition) -> MovesToGo:
        # In a turn the bot chooses where to put its die mark, and often whether to play a card.
        return MovesToGo(in_game=_count_free(position.rows) / 2 + 8, per_turn=2)


def kernels_for(game: Game) -> GameKernels:
    if isinstance(game, OxoGame):
        return OxoKernels(game)
    if isinstance(game, NestedGame):
        return NestedKernels()
    raise TypeError(f"mcts has no kernels for {game.name}")


def _count_free(rows: tuple[str, ...]) -> int:
    return "".join(rows).count(".")
