"""The house bots. Each runs in a process of its own, and `house` declares which games it plays.

`analyse` asks the strongest of them, `best`, about a position from within Python.
"""

from oxo_bots.analysing import analyse
from oxo_bots.house import HOUSE_BOTS

__all__ = ["HOUSE_BOTS", "analyse"]
