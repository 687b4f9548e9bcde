"""The one interface that every game offers.

Positions never change: `play` returns a new one. Chance is a move, such as `=X7`, that the
referee supplies whenever a position `awaits_roll`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any, Literal

import msgspec

Layout = tuple[tuple[str, ...], ...]


class Outcome(msgspec.Struct, frozen=True):
    """How the rules ended a game. `winner` is a seat, or None for a draw."""

    winner: int | None
    reason: Literal["line", "target", "exhausted"]


class Game(ABC):
    """A set of rules, on its board."""

    name: str
    layout: Layout | None = None
    has_dice: bool = False
    opening_plies: int = 0
    """How many random moves a match needs, by default, to be fair and varied."""

    @abstractmethod
    def start(self) -> Position:
        """The position before the first move."""

    @abstractmethod
    def read_fen(self, fen: str) -> Position:
        """The position that `Position.fen` spelt, or an InputError."""

    @abstractmethod
    def spell(self, move: str) -> str:
        """The standard spelling of a move as someone typed it, or an UnreadableMoveError."""

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Game) and (self.name, self.layout) == (other.name, other.layout)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"<Game {self.name}>"


class Position(msgspec.Struct, frozen=True):
    """The whole state of a game. Equal positions have the same future."""

    game: Game
    seat: int
    """Who is to move, or whose roll is due."""
    rows: tuple[str, ...]
    """The marks from the top, as the position string spells them, with `.` for a free cell."""

    @property
    @abstractmethod
    def outcome(self) -> Outcome | None:
        """None while the game goes on."""

    @abstractmethod
    def legal_moves(self) -> tuple[str, ...]:
        """Each distinct roll if one is due, else the player's moves; none once the game is over."""

    @abstractmethod
    def play(self, move: str) -> Position:
        """The position after a move or roll, or a MoveError that says why not."""

    @abstractmethod
    def fen(self) -> str:
        """The position string."""

    @abstractmethod
    def draw(self) -> str:
        """The board and whose turn it is, in plain text."""

    @property
    def awaits_roll(self) -> bool:
        return False

    def roll_for(self, value: int) -> str:
        """The roll that is due, as the dice formula reads it from a large random number."""
        raise ValueError("no roll is due")

    @property
    def score(self) -> tuple[int, int] | None:
        """Each seat's points, in games that have them."""
        return None

    def state(self) -> dict[str, Any] | None:
        """The protocol's `state`, in games whose position string is hard to read."""
        return None

    def symmetry_key(self) -> str:
        """The same for positions that are turns or mirror images of each other, and no others."""
        return self.fen()

    def __str__(self) -> str:
        return self.draw()

    def __repr__(self) -> str:
        return f"<{self.game.name} {self.fen()}>"
