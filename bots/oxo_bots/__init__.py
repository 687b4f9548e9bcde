"""The house bots. Each plays every game, in a process of its own."""

from oxo_bots.house import HOUSE_BOTS

__all__ = ["HOUSE_BOTS"]
