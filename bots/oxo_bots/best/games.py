"""The game adapters of `mcts`, with the network search of `best` in place of its own search."""

from typing import Any

from oxo_bots.best.kernels import nested_children, nested_search, oxo_children, oxo_search
from oxo_bots.best.kernels.nested_symmetry import SYMMETRIES, apply_symmetry
from oxo_bots.best.kernels.network import Network
from oxo_bots.best.kernels.oxo_boards import new_cache
from oxo_bots.kernels.nested.encoding import encode_position
from oxo_bots.kernels.nested.rules import BOARD_SHIFT, CELL_MASK, State
from oxo_bots.kernels.pool import Nodes, Tree
from oxo_bots.kernels.structs import Struct
from oxo_bots.mcts.games import NestedKernels, OxoKernels
from oxo_engine import Game
from oxo_engine.nested.game import NestedGame
from oxo_engine.nested.position import NestedPosition
from oxo_engine.oxo.game import OxoGame


class NestedNetworkKernels(NestedKernels):
    """The network search for a nested game, seen through one of the board's eight symmetries.

    The network's errors differ from one symmetry to the next, so each thread gets a different one.
    """

    slice_multiple = nested_search.MAX_RUN
    keeps_tree = True

    def __init__(self, network: Network, symmetry: int) -> None:
        super().__init__()
        places = SYMMETRIES[symmetry].tolist()
        self.move_codes = {
            name: places[code >> BOARD_SHIFT] << BOARD_SHIFT | places[code & CELL_MASK]
            for name, code in self.move_codes.items()
        }
        self.move_names = {code: name for name, code in self.move_codes.items()}
        self.lcb_weight = nested_search.LCB_WEIGHT
        self._symmetry = symmetry
        self._search_args = network, nested_children.Workspace.paged(), nested_search.new_path()

    def encode(self, position: NestedPosition) -> Struct:
        transformed = State.zeroed()
        apply_symmetry(encode_position(position), self._symmetry, transformed)
        return transformed

    def search(self, tree: Tree, nodes: Nodes, state: Any, iterations: int) -> int:
        return nested_search.search(tree, nodes, *self._search_args, state, iterations)


class OxoNetworkKernels(OxoKernels):
    """The network search for OXO on one game's sheet."""

    slice_multiple = 1
    keeps_tree = False
    """A subtree cannot become the root, because only the root has every mark as a child."""

    def __init__(self, game: OxoGame, network: Network) -> None:
        super().__init__(game)
        self.lcb_weight = oxo_search.LCB_WEIGHT
        self._search_args = network, oxo_children.Workspace.paged(), new_cache(), self._sheet

    def search(self, tree: Tree, nodes: Nodes, state: Any, iterations: int) -> int:
        return oxo_search.search(tree, nodes, *self._search_args, state, iterations)


NetworkKernels = NestedNetworkKernels | OxoNetworkKernels


def network_kernels(game: Game, network: Network, thread: int) -> NetworkKernels:
    if isinstance(game, OxoGame):
        return OxoNetworkKernels(game, network)
    if isinstance(game, NestedGame):
        return NestedNetworkKernels(network, thread)
    raise TypeError(f"best has no kernels for {game.name}")
