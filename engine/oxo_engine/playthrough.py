"""Playing a game from its first move on, with the dice rolled whenever they are due."""

import os

from oxo_engine.dice import SECRET_BYTES, commitment_to, roll_value
from oxo_engine.errors import InputError
from oxo_engine.game import Game, Position


class Playthrough:
    """A game in progress that rolls its own dice, so its `position` never awaits a roll.

    `moves` holds every move and roll so far. The rolls follow from `secret`, which has 32 bytes and
    is random by default, so the same secret and moves always give the same game.
    """

    # Slots make a busy server faster. The first two keep what callers may do with any object.
    __slots__ = ("__dict__", "__weakref__", "_rolls", "game", "moves", "position", "secret")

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
        """The secret's SHA-256 in hex. It can be published without revealing any roll."""
        return commitment_to(self.secret)

    def play(self, move: str) -> list[tuple[str, Position]]:
        """Make a player's move, and any roll that it calls for, or raise a MoveError.

        Return each of them in standard spelling, paired with the position that it led to.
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
