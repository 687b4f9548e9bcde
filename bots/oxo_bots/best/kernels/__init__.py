"""The network and its search, compiled. They build on the rules and the pool of `mcts`."""

from oxo_bots.kernels.loader import SEARCH_KERNELS, KernelPackage

NETWORK_KERNELS = KernelPackage(
    __name__,
    ("nested_search", "nested_symmetry", "oxo_search"),
    "the network kernels",
    SEARCH_KERNELS,
)
