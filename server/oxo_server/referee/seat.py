"""What the referee knows of a player: somewhere to send messages, and to receive them from."""

from abc import ABC, abstractmethod
from typing import Literal, Protocol

import msgspec

from oxo_engine.record import LAUNCH_CAUSES, PLAYER_CAUSES, OptionValues
from oxo_protocol import BestMove, Go, Info, Position, Resign, ServerMessage
from oxo_protocol.text import printable

FAULT_REASONS = ("time", "illegal", "disconnect")
"""The reasons for a result that put the blame on the loser's program or connection."""

MAX_DETAIL_CHARS = 200

PlayerMessage = BestMove | Info | Resign
"""The messages that belong to a game in progress."""


class Fault(msgspec.Struct, frozen=True):
    """Why a seat can play no more.

    `detail` completes a sentence that starts with the player's name: "exited with status 1".
    `cause` is what really happened, such as `crash` or `memory`, if `reason` does not say it.
    """

    reason: Literal["time", "illegal", "disconnect", "resign", "aborted"]
    detail: str
    cause: str | None = None

    @classmethod
    def reported_in(cls, resign: Resign) -> "Fault | None":
        """Return the failure that a resignation reports, or None for an ordinary one.

        A client wrote it, so its words are marked as a quotation, and it cannot name a cause of
        the host's.
        """
        said = (resign.detail or "").strip()
        if not (said or resign.cause):
            return None
        cause = resign.cause or "crash"
        # Escapes lengthen the text, so it is cut a second time.
        said = printable(printable(said, MAX_DETAIL_CHARS), MAX_DETAIL_CHARS).replace('"', "'")
        detail = f'resigned, saying "{said}"' if said else "resigned after a failure"
        return cls("resign", detail, cause if cause in PLAYER_CAUSES - LAUNCH_CAUSES else "other")

    @classmethod
    def not_starting(cls, detail: str, cause: str | None = None) -> "Fault":
        """Return the fault of a bot that forfeits, because of what happened as it started."""
        return cls("disconnect", f"does not start: it {detail}", cause or "start")


def is_fault(reason: str, cause: str | None) -> bool:
    """Return whether a game with this ending was lost by a fault of the loser's."""
    return reason in FAULT_REASONS or (reason == "resign" and cause is not None)


class SeatListener(Protocol):
    """Whoever receives a seat's messages during a game. Usually that is a `Referee`."""

    def on_message(self, seat: "Seat", message: PlayerMessage) -> None:
        """Act on a player's message, or raise a ProtocolError for the seat to pass on."""

    def on_fault(self, seat: "Seat", fault: Fault) -> None:
        """Act on the news that the player can play no more."""


class Seat(ABC):
    """One side of a game. A client, a launched bot or a person at the terminal may be behind it."""

    __slots__ = (
        "build",
        "excused",
        "fault",
        "go_id",
        "listener",
        "live",
        "name",
        "options",
        "version",
    )

    def __init__(self, name: str) -> None:
        self.name = name
        self.version: str | None = None
        self.build: str | None = None
        """The fingerprint of the program behind the seat, if that is known."""
        self.options: OptionValues | None = None
        """The value in force of each option that a launched bot declared."""
        self.live = False
        """Whether the player wants to be sent every move as it is made."""
        self.go_id = 0
        """The id of the last `go` that the player was sent."""
        self.fault: Fault | None = None
        self.excused: frozenset[str] = frozenset()
        """For a house bot, the causes that abort its game as the host's fault, and lose nothing."""
        self.listener: SeatListener | None = None
        """The game that the player is in. Only `join_game` and `leave_game` change it."""

    @abstractmethod
    def send(self, *messages: ServerMessage) -> None:
        """Send messages. This never waits and never raises, even if the player is gone."""

    def ask(self, position: Position, go: Go) -> None:
        """Ask the player for a move."""
        self.send(position, go)

    def join_game(self, listener: SeatListener) -> None:
        self.listener = listener

    def leave_game(self) -> None:
        self.listener = None

    def next_go_id(self) -> int:
        self.go_id += 1
        return self.go_id

    @property
    def is_away(self) -> bool:
        """Whether the player has lost its connection, and its clock runs while it may return."""
        return False

    def waited_ms(self) -> int:
        """Return how long the player's last message lay unread, or 0 if that is not known."""
        return 0

    def fail(self, fault: Fault) -> None:
        """Put the seat out of play, and tell its game. Only the first fault counts."""
        if self.fault is None:
            self.fault = fault
            if self.listener:
                self.listener.on_fault(self, fault)
