"""What the referee knows of a player: somewhere to send messages, and to hear them from."""

from abc import ABC, abstractmethod
from typing import Literal, Protocol

import msgspec

from oxo_protocol import BestMove, Go, Info, Position, Resign, ServerMessage

Play = BestMove | Info | Resign


class Fault(msgspec.Struct, frozen=True):
    """Why a seat can play no more. `detail` follows its name: "exited with status 1"."""

    reason: Literal["time", "illegal", "disconnect", "aborted"]
    detail: str


class Listener(Protocol):
    def hear(self, seat: "Seat", message: Play) -> None:
        """Act on a player's message, or raise a ProtocolError for the seat to pass on."""

    def lose(self, seat: "Seat", fault: Fault) -> None:
        """The player is gone."""


class Seat(ABC):
    def __init__(self, name: str) -> None:
        self.name = name
        self.version: str | None = None
        self.live = False
        """Whether it wants every move as it is made."""
        self.go_id = 0
        self.fault: Fault | None = None
        self.listener: Listener | None = None
        """The game that it is in."""

    @abstractmethod
    def send(self, *messages: ServerMessage) -> None:
        """Never waits and never raises, even if the player is gone."""

    def ask(self, position: Position, go: Go) -> None:
        self.send(position, go)

    def waited_ms(self) -> int:
        """How long its last message lay unread, if that is known."""
        return 0

    def fail(self, fault: Fault) -> None:
        if self.fault is None:
            self.fault = fault
            if self.listener:
                self.listener.lose(self, fault)
