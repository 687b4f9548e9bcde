"""The one interface that every game offers.

Positions never change: `play` returns a new one. Chance is a move, such as `=X7`, that the
referee supplies whenever a position `awaits_roll`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Literal

import msgspec

Layout = tuple[tuple[str, ...], ...]
"""What is printed in each cell of an OXO sheet, row by row from the top."""


class Outcome(msgspec.Struct, frozen=True):
    """How the rules ended a game.

    `winner` is a seat, or None for a draw. `reason` is `line` for three boards in a line, `target`
    for reaching OXO's target score, and `exhausted` for a game that was played to its end.
    """

    winner: int | None
    reason: Literal["line", "target", "exhausted"]


class Game(ABC):
    """A set of rules, together with the board that they are played on. `get_game` returns one.

    A game holds no state of play; that is in its positions. Games with the same name and layout are
    equal.
    """

    name: str
    layout: Layout | None = None
    """The printed cells of an OXO game, and None for the nested games."""
    has_dice: bool = False
    opening_plies: int = 0
    """How many random moves a game on a server's ladder starts with, to be fair and varied."""

    @abstractmethod
    def start(self) -> Position:
        """Return the position before the first move."""

    @abstractmethod
    def read_fen(self, fen: str) -> Position:
        """Return the position for a string from `Position.fen`, or raise an InputError."""

    @abstractmethod
    def spell(self, move: str) -> str:
        """Return the standard spelling of a typed move, or raise an UnreadableMoveError."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and (self.name, self.layout) == (other.name, other.layout)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"<Game {self.name}>"


class Position(msgspec.Struct, frozen=True):
    """The whole state of a game at one moment.

    A position is immutable and hashable, and equal positions have the same possible futures. Moves
    are strings, such as `e5` or `O@c3`. Get a position from `Game.start`, `Game.read_fen` or
    `play`.
    """

    game: Game
    seat: int
    """The seat, 0 or 1, that is to move or whose roll is due."""
    rows: tuple[str, ...]
    """The marks, row by row from the top as in `fen`, with `.` for a free cell."""

    @property
    @abstractmethod
    def outcome(self) -> Outcome | None:
        """How the game ended, or None while it goes on."""

    @abstractmethod
    def legal_moves(self) -> tuple[str, ...]:
        """Return the player's legal moves, of which there are none once the game is over.

        If a roll is due, return each distinct roll instead. Rolls are not equally likely: see
        `roll_probabilities`.
        """

    @abstractmethod
    def play(self, move: str) -> Position:
        """Return the position after a move or roll, or raise a MoveError that says why not."""

    @abstractmethod
    def fen(self) -> str:
        """Return the position as one line of text, like chess's FEN. `Game.read_fen` reads it."""

    @abstractmethod
    def draw(self) -> str:
        """Return a picture of the board in plain text, with whose turn it is."""

    @property
    def awaits_roll(self) -> bool:
        """Whether the next move is a roll of the dice, and not a player's choice."""
        return False

    def roll_for(self, value: int) -> str:
        """Return the roll that a large random number gives. A roll must be due."""
        raise ValueError("no roll is due")

    def roll_probabilities(self) -> dict[str, float]:
        """Return the probability of each roll in `legal_moves`. A roll must be due."""
        raise ValueError("no roll is due")

    @property
    def score(self) -> tuple[int, int] | None:
        """Each seat's points, or None in a game without points."""
        return None

    def state(self) -> dict[str, Any] | None:
        """Return the protocol's `state` field, or None if the game's `fen` is easy to read."""
        return None

    def symmetry_key(self) -> str:
        """Return a key that is the same only for rotations and reflections of this position.

        OXO's boards have no symmetry, so there each position has a key of its own.
        """
        return self.fen()

    def __str__(self) -> str:
        return self.draw()

    def __repr__(self) -> str:
        return f"<{self.game.name} {self.fen()}>"
