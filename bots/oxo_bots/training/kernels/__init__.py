"""The compiled parts of training: self-play, backpropagation and the optimiser."""

from oxo_bots.best.kernels import NETWORK_KERNELS
from oxo_bots.kernels.loader import KernelPackage

TRAINING_KERNELS = KernelPackage(
    __name__, ("nested_games", "oxo_games"), "the training kernels", NETWORK_KERNELS
)
