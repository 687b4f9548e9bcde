"""The class form of a bot, for those that keep state or need time to get ready."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from oxo_clients.kit.turn import Turn
from oxo_engine import Game, Position
from oxo_protocol import Option


class Bot(ABC):
    options: Sequence[Option] = ()
    """What `--set LABEL.NAME=VALUE` may set; the values arrive in `Turn.options`."""

    def prepare(self, say: Callable[[str], None]) -> None:  # noqa: B027 - optional
        """Load or compile. Called once, off the clock; `say` tells the user about a long wait."""

    def new_game(self, game: Game) -> None:  # noqa: B027 - optional
        """Forget the last game."""

    @abstractmethod
    def choose(self, position: Position, turn: Turn) -> str:
        """One of `position.legal_moves()`."""
