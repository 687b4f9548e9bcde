"""One game of an event, with all that it takes to play it anywhere."""

import msgspec

from oxo_server.model.event import Entrant, Rules
from oxo_server.referee.scoresheet import GameConfig


class Job(msgspec.Struct, frozen=True, kw_only=True):
    """Pairs are by seat."""

    game_id: str
    number: int
    pair: int
    """The number of the first game of its seat-swapped pair."""
    bout: int
    """The same for a tour; elsewhere it equals `pair`."""
    players: tuple[int, int]
    entrants: tuple[Entrant, Entrant]
    rules: Rules
    opening: tuple[str, ...]
    secret: bytes
    seeds: tuple[str, str]
    margin_ms: int
    timeout_s: float
    rated: bool = False

    def config(self) -> GameConfig:
        return GameConfig(
            game_id=self.game_id,
            game=self.rules.game,
            secret=self.secret,
            limits=(self.entrants[0].limit, self.entrants[1].limit),
            margin_ms=self.margin_ms,
            opening=self.opening,
            timeout_s=self.timeout_s,
            rated=self.rated,
        )
