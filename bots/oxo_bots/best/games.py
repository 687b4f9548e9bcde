"""Each family of games as `mcts` knows it, with the search of `best` in place of its own."""

from typing import Any

from oxo_bots.best.kernels import nested_search, oxo_search
from oxo_bots.best.kernels.nested_symmetry import SYMMETRIES, turn
from oxo_bots.best.kernels.network import Network, Workspace
from oxo_bots.kernels.nested.encoding import encode_position
from oxo_bots.kernels.nested.rules import BOARD_SHIFT, CELL_MASK, State
from oxo_bots.kernels.pool import Nodes, Tree
from oxo_bots.kernels.structs import Struct
from oxo_bots.mcts.games import NestedKernels, OxoKernels
from oxo_engine import Game
from oxo_engine.nested.game import NestedGame
from oxo_engine.nested.position import NestedPosition
from oxo_engine.oxo.game import OxoGame


class GuidedNested(NestedKernels):
    """It sees the game turned or mirrored, and so makes errors of its own."""

    granule = nested_search.LONGEST_RUN
    keeps_tree = True

    def __init__(self, network: Network, work: Workspace, symmetry: int) -> None:
        super().__init__()
        places = SYMMETRIES[symmetry].tolist()
        self.move_codes = {
            name: places[code >> BOARD_SHIFT] << BOARD_SHIFT | places[code & CELL_MASK]
            for name, code in self.move_codes.items()
        }
        self.move_names = {code: name for name, code in self.move_codes.items()}
        self.caution = nested_search.CAUTION
        self._symmetry = symmetry
        self._tools = network, work, nested_search.new_path()

    def encode(self, position: NestedPosition) -> Struct:
        turned = State.zeroed()
        turn(encode_position(position), self._symmetry, turned)
        return turned

    def search(self, tree: Tree, nodes: Nodes, state: Any, descents: int) -> int:
        return nested_search.search(tree, nodes, *self._tools, state, descents)


class GuidedOxo(OxoKernels):
    granule = 1
    keeps_tree = False
    """Only a root has every mark among its children."""

    def __init__(self, game: OxoGame, network: Network, work: Workspace) -> None:
        super().__init__(game)
        self.caution = oxo_search.CAUTION
        self._tools = network, work, self._sheet

    def search(self, tree: Tree, nodes: Nodes, state: Any, descents: int) -> int:
        return oxo_search.search(tree, nodes, *self._tools, state, descents)


Guided = GuidedNested | GuidedOxo


def guided_kernels(game: Game, network: Network, work: Workspace, thread: int) -> Guided:
    if isinstance(game, OxoGame):
        return GuidedOxo(game, network, work)
    if isinstance(game, NestedGame):
        work.memo_keys[:] = 0
        return GuidedNested(network, work, thread)
    raise TypeError(f"best has no kernels for {game.name}")
