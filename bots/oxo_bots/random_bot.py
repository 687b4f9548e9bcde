"""`random`: any legal move, each as likely as the next."""

from oxo_clients import Bot, Turn
from oxo_engine import Position


class RandomBot(Bot):
    def choose(self, position: Position, turn: Turn) -> str:
        return turn.random.choice(position.legal_moves())
