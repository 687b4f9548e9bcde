"""What the search must know about each family of games."""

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
from oxo_bots.mcts.timing import Pace
from oxo_engine import Game
from oxo_engine.nested.game import NestedGame
from oxo_engine.nested.position import NestedPosition
from oxo_engine.oxo.game import OxoGame
from oxo_engine.oxo.position import OxoPosition


class GameKernels(ABC):
    """Positions are the engine's, and states the kernels', both of the subclass's game."""

    def __init__(self, move_codes: dict[str, int], caution: float) -> None:
        self.move_codes = move_codes
        """Moves that are missing here are made by the kernels unasked."""
        self.move_names = {code: name for name, code in move_codes.items()}
        self.caution = caution
        """How much a move's uncertainty counts against it in the final choice."""

    def obvious_move(self, position: Any) -> str | None:
        """A move that must be made before the position can be searched."""
        return None

    @abstractmethod
    def encode(self, position: Any) -> Struct: ...

    @abstractmethod
    def play(self, state: Any, move: int) -> None: ...

    @abstractmethod
    def search(self, tree: Tree, nodes: Nodes, state: Any, descents: int) -> int: ...

    @abstractmethod
    def pace(self, position: Any) -> Pace: ...


class NestedKernels(GameKernels):
    def __init__(self) -> None:
        super().__init__(nested_encoding.MOVE_CODES, caution=2 * nested_search.EXPLORATION)

    def encode(self, position: NestedPosition) -> Struct:
        return nested_encoding.encode_position(position)

    def play(self, state: Any, move: int) -> None:
        nested_rules.play(state, move)

    def search(self, tree: Tree, nodes: Nodes, state: Any, descents: int) -> int:
        return nested_search.search(tree, nodes, state, descents)

    def pace(self, position: NestedPosition) -> Pace:
        # Half the free cells are the opponent's, and the last moves are mostly proven.
        return Pace(choices_left=_count_free(position.rows) / 4 + 2, choices_a_turn=1)


class OxoKernels(GameKernels):
    def __init__(self, game: OxoGame) -> None:
        super().__init__(oxo_encoding.move_codes(game.sheet.width), caution=oxo_search.EXPLORATION)
        self._sheet = oxo_encoding.encode_sheet(game)

    def obvious_move(self, position: OxoPosition) -> str | None:
        strikes = position.new_lines + (position.old_lines if position.phase == "start" else ())
        return strikes[0] if strikes else None

    def encode(self, position: OxoPosition) -> Struct:
        return oxo_encoding.encode_position(position)

    def play(self, state: Any, move: int) -> None:
        oxo_rules.play(self._sheet, state, move)

    def search(self, tree: Tree, nodes: Nodes, state: Any, descents: int) -> int:
        return oxo_search.search(tree, nodes, self._sheet, state, descents)

    def pace(self, position: OxoPosition) -> Pace:
        # A turn has its die mark to choose, and often whether to play a card.
        return Pace(choices_left=_count_free(position.rows) / 2 + 8, choices_a_turn=2)


def kernels_for(game: Game) -> GameKernels:
    if isinstance(game, OxoGame):
        return OxoKernels(game)
    if isinstance(game, NestedGame):
        return NestedKernels()
    raise TypeError(f"mcts has no kernels for {game.name}")


def _count_free(rows: tuple[str, ...]) -> int:
    return "".join(rows).count(".")
