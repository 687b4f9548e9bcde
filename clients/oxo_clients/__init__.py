"""The bot kit: write one function from a position to a move, and give it to `run_bot`."""

from oxo_clients.kit.bot import Bot
from oxo_clients.kit.run import run_bot
from oxo_clients.kit.turn import Turn
from oxo_protocol import Option

__all__ = ["Bot", "Option", "Turn", "run_bot"]
