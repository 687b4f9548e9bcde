"""`random`: the weakest house bot. It needs only the `Game` interface, so it plays any game."""

from oxo_clients import Bot, Turn
from oxo_engine import Position


class RandomBot(Bot):
    """Plays a legal move, chosen uniformly at random."""

    def choose(self, position: Position, turn: Turn) -> str:
        return turn.random.choice(position.legal_moves())
