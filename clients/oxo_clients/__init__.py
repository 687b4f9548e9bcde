"""The clients of OXO Arena: the kit for writing bots, the terminal client and the web page.

Only the kit is public. Write one function from a position to a move, and give it to `run_bot`.
"""

from oxo_clients.kit.bot import Bot, Turn
from oxo_clients.kit.run import run_bot
from oxo_protocol import Option

__all__ = ["Bot", "Option", "Turn", "run_bot"]
