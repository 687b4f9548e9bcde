"""Self-play and gradient descent, compiled."""

from oxo_bots.best.kernels import NETWORK_KERNELS
from oxo_bots.kernels.loader import KernelPackage

TRAINING_KERNELS = KernelPackage(
    __name__, ("nested_games", "oxo_games"), "the training kernels", NETWORK_KERNELS
)
