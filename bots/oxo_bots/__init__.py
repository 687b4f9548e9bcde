"""The house bots. Each runs in a process of its own, and `house` declares which games it plays."""

from oxo_bots.house import HOUSE_BOTS

__all__ = ["HOUSE_BOTS"]
