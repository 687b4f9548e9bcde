"""The compiled code of `Batch`, on the rules in the kernels of `oxo_bots`.

These write the same numbers as `oxo_envs.encoding`, and differential tests hold them to it. Each
game's legal actions are kept as a bit set, with bit `action` in a row of 64-bit words.
"""

from oxo_bots.kernels.loader import SEARCH_KERNELS, KernelPackage

BATCH_KERNELS = KernelPackage(
    __name__, ("nested", "oxo"), "the kernels of Batch", base=SEARCH_KERNELS
)
