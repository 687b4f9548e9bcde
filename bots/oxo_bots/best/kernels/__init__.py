"""The compiled network and searches of `best`. They build on the rules and the tree of `mcts`."""

from oxo_bots.kernels.loader import SEARCH_KERNELS, KernelPackage

NETWORK_KERNELS = KernelPackage(
    __name__,
    ("nested_search", "nested_symmetry", "oxo_search"),
    "the network kernels",
    SEARCH_KERNELS,
)
