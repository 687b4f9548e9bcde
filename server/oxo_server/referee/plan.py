"""What is settled before a game starts."""

import msgspec

from oxo_engine import Game, Limit

DEFAULT_TIMEOUT_S = 30.0


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    game_id: str
    game: Game
    secret: bytes
    limits: tuple[Limit, Limit]
    margin_ms: int
    opening: tuple[str, ...] = ()
    """The players' first moves, made for them. Rolls come from the secret, as ever."""
    timeout_s: float = DEFAULT_TIMEOUT_S
    """The deadline for a move that has no limit in time."""
    forgiving: bool = False
    """Whether a player may try again after an illegal move."""
    rated: bool = False
