"""A game from its first move on, with the dice rolled as they fall due."""

import os

from oxo_engine.dice import SECRET_BYTES, commitment_to, roll_value
from oxo_engine.errors import InputError
from oxo_engine.game import Game, Position


class Playthrough:
    """Holds the `position` and the `moves` so far. The position never awaits a roll."""

    def __init__(self, game: Game, secret: bytes | None = None) -> None:
        if secret is not None and len(secret) != SECRET_BYTES:
            raise InputError(f"a secret has {SECRET_BYTES} bytes, not {len(secret)}")
        self.game = game
        self.secret = secret or os.urandom(SECRET_BYTES)
        self.position = game.start()
        self.moves: list[str] = []
        self._rolls = [0, 0]

    @property
    def commitment(self) -> str:
        return commitment_to(self.secret)

    def play(self, move: str) -> list[tuple[str, Position]]:
        """Make a player's move and any roll that it calls for.

        Returns each of them, in standard spelling, with the position that it led to.
        """
        move = self.game.spell(move)
        steps = []
        while True:
            self.position = position = self.position.play(move)
            self.moves.append(move)
            steps.append((move, position))
            if not position.awaits_roll:
                return steps
            seat = position.seat
            move = position.roll_for(roll_value(self.secret, seat, self._rolls[seat]))
            self._rolls[seat] += 1
